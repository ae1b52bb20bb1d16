import csv
import json
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby, repeat
from time import time

import polars as pl
import pytest

from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event, decode_event, encode_event
from jumpback.core.jump_backs import encode_jump_back
from jumpback.local.process import free_port, jumpback_command
from jumpback.local.servers import embedded_servers
from jumpback.logs.reading import read_events
from jumpback.logs.simulation import simulate
from jumpback.logs.writing import jump_back_table, write_events, write_jump_backs
from jumpback.service import backfill, bulk, publishing
from jumpback.service.control import record_erasure
from jumpback.service.redis_clients import new_redis
from jumpback.service.topics import EVENTS, JUMP_BACKS, RECOMMENDATIONS, read_topic
from tests.support import eventually

COURSE = list(simulate(students=8, events=2000))
FOUND = list(find_jump_backs(COURSE))
ENCODED = sorted(map(encode_jump_back, FOUND))
HEADER = "student,material,action,page,to,time\n"


@pytest.fixture
def log(tmp_path):
    write_events(COURSE, path := tmp_path / "course.csv")
    return path


def values(settings, topic):
    return [record.value for record in read_topic(settings, topic)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.TSV", "a.parquet", "a.csv.gz"])
def test_written_events_read_back_the_same(tmp_path, name):
    write_events(COURSE, tmp_path / name)
    assert list(read_events([tmp_path / name])) == COURSE


def test_simulate_pipes_into_extract(run):
    course = run("simulate", "--students", "8", "--events", "2000").stdout
    assert sorted(run("extract", "-", input=course).stdout.encode().splitlines()) == ENCODED


def test_extract_writes_a_table_with_the_thresholds_given(run, log, tmp_path):
    run("extract", log, "-o", tmp_path / "usual.parquet")
    run("extract", log, "-o", tmp_path / "long.csv", "--min-read", "30")
    assert pl.read_parquet(tmp_path / "usual.parquet").equals(jump_back_table(FOUND))
    assert 0 < pl.read_csv(tmp_path / "long.csv").height < len(FOUND)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path, name):
    events = [Event(name, name, "flip", 1000, 3, 2), Event(name, name, "flip", 9000, 2, 3)]
    write_jump_backs(find_jump_backs(events), tmp_path / "out.csv")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["student"], row["material"], row["end_page"]) == ("'" + name, "'" + name, "2")


