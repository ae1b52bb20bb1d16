"""The work that every peer does: Jumpback's own validation, automaton, rule for stale requests and model."""

import gc
from collections.abc import Iterable
from pathlib import Path
from time import time

from redis import Redis

from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, Student
from jumpback.core.errors import InvalidMessage
from jumpback.core.events import decode_event
from jumpback.core.jump_backs import encode_jump_back
from jumpback.core.recommendations import encode_recommendation
from jumpback.service.history_store import decode_record, history_key
from jumpback.service.registry import Registry
from jumpback.service.settings import Settings
from jumpback_model.history import History, MaterialRecord, StudentRecord
from jumpback_model.models import Model
from jumpback_model.serving import recommend

MAX_REQUEST_AGE = 5  # seconds, the worker's default

SETTINGS = Settings.from_env()
EVENTS, JUMP_BACKS, RECOMMENDATIONS, REJECTED = map(
    SETTINGS.name, ("events", "jumpbacks", "recommendations", "rejected")
)
GROUP = Path.cwd().name  # each run has a folder of its own

# By default librdkafka stops fetching for a second whenever its queue is full.
FETCHING = {"fetch.queue.backoff.ms": "10"}
CONSUMER = {
    "bootstrap.servers": SETTINGS.kafka,
    "group.id": GROUP,
    "auto.offset.reset": "earliest",
    **FETCHING,
}

Output = tuple[str, bytes, bytes]
"""A topic, a key and a value."""


def in_service(settings: Settings) -> tuple[Model, History]:
    """The model and all history. Peers keep both in memory, so they never wait for Redis."""
    with Redis.from_url(settings.redis) as redis:
        registry, history = Registry(settings, redis), History()
        for field, raw in redis.hgetall(history_key(settings)).items():
            kind, _, name = field.decode().partition(":")
            if kind == "s":
                history.students[name] = decode_record(raw, StudentRecord)
            else:
                history.materials[name] = decode_record(raw, MaterialRecord)
        return registry.load(registry.choice().in_service), history


class Job:
    def __init__(self) -> None:
        self._model, self._history = in_service(SETTINGS)
        self._engine = Engine(Rules())
        gc.freeze()  # the worker's own tuning of the collector
        gc.set_threshold(200_000)

    def fold(self, student: Student, key: str, records: Iterable[tuple[bytes, int]]) -> list[Output]:
        """Apply one student's records, each a value and the time when the broker appended it."""
        engine, outputs = self._engine, []
        engine.answer_from = (time() - MAX_REQUEST_AGE) * 1000
        for value, appended in records:
            try:
                event = decode_event(value)
                if event.student != key:
                    raise InvalidMessage("key: it must be the student")
            except InvalidMessage as error:
                outputs.append((REJECTED, key.encode(), str(error).encode()))
            else:
                engine.apply(student, event, appended)

        if requests := engine.requests:
            for answer in recommend(self._model, requests, self._history):
                outputs.append((RECOMMENDATIONS, key.encode(), encode_recommendation(answer)))
            requests.clear()
        if found := engine.outcomes.jump_backs:
            for jump_back in found:
                outputs.append((JUMP_BACKS, jump_back.id.encode(), encode_jump_back(jump_back)))
            found.clear()
        return outputs
