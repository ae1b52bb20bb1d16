"""Sends a log to the events topic, as a reader would have."""

from collections.abc import Iterable, Iterator, Sized
from functools import cache
from time import monotonic, sleep

from jumpback.core.events import Event, encode_event
from jumpback.core.times import SECOND
from jumpback.service.bulk import send_in_bulk
from jumpback.service.client import Client
from jumpback.service.control import read_control
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, create_topics, student_partition

_UNCONFIRMED = 50_000  # the client's producer buffers without limit


def publish(settings: Settings, events: Iterable[Event], speed: float | None = None) -> int:
    """Send events unchanged, as fast as possible or at `speed` times real time. Returns how many.

    Erased students are left out. Blocks until Kafka has them all, or raises JumpbackError.
    """
    create_topics(settings)
    erased = read_control(settings).erased
    kept = (event for event in events if event.student not in erased)
    if speed or not isinstance(events, Sized):  # the next may be long in coming, so none waits for a batch
        return _send_each(settings, _paced(kept, speed) if speed else kept)
    records = ((event.student.encode(), encode_event(event)) for event in kept)
    return send_in_bulk(settings, EVENTS, records, cache(student_partition))


def _send_each(settings: Settings, events: Iterable[Event]) -> int:
    sent = 0
    with Client(settings=settings) as client:
        for sent, event in enumerate(events, 1):
            client.send(event)
            if sent % _UNCONFIRMED == 0:
                client.flush()
    return sent


def _paced(events: Iterable[Event], speed: float) -> Iterator[Event]:
    start = None
    for event in events:
        due = event.time / SECOND / speed
        if start is None:
            start = monotonic() - due
        sleep(max(0, start + due - monotonic()))
        yield event
