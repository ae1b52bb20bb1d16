"""The worker, run as a command."""

import base64
import json
import signal
import subprocess
from contextlib import closing

import confluent_kafka
import httpx
import pytest
from kafka import TopicPartition
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from jumpback import Client
from jumpback.core.engine import IDLE_LIMIT, Student
from jumpback.core.events import encode_event
from jumpback.core.recommendations import decode_recommendation
from jumpback.local.process import free_port
from jumpback.local.servers import kafka_tool
from jumpback.logs.reading import read_events
from jumpback.logs.simulation import simulate
from jumpback.service.control import record_erasure
from jumpback.service.kafka_clients import new_admin, new_producer
from jumpback.service.publishing import publish
from jumpback.service.redis_clients import new_redis
from jumpback.service.store import encode_student, stored_partitions
from jumpback.service.topics import CONTROL, EVENTS, RECOMMENDATIONS, REJECTED, read_topic
from jumpback.service.worker.metrics import now
from tests.core.reading import reading
from tests.oracle import check, offline_jump_backs, published_jump_backs, stored_students, wait_until_stored
from tests.support import eventually, program

PATIENT = ("--max-request-age", 600)  # the worker may start after the request was sent


@pytest.fixture(scope="module")
def bookroll(real_logs):
    return list(read_events([real_logs / "bookroll.csv"]))


def send_records(settings, records, partition=None):
    with closing(new_producer(settings)) as producer:
        for sent in [producer.send(settings.name(EVENTS), v, k, partition=partition) for k, v in records]:
            sent.get(30)


def keyed(events):
    return [(event.student.encode(), encode_event(event)) for event in events]


def answers(settings):
    return [decode_recommendation(record.value) for record in read_topic(settings, RECOMMENDATIONS)]