def test_a_failed_write_leaves_the_last_result(write, tmp_path):
    def interrupted():
        yield from COURSE
        raise KeyboardInterrupt

    path = write("earlier", "out.jsonl")
    with pytest.raises(KeyboardInterrupt):
        write_events(interrupted(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_log_is_never_overwritten(run, log):
    before = log.read_bytes()
    assert "would be overwritten" in run("extract", log.parent, "-o", log, status=2).stderr
    assert "among the logs" in run("extract", log.parent, "--rejected", log, status=2).stderr
    assert log.read_bytes() == before


def test_bad_rows_are_shown_counted_and_saved(run, write, tmp_path):
    path = write(HEADER + "s,m,open,1,,1\n" * 20 + "s,m,open,=1,,1\n" * 12)
    messages = run("extract", path, "--rejected", tmp_path / "bad.csv").stderr
    assert f"{path}: line 22: page: not a whole number from 1 to 10,000: '=1'" in messages
    assert "12 rejected: page" in messages
    saved = pl.read_csv(tmp_path / "bad.csv")
    assert (saved["line"].to_list(), set(saved["page"])) == (list(range(22, 34)), {"'=1"})


def test_replayed_twice_the_records_repeat_exactly_and_nothing_else_is_touched(run, settings, log):
    started = time() * 1000
    for _ in range(2):
        assert f"Sent {len(FOUND)} jump-backs" in run("replay", log, settings=settings).stderr
    records = list(read_topic(settings, JUMP_BACKS))
    assert set(Counter((r.partition, r.key, r.value) for r in records).values()) == {2}
    assert sorted({record.value for record in records}) == ENCODED
    assert all(r.key.decode() == json.loads(r.value)["id"] and r.timestamp >= started for r in records)
    assert values(settings, EVENTS) == values(settings, RECOMMENDATIONS) == []
    assert not list(new_redis(settings).scan_iter(settings.key("*")))


def test_a_mostly_bad_file_stops_replay_before_anything_is_sent(run, settings, log, write):
    bad = write(HEADER + "s,m,open,x,,1\n", "z.csv")
    assert "z.csv: 1 of 1 rows are bad" in run("replay", log, bad, settings=settings, status=1).stderr
    assert values(settings, JUMP_BACKS) == []


def test_a_record_that_kafka_refuses_fails_the_replay(settings):
    huge = next(find_jump_backs(COURSE))
    huge.via = "x" * 2_000_000
    with pytest.raises(JumpbackError, match="Kafka"):
        backfill.replay(settings, [huge])


def test_an_erased_student_is_not_brought_back(settings):
    erased = FOUND[0].student
    record_erasure(settings, erased)
    replayed, published = backfill.replay(settings, FOUND), publishing.publish(settings, COURSE)
    assert replayed.erased == sum(jump_back.student == erased for jump_back in FOUND)
    for topic, count in ((JUMP_BACKS, replayed.sent), (EVENTS, published)):
        students = [json.loads(value)["student"] for value in values(settings, topic)]
        assert len(students) == count > 0
        assert erased not in students


def test_published_live_the_real_log_gives_the_records_that_replay_sends(run, start, settings, real_logs):
    start("worker")
    run("replay", real_logs / "bookroll.csv", settings=settings)
    run("publish", real_logs / "bookroll.csv", settings=settings)
    eventually(lambda: len(values(settings, JUMP_BACKS)) >= 2 * 1080)
    copies = Counter((r.partition, r.key, r.value) for r in read_topic(settings, JUMP_BACKS))
    assert list(copies.values()) == [2] * 1080


def test_a_whole_log_and_a_pipe_give_each_student_the_same_partition_and_order(settings):
    def by_partition():
        records = sorted(read_topic(settings, EVENTS), key=lambda record: (record.partition, record.offset))
        return [[r.value for r in part] for _, part in groupby(records, lambda record: record.partition)]

    publishing.publish(settings, COURSE)
    whole = by_partition()
    publishing.publish(settings, iter(COURSE))
    assert len(whole) > 1
    assert by_partition() == [2 * part for part in whole]


def test_a_broker_that_dies_in_mid_replay_fails_it(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "PATIENCE_SECONDS", 2)
    port = free_port()
    with embedded_servers(tmp_path, port, free_port()) as kafka:

        def jump_backs():
            kafka.stop()
            yield from FOUND

        with pytest.raises(JumpbackError, match=f"cannot use Kafka at 127.0.0.1:{port}"):
            backfill.replay(replace(settings, kafka=f"127.0.0.1:{port}"), jump_backs())


def test_ctrl_c_stops_a_replay_promptly(settings, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    taken = []

    def jump_backs():
        signal.raise_signal(signal.SIGINT)
        for jump_back in repeat(FOUND[0], 5000):
            taken.append(jump_back)
            yield jump_back

    with pytest.raises(KeyboardInterrupt):
        backfill.replay(settings, jump_backs())
    assert len(taken) < 1000


def test_publish_sends_each_line_of_a_pipe_before_the_next_arrives(settings):
    command, env = jumpback_command("publish", "-"), os.environ | settings.to_env()
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=env, text=True, bufsize=1) as process:
        process.stdin.write("userid,contentsid,operationname,pageno,eventtime\ns,m,NEXT,x,1600000001\n")
        for count in (1, 2):
            process.stdin.write(f"s,m,NEXT,{count},2024-04-08 09:00:0{count}\n")
            eventually(lambda count=count: len(values(settings, EVENTS)) == count)
    assert process.returncode == 0
    assert [decode_event(value).to for value in values(settings, EVENTS)] == [2, 3]


def test_a_speed_spaces_events_by_their_times(settings, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(publishing, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(publishing, "sleep", lambda seconds: clock.append(clock[-1] + seconds))
    events = [Event("s", "m", "mark", 1_600_000_000_000 + 1000 * second) for second in (0, 10, 60)]
    publishing.publish(settings, events, speed=10)
    assert clock[1:] == pytest.approx([0, 1, 6])
    assert values(settings, EVENTS) == [encode_event(event) for event in events]


@pytest.mark.parametrize("command", ["extract", "check", "replay", "publish", "simulate"])
def test_help_does_not_wait_for_polars(command):
    script = f"import sys, jumpback.cli.{command}; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("command", ["replay", "publish"])
def test_without_kafka_one_line_names_the_address(run, log, command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert address in run(command, log, "--kafka", address, status=1).stderr.splitlines()[-1]
