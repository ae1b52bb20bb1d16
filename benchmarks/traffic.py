"""Live traffic: events sent on a fixed schedule, and the time that each seek waits for its answer."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from threading import Thread
from time import monotonic, sleep
from typing import NamedTuple, Self

import orjson

from benchmarks.builds import Running
from benchmarks.courses import new_producer
from benchmarks.stage import Stage, polling
from jumpback.core.events import Event, encode_event
from jumpback.service.topics import EVENTS, RECOMMENDATIONS

_TICK_SECONDS = 0.002  # finer ticks mean more requests, whose cost to the broker crowds out the build
_LAST_ANSWER_SECONDS = 6  # a seek that has waited this long is stale, and stays unanswered


class Tick(NamedTuple):
    at: float  # seconds from the start
    records: list[tuple[bytes, bytes]]
    seeks: list[str]  # their ids


class Answer(NamedTuple):
    heard: float
    fields: dict


def schedule(timed: Sequence[tuple[float, Event]]) -> list[Tick]:
    """Encode events in advance, and gather them by the tick in which they are due."""
    due = defaultdict(list)
    for at, event in timed:
        due[round(at / _TICK_SECONDS) * _TICK_SECONDS].append(event)
    return [
        Tick(
            at,
            [(encode_event(event), event.student.encode()) for event in events],
            [event.id for event in events if event.action == "seek"],
        )
        for at, events in sorted(due.items())
    ]


class Traffic:
    """Sends from the calling thread. Another notes when each answer arrives, and parses nothing."""

    def __init__(self, stage: Stage, running: Running) -> None:
        servers, self._running = stage.servers, running
        self._topic = running.settings.name(EVENTS)
        self._producer = new_producer(stage, **{"linger.ms": 0, "acks": 1})
        self._producer.list_topics(self._topic)
        self._consumer = servers.reader(servers.ends(running.settings.name(RECOMMENDATIONS)))
        self._heard: list[tuple[float, bytes]] = []
        self._listener, self._listening = Thread(target=self._listen), True

    def __enter__(self) -> Self:
        self._listener.start()
        gc.disable()  # a collection here would be charged to the build
        return self

    def __exit__(self, *_: object) -> None:
        gc.enable()
        self._listening = False
        self._listener.join()
        self._consumer.close()

    def probe(self, seeks: Sequence[Event]) -> Iterator[Answer]:
        """Keep sending these seeks, and yield the first answer to each as it comes."""
        waiting = {seek.id: seek for seek in seeks}
        for _ in polling("an answer on every partition", every=0.05):
            self._running.check()
            for event_id, answer in self._take_answers().items():
                if waiting.pop(event_id, None):
                    yield answer
            if not waiting:
                return
            for seek in waiting.values():
                self._producer.produce(self._topic, encode_event(seek), seek.student)

    def play(self, ticks: Sequence[Tick]) -> list[tuple[float, dict]]:
        """Each answered seek's wait, from when it was due rather than when it left, and its answer."""
        sleep(0.5)
        self._take_answers()  # to the last probes
        produce, start = self._producer.produce, monotonic()
        for at, records, _ in ticks:
            if (early := start + at - monotonic()) > 0:
                sleep(early)
            for value, key in records:
                produce(self._topic, value, key)
            self._producer.poll(0)
        due = {event_id: start + tick.at for tick in ticks for event_id in tick.seeks}
        deadline = monotonic() + _LAST_ANSWER_SECONDS
        while len(self._heard) < len(due) and monotonic() < deadline:
            sleep(0.1)
        self._running.check()
        answers = self._take_answers()
        return [(answers[i].heard - due[i], answers[i].fields) for i in due if i in answers]

    def _listen(self) -> None:
        while self._listening:
            if (record := self._consumer.poll(0.2)) is not None:
                self._heard.append((monotonic(), record.value()))

    def _take_answers(self) -> dict[str, Answer]:
        """By event id, the earliest of each."""
        taken = self._heard[:]
        del self._heard[: len(taken)]
        answers = (Answer(heard, orjson.loads(value)) for heard, value in reversed(taken))
        return {answer.fields["event_id"]: answer for answer in answers}
