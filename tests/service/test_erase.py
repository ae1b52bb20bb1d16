from jumpback.core.jump_backs import encode_jump_back
from jumpback.service.backfill import replay
from jumpback.service.client import Client
from jumpback.service.control import read_control
from jumpback.service.pinning import pin
from jumpback.service.publishing import publish
from jumpback.service.topics import JUMP_BACKS, PINNED, read_topic
from jumpback_model.files import dump_model
from tests.service.classroom import (
    STUDENTS,
    ask,
    fold,
    in_service,
    jump_backs,
    promote,
    quick_model,
    registry,
    searches,
    send_raw,
    stored_history,
    students_with_state,
)
from tests.support import eventually


def after_compaction(settings, topic):
    latest = {(record.partition, record.key): record.value for record in read_topic(settings, topic)}
    return b"".join(filter(None, latest.values()))


def without(student, found):
    return [jump_back for jump_back in found if jump_back.student != student]


def test_an_erasure_is_complete_with_no_service_running(settings, start, run, tmp_path):
    worker = start("worker", "--checkpoint-every", 0.2)
    publish(settings, searches(60))
    eventually(lambda: len(list(read_topic(settings, JUMP_BACKS))) == 60)
    assert worker.stop() == 0
    run("trainer", "--once", settings=settings)
    innocent, tainted = promote(settings, quick_model(150, STUDENTS[4:])), quick_model(200)
    pin(settings, registry(settings), tainted)
    assert students_with_state(settings) == set(STUDENTS)

    assert run("erase", "s3", settings=settings).stdout.splitlines() == [
        "Erased: s3",
        "Jump-backs deleted: 3",
        f"Models retired: {tainted.name}",
        f"In service: {innocent}",
    ]
    assert students_with_state(settings) == set(STUDENTS) - {"s3"}
    assert stored_history(settings) == fold(without("s3", jump_backs(60)))
    assert after_compaction(settings, JUMP_BACKS).count(b'"student"') == 57
    assert b'"s3"' not in after_compaction(settings, JUMP_BACKS)
    assert (after_compaction(settings, PINNED), read_control(settings).pinned) == (b"", None)

    (tmp_path / "old").write_bytes(dump_model(tainted))
    assert "erased" in run("models", "load", tmp_path / "old", settings=settings, status=1).stderr
    assert "Jump-backs deleted: 0" in run("erase", "s3", settings=settings).stdout


def test_strays_that_came_while_no_trainer_ran_are_deleted_whatever_other_partitions_hold(settings, run):
    found = jump_backs(8, ["s3"])
    replay(settings, found)
    run("erase", "s3", settings=settings)
    for number, stray in enumerate(found):
        for partition in range(settings.partitions):
            value = encode_jump_back(stray) if partition == number % settings.partitions else None
            send_raw(settings, JUMP_BACKS, [(stray.id.encode(), value)], partition)
    assert after_compaction(settings, JUMP_BACKS).count(b'"s3"') == 8
    before = len(list(read_topic(settings, JUMP_BACKS)))

    run("trainer", "--once", settings=settings)
    assert after_compaction(settings, JUMP_BACKS) == b""
    assert len(list(read_topic(settings, JUMP_BACKS))) == before + 8


def test_an_erasure_holds_under_live_traffic_and_replays_and_a_new_model_follows(settings, start, run):
    found = jump_backs(500)
    replay(settings, found)
    start("trainer")
    start("worker", "--checkpoint-every", 0.2)
    tainted = eventually(lambda: registry(settings).choice().promoted, timeout=120)
    assert (
        f"Jump-backs deleted: 25\nModels retired: {tainted}" in run("erase", "s3", settings=settings).stdout
    )

    assert replay(settings, found).erased == 25
    publish(settings, searches(40, first=500))
    stray = found[3]  # from a replay that began before the erasure
    send_raw(settings, JUMP_BACKS, [(stray.id.encode(), encode_jump_back(stray))])
    eventually(lambda: b'"s3"' not in after_compaction(settings, JUMP_BACKS))
    eventually(lambda: stored_history(settings) == fold(without("s3", jump_backs(540))))
    eventually(lambda: students_with_state(settings) == set(STUDENTS) - {"s3"})

    eventually(lambda: in_service(settings) != "fallback", timeout=120)
    assert not registry(settings).load(in_service(settings)).learned_from("s3")
    with Client(settings=settings) as client:
        eventually(lambda: ask(client).model not in ("fallback", tainted))
        assert ask(client, "s3") is None
