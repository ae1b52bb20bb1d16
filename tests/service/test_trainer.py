import json
import os
import signal
import subprocess
from time import time

import pytest
from msgspec.structs import replace

from jumpback.core.jump_backs import encode_jump_back
from jumpback.service.backfill import replay
from jumpback.service.client import Client
from jumpback.service.pinning import pin
from jumpback.service.publishing import publish
from jumpback.service.topics import EVENTS, JUMP_BACKS, read_topic
from jumpback.service.training_topic import read_jump_backs
from jumpback_model.models import FALLBACK
from tests.service.classroom import (
    KEY_PAGE,
    Watched,
    fold,
    in_service,
    jump_backs,
    registry,
    searches,
    send_raw,
    stored_history,
    wait_for_model,
)
from tests.support import eventually, program


def training_process(trainer):
    """The id of the trainer's child, once it has one."""
    command = [program("pgrep"), "-P", str(trainer.process.child.pid)]
    return int(eventually(lambda: subprocess.run(command, capture_output=True).stdout))


def is_running(pid):
    state = subprocess.run([program("ps"), "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


@pytest.mark.parametrize("kind", ["npr+", "npr"])
def test_a_running_worker_takes_up_the_trained_network_and_answers_kcat(settings, start, run, kind):
    kcat = [program("kcat"), "-P", "-b", settings.kafka, "-t", settings.name(EVENTS), "-k", "stranger"]
    start("worker")
    replay(settings, jump_backs(600))
    with Client(settings=settings) as client:
        wait_for_model(client, "fallback")
        said = run("trainer", "--once", "--kind", kind, settings=settings).stdout
        [entry] = registry(settings).entries()
        assert (entry.kind, entry.trained_on) == (kind, 480)
        assert said == f"{entry.name} is in service, with 600 jump-backs known\n"
        wait_for_model(client, entry.name)

        seek = {"student": "stranger", "material": "book", "action": "seek", "page": 27, "time": time()}
        subprocess.run(kcat, input=json.dumps(seek), text=True, check=True)
        answer = next(client.recommendations("stranger", timeout=30))
    assert answer.model == entry.name
    assert KEY_PAGE in [ranked.page for ranked in answer.ranked]
    assert "training" not in run("trainer", "--once", "--kind", kind, settings=settings).stderr


def test_too_little_data_gives_a_plain_message_the_fallback_and_history(settings, run):
    replay(settings, jump_backs(30))
    done = run("trainer", "--once", settings=settings)
    assert "too little data to train" in done.stderr
    assert done.stdout == "fallback is in service, with 30 jump-backs known\n"
    assert stored_history(settings) == fold(jump_backs(30))


def test_a_log_replayed_twice_and_published_live_counts_once(settings, start):
    trainer = Watched(start, "trainer")
    start("worker")
    replay(settings, jump_backs(50))
    replay(settings, jump_backs(50))
    publish(settings, searches(60))
    eventually(lambda: len(list(read_topic(settings, JUMP_BACKS))) >= 160)
    eventually(lambda: stored_history(settings) == fold(jump_backs(60)))
    assert trainer.metric("jumpback_trainer_jump_backs") == 60
    assert read_jump_backs(settings) == jump_backs(60)


def test_bad_records_are_skipped_and_counted(settings, start):
    [good] = jump_backs(1, first=99)
    bad = [
        b"{",
        b"[]",
        b"\xff",
        b"[" * 50_000,
        b" " * 100_000,
        encode_jump_back(good).replace(b'"version":1', b'"version":99'),
        encode_jump_back(replace(good, id="not the key")),
        encode_jump_back(replace(good, end_page=0)),
        encode_jump_back(replace(good, context=[(10**9, 1, 1)])),
        encode_jump_back(replace(good, stay_ms=2**63)),
    ]
    send_raw(settings, JUMP_BACKS, [(good.id.encode(), value) for value in bad])
    replay(settings, jump_backs(10))
    trainer = Watched(start, "trainer")
    eventually(lambda: stored_history(settings) == fold(jump_backs(10)))
    assert trainer.metric("jumpback_trainer_bad_records_total") == len(bad)
    assert trainer.health() == "ok"
    assert read_jump_backs(settings) == jump_backs(10)


def test_history_stays_fresh_while_training_and_sigterm_stops_both(settings, start):
    replay(settings, jump_backs(200))
    trainer = Watched(start, "trainer")
    child = training_process(trainer)
    os.kill(child, signal.SIGSTOP)  # so that training lasts as long as the test
    replay(settings, jump_backs(5, first=200))
    eventually(lambda: stored_history(settings) == fold(jump_backs(205)))
    assert trainer.metric("jumpback_trainer_training") == 1

    assert trainer.process.stop() == 0
    eventually(lambda: not is_running(child))
    assert "Traceback" not in trainer.process.log.read_text()


def test_a_training_process_that_dies_is_reported_and_harms_nothing(settings, start):
    replay(settings, jump_backs(200))
    trainer = Watched(start, "trainer")
    os.kill(training_process(trainer), signal.SIGKILL)
    eventually(lambda: trainer.metric("jumpback_trainer_trainings_total", outcome="failed"))
    replay(settings, jump_backs(5, first=200))
    eventually(lambda: stored_history(settings) == fold(jump_backs(205)))
    assert "out of memory?" in trainer.process.log.read_text()


def test_a_second_trainer_stands_by_and_takes_over_when_the_first_is_killed(settings, start):
    first = Watched(start, "trainer")
    eventually(lambda: first.metric("jumpback_trainer_active"))
    second = Watched(start, "trainer")
    eventually(lambda: "stands by" in second.process.log.read_text())
    replay(settings, jump_backs(500))
    child = training_process(first)
    assert (second.metric("jumpback_trainer_rewrites_total"), second.health()) == (0, "ok")

    first.process.stop(signal.SIGKILL)
    eventually(lambda: not is_running(child))
    eventually(lambda: in_service(settings) != "fallback", timeout=120)
    assert stored_history(settings) == fold(jump_backs(500))

    replay(settings, jump_backs(100, first=500))
    eventually(lambda: second.metric("jumpback_trainer_training"))


def test_nothing_is_trained_while_a_model_is_pinned(settings, run):
    replay(settings, jump_backs(200))
    pin(settings, registry(settings), FALLBACK)
    assert "fallback is pinned" in run("trainer", "--once", settings=settings).stderr
    assert registry(settings).entries() == []
