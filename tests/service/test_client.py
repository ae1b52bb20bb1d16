"""The Python client, and the README's examples of it."""

import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from jumpback import Client, Event, InvalidMessage, JumpbackError
from jumpback.core.events import decode_event
from jumpback.local.process import free_port
from jumpback.service.topics import EVENTS, read_topic
from tests.core.reading import T0


def test_events_arrive_keyed_by_student(settings):
    with Client(settings=settings) as client:
        event_id = client.publish(17, "m", "flip", page=3, to=2, time=datetime.fromtimestamp(T0 / 1000, UTC))
    [record] = read_topic(settings, EVENTS)
    assert (record.key, decode_event(record.value)) == (
        b"17",
        Event("17", "m", "flip", T0, 3, 2, id=event_id),
    )


def test_a_bad_event_raises_and_is_not_sent(settings):
    with Client(settings=settings) as client, pytest.raises(InvalidMessage, match="page"):
        client.publish("s", "m", "open", page=0)
    assert not list(read_topic(settings, EVENTS))


def test_a_student_gets_their_own_answers_and_none_is_lost_between_loops(settings, start):
    start("worker", "--max-request-age", 600)
    with Client(settings=settings) as client:
        client.publish("other", "m", "seek", page=5)
        asked = [client.publish("s", "m", "seek", page=page) for page in (7, 8)]
        assert [next(client.recommendations("s", timeout=60)).event_id for _ in asked] == asked
        assert not list(client.recommendations("s", timeout=0.3))


def test_no_kafka_is_a_clear_error():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(JumpbackError, match=address):
        Client(address)


def test_the_readmes_example_prints_shortcuts(settings, start):
    start("worker", "--max-request-age", 600)
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "README.md").read_text(), re.S)[
        1
    ]
    done = subprocess.run(
        [sys.executable, "-c", example], env=settings.to_env(), capture_output=True, timeout=90
    )
    assert done.stdout.count(b"pages back") == 3, done.stderr
