"""Sends a log to the events topic, as a reader would have."""

from collections.abc import Iterable, Iterator
from time import monotonic, sleep

from jumpback.core.events import Event
from jumpback.core.times import SECOND
from jumpback.service.client import Client
from jumpback.service.control import read_control
from jumpback.service.settings import Settings

_UNCONFIRMED = 50_000  # the producer itself buffers without limit


def publish(settings: Settings, events: Iterable[Event], speed: float | None = None) -> int:
    """Send events unchanged, as fast as possible or at `speed` times real time. Returns how many.

    Erased students are left out. Blocks until Kafka has them all, or raises JumpbackError.
    """
    sent = 0
    with Client(settings=settings) as client:
        erased = read_control(settings).erased
        for event in _paced(events, speed) if speed else events:
            if event.student not in erased:
                client.send(event)
                sent += 1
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
