import json
from itertools import islice

import pytest

from jumpback.service.backfill import replay
from jumpback.service.client import Client
from jumpback.service.redis_clients import new_redis
from jumpback.service.registry import KEPT_MODELS, Keys
from jumpback_model.files import dump_model
from tests.service.classroom import (
    Watched,
    ask,
    in_service,
    jump_backs,
    promote,
    quick_model,
    registry,
    wait_for_model,
)
from tests.support import eventually


def distinct_model(number):
    return quick_model(120 + number, [f"student-{number}-{i}" for i in range(10)])


def test_a_rollback_sticks_until_it_is_released(settings, run):
    old, new = (promote(settings, distinct_model(number)) for number in range(2))
    assert f"* {new}" in run("models", settings=settings).stdout
    assert run("models", "rollback", settings=settings).stdout.startswith(f"{old} is in service")

    newer = promote(settings, distinct_model(2))  # by a trainer that has not heard of the pin yet
    replay(settings, jump_backs(500))
    assert run("trainer", "--once", settings=settings).stdout.startswith(old)
    listed = json.loads(run("models", "--json", settings=settings).stdout)
    assert (listed["in_service"], listed["pinned"]) == (old, True)
    assert [entry["name"] for entry in listed["models"]] == [newer, new, old]

    assert run("models", "release", settings=settings).stdout.startswith(old)
    assert run("trainer", "--once", settings=settings).stdout.startswith("npr+")


def test_a_file_is_loaded_and_a_corrupt_one_refused(settings, run, tmp_path):
    model, path = distinct_model(0), tmp_path / "model.safetensors"
    path.write_bytes(dump_model(model))
    run("models", "load", path, settings=settings)
    assert registry(settings).choice().pinned == model.name

    path.write_bytes(dump_model(distinct_model(1))[:-1] + b"\x55")
    assert str(path) in run("models", "load", path, settings=settings, status=1).stderr
    assert in_service(settings) == model.name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rollback"], "no model is older than fallback"),
        (["rollback", "nonsense"], "there is no model 'nonsense'"),
        (["load", "missing.safetensors"], "missing.safetensors"),
    ],
)
def test_a_mistake_gets_one_clear_line(settings, run, arguments, message):
    [line] = run("models", *arguments, settings=settings, status=1).stderr.splitlines()
    assert message in line


def test_old_models_make_room_but_never_the_one_in_service(settings):
    first, models = promote(settings, distinct_model(0)), registry(settings)
    for number in range(1, KEPT_MODELS + 3):
        models.add(distinct_model(number))
    assert len(models.entries()) == new_redis(settings).hlen(Keys(settings).files) == KEPT_MODELS + 1
    assert models.load(first).name == first


def test_swaps_under_load_drop_no_request(settings, start):
    start("worker", "--max-request-age", 60)
    sent, answers = [], []
    with Client(settings=settings) as client:
        wait_for_model(client, "fallback")
        for number in range(3):
            name = promote(settings, distinct_model(number))
            while not answers or answers[-1].model != name:
                sent += [client.publish(f"load-{i}", "book", "seek", page=20 + i % 9) for i in range(200)]
                answers += islice(client.recommendations(timeout=30), 200)
                assert len(answers) == len(sent)
    assert sorted(answer.event_id for answer in answers) == sorted(sent)
    assert all(answer.ranked for answer in answers)


def test_a_worker_refuses_a_corrupt_model_and_keeps_the_old_one(settings, start):
    good, worker = promote(settings, distinct_model(0)), Watched(start, "worker")
    with Client(settings=settings) as client:
        wait_for_model(client, good)
        bad = distinct_model(1)
        registry(settings).add(bad)
        new_redis(settings).hset(Keys(settings).files, bad.name, dump_model(bad)[:-9])
        registry(settings).promote(bad.name)
        eventually(lambda: worker.metric("jumpback_models_refused_total"))
        assert ask(client).model == good
        assert worker.metric("jumpback_model_in_service", model=good) == 1