def metrics(port):
    families = text_string_to_metric_families(httpx.get(f"http://127.0.0.1:{port}/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_a_simulated_course_gives_the_offline_jump_backs_and_stops_cleanly(settings, start):
    events = list(simulate(events=5000))
    worker = start("worker")
    publish(settings, events)
    check(settings, events)
    assert worker.stop() == 0
    assert "Traceback" not in worker.log.read_text()


@pytest.mark.parametrize(("workers", "batch_size"), [(1, 1), (1, 50_000), (2, 37)])
def test_the_real_log_gives_its_1080(real_servers, settings, start, bookroll, workers, batch_size):
    for _ in range(workers):
        start("worker", "--batch-size", batch_size)
    publish(settings, bookroll)
    assert check(settings, bookroll) == 1080


def test_the_real_log_gives_its_1080_when_the_worker_is_killed_midway(
    real_servers, settings, start, bookroll
):
    publish(settings, bookroll)
    worker = start("worker", "--batch-size", 1, "--checkpoint-every", 0, "--session-timeout", 3)
    eventually(lambda: stored_students(settings))
    worker.stop(signal.SIGKILL)
    assert len(published_jump_backs(settings)) < 1080
    start("worker")
    assert check(settings, bookroll) == 1080


@pytest.mark.parametrize("producer", ["kcat", "java"])
def test_the_real_log_gives_its_1080_through(real_servers, settings, start, bookroll, producer):
    topic = settings.name(EVENTS)
    if producer == "kcat":
        command = [program("kcat"), "-P", "-b", settings.kafka, "-t", topic, "-K", "\t"]
    else:
        options = [
            "--bootstrap-server",
            settings.kafka,
            "--topic",
            topic,
            "--reader-property",
            "parse.key=true",
        ]
        command = kafka_tool("org.apache.kafka.tools.ConsoleProducer", *options)
    start("worker")
    lines = b"".join(b"%s\t%s\n" % record for record in keyed(bookroll))
    subprocess.run([str(part) for part in command], input=lines, check=True)
    assert check(settings, bookroll) == 1080


def test_every_compression_codec_is_read(real_servers, settings, start):
    events = list(simulate(events=4000))
    for part, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = confluent_kafka.Producer({"bootstrap.servers": settings.kafka, "compression.type": codec})
        for key, value in keyed(events[part * 1000 : (part + 1) * 1000]):
            producer.produce(settings.name(EVENTS), value, key)
        assert not producer.flush(30)
    start("worker")
    check(settings, events)


def test_an_aborted_transaction_is_not_read(real_servers, settings, start):
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": settings.kafka, "transactional.id": settings.prefix}
    )
    producer.init_transactions()
    for student, end in ("aborted", producer.abort_transaction), ("committed", producer.commit_transaction):
        producer.begin_transaction()
        for key, value in keyed(events := reading("0 open 9, 10 9>8, 20 8>9", student)):
            producer.produce(settings.name(EVENTS), value, key, partition=0)
        producer.flush()
        end()
    start("worker")
    assert eventually(lambda: published_jump_backs(settings)) == offline_jump_backs(events)


def test_resent_events_count_once(settings, start):
    events = [replace(event, id=str(number)) for number, event in enumerate(simulate(events=2000))]
    start("worker")
    publish(settings, [event for at in range(0, 2000, 50) for event in events[at : at + 50] * 2])
    check(settings, events)


def test_seeks_and_first_backward_flips_are_answered(settings, start):
    start("worker", *PATIENT)
    publish(settings, reading("0 open 1, 1 seek, 2 1>30, 10 30>29, 10.5 29>28, 11 seek 28"))
    eventually(lambda: len(answers(settings)) == 3)
    first, flip, seek = answers(settings)
    assert (first.trigger, first.page, first.ranked, first.shortcuts) == ("seek", 1, [], [])
    assert (flip.trigger, flip.page, seek.trigger, seek.page) == ("back_flip", 30, "seek", 30)
    assert (len(seek.ranked), len(seek.shortcuts), seek.ranked[0].page) == (5, 3, 29)
    assert all(choice.page < 30 for choice in seek.ranked + seek.shortcuts)


@pytest.mark.parametrize("restarted", [False, True])
def test_a_seek_on_another_partition_knows_the_students_page(real_servers, settings, start, restarted):
    worker = start("worker", *PATIENT)
    send_records(settings, keyed(reading("0 open 9, 5 9>10")), partition=0)
    wait_until_stored(settings)
    if restarted:
        worker.stop()
        start("worker", *PATIENT)
    send_records(settings, keyed(reading("9 seek")), partition=1)
    [answer] = eventually(lambda: answers(settings))
    assert answer.page == 10


def test_a_stale_request_is_counted_and_not_answered(settings, start):
    publish(settings, reading("0 open 9, 5 seek"))
    port = free_port()
    start("worker", "--max-request-age", 0.01, "--metrics-port", port, ports=[port])
    eventually(lambda: metrics(port)["jumpback_requests_stale_total",] == 1)
    assert not answers(settings)


def test_one_students_flood_of_costly_seeks_is_cut_short_and_others_are_answered(settings, start):
    flood = reading(",".join(["0 seek 10000"] * 500), "greedy")
    send_records(settings, keyed(flood + reading("0 seek 10000")), partition=0)
    start("worker", *PATIENT)
    eventually(lambda: "s" in [answer.student for answer in answers(settings)])
    assert len(answers(settings)) == 31


def test_junk_on_the_control_topic_stops_nothing(settings, start):
    with closing(new_producer(settings)) as producer:
        for junk in None, b"junk", b'{"pin": 7}':
            producer.send(settings.name(CONTROL), junk, b"key").get(30)
    start("worker")
    publish(settings, events := reading("0 open 9, 10 9>8, 20 8>9"))
    check(settings, events)


def test_metrics_score_answers_against_what_the_student_did(settings, start):
    port = free_port()
    start("worker", *PATIENT, "--metrics-port", port, ports=[port])
    events = reading("0 open 30, 10 30>28, 20 28>29")
    events[1].via = "shortcut"
    publish(settings, events)
    eventually(
        lambda: ("jumpback_lag_events", "0") in metrics(port) and metrics(port)["jumpback_live_scored_total",]
    )
    expected = {
        ("jumpback_events_total",): 3,
        ("jumpback_searches_total", "jump_back"): 1,
        ("jumpback_shortcuts_taken_total",): 1,
        ("jumpback_live_hits_total", "1"): 0,
        ("jumpback_live_hits_total", "3"): 1,
        ("jumpback_live_presses_total", "none"): 2,
        ("jumpback_answer_seconds_count",): 1,
    }
    assert expected.items() <= metrics(port).items()


def test_bad_records_are_rejected_with_their_reasons_and_harm_nobody(settings, start):
    events = reading("0 open 9, 10 9>8, 20 8>9")
    opened, back, forth = keyed(events)
    bad = [
        ((b"s", b"\xff\xfe"), "not JSON"),
        ((b"s", None), "not JSON"),
        ((None, back[1]), "key: "),
        ((b"other", back[1]), "key: "),
        ((b"s", back[1].replace(b'"to":8', b'"to":0')), "to: "),
        ((b"s", b"[" * 900_000), "the event has 900,000 bytes"),
    ]
    odd_clocks = [replace(events[1], student=f"t{time}", time=time) for time in (0, 4_080_000_000_000)]
    send_records(
        settings, [opened, back, *(record for record, _ in bad), *keyed(odd_clocks), forth], partition=0
    )
    start("worker")
    wait_until_stored(settings)

    assert published_jump_backs(settings) == offline_jump_backs(events)
    rejected = [json.loads(record.value) for record in read_topic(settings, REJECTED)]
    assert [r["offset"] for r in rejected] == list(range(2, 8))
    assert all(r["reason"].startswith(reason) for r, (_, reason) in zip(rejected, bad, strict=True))
    assert base64.b64decode(rejected[0]["base64"]) == b"\xff\xfe"


def test_an_erased_students_state_goes_and_their_events_are_dropped(settings, start):
    start("worker")
    publish(settings, reading("0 open 9, 10 9>8", "gone") + reading("0 open 9", "kept"))
    wait_until_stored(settings)
    record_erasure(settings, "gone")
    eventually(lambda: [student for _, student in stored_students(settings)] == ["kept"])
    send_records(settings, [*keyed(reading("20 8>7, 30 7>8", "gone")), (b"gone", b"bad")])
    wait_until_stored(settings)
    assert [student for _, student in stored_students(settings)] == ["kept"]
    assert not published_jump_backs(settings)
    assert not list(read_topic(settings, REJECTED))


def test_students_idle_for_a_week_leave_redis(settings, start):
    with new_redis(settings) as redis:
        ages = {"idle": IDLE_LIMIT + 7_200_000, "recent": IDLE_LIMIT - 60_000}
        redis.hset(
            settings.key("state", 0),
            mapping={s: encode_student(Student(now() - age)) for s, age in ages.items()},
        )
    start("worker")
    eventually(lambda: list(stored_students(settings)) == [(0, "recent")])


def test_state_in_format_1_opens(settings, start):
    checkpoint = b'{"offset":0,"partitions":4,"log_time":0,"cut":false,'
    checkpoint += b'"unsure_until":0,"swept":1e18,"token":"a","version":1}'
    in_mid_search = bytes.fromhex(
        "93cf000003bb2cc3d800919da16da0cf000001a3185c7710cf000001a3185c7710a65265636f7264cf000003bb"
        "2cc3d80008c009cf000001a3185c771001c0c40e09001027000010775c18a3010000c400"
    )  # "0 open 9, 10 9>8", received in 2100
    with new_redis(settings) as redis:
        redis.hset(settings.key("state", 0), mapping={"": checkpoint, "s": in_mid_search})
    events = reading("0 open 9, 10 9>8, 20 8>9")
    send_records(settings, keyed(events[2:]), partition=0)
    start("worker")
    assert eventually(lambda: published_jump_backs(settings)) == offline_jump_backs(events)


def test_offsets_are_committed_for_lag_tools(real_servers, settings, start):
    send_records(settings, keyed(reading("0 open 9, 10 9>8")), partition=3)
    start("worker")
    group, tp = settings.name("workers"), TopicPartition(settings.name(EVENTS), 3)
    with closing(new_admin(settings)) as admin:
        wait_until_stored(settings)
        assert eventually(lambda: admin.list_group_offsets(group)[group].get(tp)).offset == 2
    with new_redis(settings) as redis:
        assert stored_partitions(redis, settings) == [3]


def test_inspect_shows_a_search_in_progress(settings, start, run):
    start("worker")
    with Client(settings=settings) as client:
        for event in reading("0 open 9, 10 9>8, 11 8>7"):
            client.send(event)
    wait_until_stored(settings)
    shown = json.loads(run("inspect", "s", settings=settings).stdout)
    assert (shown["state"], shown["page"], shown["search"]["start_page"]) == ("Record", 7, 9)
    assert "no open session" in run("inspect", "nobody", settings=settings, status=1).stderr
