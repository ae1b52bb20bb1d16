"""The worker's promise, under faults, on Apache Kafka and Redis."""

import random
import signal
import threading
from contextlib import closing

import httpx
import pytest
from kafka import TopicPartition

from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, find_jump_backs, run_log
from jumpback.core.events import decode_event
from jumpback.core.times import END_OF_TIME
from jumpback.local.process import free_port, is_listening
from jumpback.service import batcher
from jumpback.service.bulk import send_in_bulk
from jumpback.service.kafka_clients import new_admin
from jumpback.service.topics import EVENTS, JUMP_BACKS, create_topics, read_topic, student_partition
from tests.core.reading import reading
from tests.faults.faults import FAULTS, delivery_refused
from tests.faults.rig import Rig, breakable_kafka
from tests.oracle import log_ends, offline_jump_backs, published_jump_backs
from tests.support import eventually


@pytest.fixture(scope="module")
def kafka(real_servers, tmp_path_factory):
    with breakable_kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


@pytest.fixture
def rig(kafka, tmp_path):
    with Rig(tmp_path, kafka) as rig:
        yield rig
    for log in tmp_path.glob("worker*.log"):
        print(f"--- {log.name}\n{log.read_text()[-3000:]}")


@pytest.mark.parametrize("fault", FAULTS)
def test_under_load_nothing_is_lost_or_changed_when(rig, fault):
    rig.send(rig.next_events(2000))
    rig.start_load()
    for _ in range(1 if fault.startswith("killed") else 2):
        rig.add_worker()
    rig.wait_until_started()
    rig.settle()
    FAULTS[fault](rig, random.Random(0))
    rig.settle()
    rig.check()


def test_the_oracle_catches_a_checkpoint_in_the_wrong_order(rig):
    rig.start_load()
    rig.add_worker(sabotage="wrong-order")
    rig.settle()
    delivery_refused(rig, None)
    rig.settle()
    with pytest.raises(AssertionError, match="jump-backs were lost"):
        rig.check()


def test_a_search_survives_its_partition_going_from_a_to_b_and_back(rig):
    searches = [reading("0 open 9, 10 9>8, 11 8>3, 12 3>4, 30 4>5", f"s{n}") for n in range(40)]
    steps = list(zip(*searches, strict=True))
    rig.add_worker()
    rig.send(steps[0] + steps[1])
    rig.settle()
    b = rig.add_worker()
    eventually(lambda: "working on partitions [" in b.log.read_text())
    rig.send(steps[2] + steps[3])
    rig.settle()
    assert rig.remove_worker(b, signal.SIGTERM) == 0
    rig.send(steps[4])
    assert rig.check() == 40


def test_an_idle_worker_rebuilds_an_emptied_redis_and_sends_nothing_again(rig):
    rig.send(rig.next_events(3000))
    worker = rig.add_worker()
    rig.settle()
    rig.remove_worker(worker, signal.SIGTERM)
    worker = rig.add_worker()
    eventually(lambda: "working on" in worker.log.read_text())
    rig.redis_command("FLUSHALL")
    assert rig.check() == len(list(read_topic(rig.settings, JUMP_BACKS)))


def test_events_that_retention_took_cost_only_their_own_jump_backs(rig):
    rig.send(rig.next_events(3000))
    worker = rig.add_worker()
    before = rig.check()
    rig.remove_worker(worker, signal.SIGTERM)
    rig.send(rig.next_events(3000))
    with closing(new_admin(rig.settings)) as admin:
        ends = log_ends(rig.settings).items()
        admin.delete_records({TopicPartition(rig.settings.name(EVENTS), p): end for p, end in ends})
    rig.send(retained := rig.next_events(6000))
    rig.add_worker()
    rig.settle()

    found = published_jump_backs(rig.settings).keys()
    certain = {jump.id for jump in run_log(retained, Engine(Rules(), unsure_until=END_OF_TIME))}
    assert certain <= found <= offline_jump_backs(rig.sent).keys()
    assert len(found) > before


def test_a_topic_made_again_is_read_from_its_beginning(rig):
    rig.send(rig.next_events(100))
    worker = rig.add_worker()
    rig.settle()
    rig.remove_worker(worker, signal.SIGTERM)
    with closing(new_admin(rig.settings)) as admin:
        admin.delete_topics([rig.settings.name(EVENTS)])
        eventually(lambda: rig.settings.name(EVENTS) not in admin.list_topics())
    create_topics(rig.settings)
    searches = [event for n in range(200) for event in reading("0 open 9, 10 9>8, 20 8>9", f"s{n}")]
    rig.send(searches)
    rig.add_worker()
    rig.settle()
    assert offline_jump_backs(searches).keys() <= published_jump_backs(rig.settings).keys()


def test_added_partitions_cost_at_most_the_search_that_a_moved_session_was_in(rig):
    rig.add_worker()
    rig.send(rig.next_events(5000))
    rig.settle()
    with closing(new_admin(rig.settings)) as admin:
        admin.create_partitions({rig.settings.name(EVENTS): 7})
    eventually(lambda: len(log_ends(rig.settings)) == 7)
    eventually(lambda: "5, 6]" in rig.workers[0].log.read_text())
    rig.send(later := rig.next_events(10_000))
    rig.settle()

    found = published_jump_backs(rig.settings).keys()
    assert found <= offline_jump_backs(rig.sent).keys()
    certain = {jump.id for jump in run_log(later, Engine(Rules(), unsure_until=END_OF_TIME))}
    assert certain <= found
    moved = {decode_event(r.value).student for r in read_topic(rig.settings, EVENTS) if r.partition > 3}
    assert any(jump.student in moved for jump in find_jump_backs(later))


def test_health_fails_while_a_backlog_makes_no_progress_and_returns(rig):
    port = free_port()
    rig.start_load()
    rig.add_worker("--metrics-port", port, "--stalled-after", 7)
    eventually(lambda: is_listening(port))

    def health():
        return httpx.get(f"http://127.0.0.1:{port}/healthz").status_code

    eventually(lambda: health() == 200)
    rig.redis_command("CONFIG", "SET", "maxmemory", 1)
    eventually(lambda: health() == 503)
    rig.redis_command("CONFIG", "SET", "maxmemory", 0)
    eventually(lambda: health() == 200)
    rig.check()


def test_a_bulk_send_outlasts_a_broker_restart_with_each_record_once_and_in_order(rig, monkeypatch):
    monkeypatch.setattr(batcher, "REQUEST_MS", 1000)  # so that the outage is longer than any one wait
    values = [b"%01000d" % number for number in range(3000)]  # several batches
    restart = threading.Timer(3, rig.kafka.start)

    def records():
        rig.kafka.stop(signal.SIGKILL)
        restart.start()
        yield from ((b"key", value) for value in values)

    try:
        send_in_bulk(rig.settings, EVENTS, records(), student_partition)
    finally:
        restart.join()
    assert [record.value for record in read_topic(rig.settings, EVENTS)] == values
