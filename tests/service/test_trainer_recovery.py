"""The trainer, pins and erasures while the servers fail. Each test has a Redis of its own."""

import signal
from dataclasses import replace

import pytest

from jumpback.local.process import free_port
from jumpback.local.servers import apache_kafka, redis_server
from jumpback.service.backfill import replay
from jumpback.service.erasure import erase_students
from jumpback.service.pinning import pin
from jumpback.service.publishing import publish
from jumpback.service.redis_clients import new_redis
from jumpback.service.status import examine
from jumpback.service.training_topic import read_jump_backs
from tests.service.classroom import (
    STUDENTS,
    Watched,
    fold,
    in_service,
    jump_backs,
    promote,
    quick_model,
    registry,
    searches,
    stored_history,
    students_with_state,
)
from tests.support import eventually


@pytest.fixture
def redis_process(real_servers, tmp_path):
    with redis_server(tmp_path, free_port()) as process:
        yield process


@pytest.fixture
def servers(servers, redis_process):
    return replace(servers, redis=f"redis://127.0.0.1:{redis_process.ports[0]}")


def roll_back(redis_process):
    """To the last SAVE, or to nothing."""
    redis_process.stop(signal.SIGKILL)
    redis_process.start()


def test_history_and_the_model_come_back_after_redis_is_rolled_back_or_emptied(
    settings, start, redis_process
):
    name = promote(settings, quick_model(200))
    replay(settings, jump_backs(40))
    start("trainer")
    eventually(lambda: stored_history(settings) == fold(jump_backs(40)))
    new_redis(settings).save()
    replay(settings, jump_backs(40, first=40))
    eventually(lambda: stored_history(settings) == fold(jump_backs(80)))

    roll_back(redis_process)
    eventually(lambda: stored_history(settings) == fold(jump_backs(80)))
    new_redis(settings).flushall()
    eventually(lambda: stored_history(settings) == fold(jump_backs(80)) and in_service(settings) == name)


def test_the_trainer_outlasts_a_redis_that_is_out_of_memory(settings, start):
    trainer = Watched(start, "trainer")
    new_redis(settings).config_set("maxmemory", 1)
    replay(settings, jump_backs(40))
    eventually(lambda: "maxmemory" in trainer.health())
    assert any("nearly out of memory" in finding.detail for finding in examine(settings))
    new_redis(settings).config_set("maxmemory", 0)
    eventually(lambda: stored_history(settings) == fold(jump_backs(40)) and trainer.health() == "ok")


def test_a_pin_holds_when_redis_is_emptied_with_no_trainer_running(settings, run, monkeypatch):
    monkeypatch.setattr("jumpback.service.pinning.PART_BYTES", 100)
    model = quick_model(200)
    pin(settings, registry(settings), model)
    new_redis(settings).flushall()
    assert "Redis has lost the pin" in run("status", settings=settings, status=1).stdout

    run("trainer", "--once", settings=settings)
    assert registry(settings).choice().pinned == model.name
    assert registry(settings).load(model.name).trained_on == 200


def test_an_erasure_holds_when_redis_is_rolled_back_and_then_emptied(settings, start, redis_process):
    others = fold(jump_back for jump_back in jump_backs(60) if jump_back.student != "s3")
    promote(settings, quick_model(200))
    start("trainer")
    start("worker", "--checkpoint-every", 0.2)
    publish(settings, searches(60))
    eventually(lambda: stored_history(settings) == fold(jump_backs(60)))
    eventually(lambda: students_with_state(settings) == set(STUDENTS))
    new_redis(settings).save()
    erase_students(settings, ["s3"])

    for lose_data in (lambda: roll_back(redis_process), lambda: new_redis(settings).flushall()):
        lose_data()
        publish(settings, searches(60))  # which also makes each partition's worker notice
        eventually(lambda: students_with_state(settings) == set(STUDENTS) - {"s3"})
        eventually(lambda: stored_history(settings) == others and registry(settings).entries() == [])
    assert "s3" not in {jump_back.student for jump_back in read_jump_backs(settings)}


def test_the_trainer_carries_on_after_kafka_restarts(servers, start, tmp_path):
    kafka = apache_kafka(tmp_path, free_port()).start()
    try:
        own = replace(servers, kafka=f"127.0.0.1:{kafka.ports[0]}")
        replay(own, jump_backs(20))
        start("trainer", env=own.to_env())
        eventually(lambda: stored_history(own) == fold(jump_backs(20)))
        kafka.stop()
        kafka.start()
        replay(own, jump_backs(20, first=20))
        eventually(lambda: stored_history(own) == fold(jump_backs(40)))
    finally:
        kafka.stop(signal.SIGKILL)
