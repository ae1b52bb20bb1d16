"""Simulated inputs, the results to expect from them, and a model trained on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from inspect import getfile
from pathlib import Path

from aiokafka.partitioner import murmur2
from confluent_kafka import Producer

from benchmarks.stage import CACHE, Failure, Stage
from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, Student, find_jump_backs
from jumpback.core.events import Event, decode_event, encode_event
from jumpback.core.jump_backs import JumpBack, encode_jump_back
from jumpback.core.recommendations import Request
from jumpback.logs.simulation import simulate
from jumpback.logs.writing import replacing
from jumpback.service.history_store import all_fields, stage_fields
from jumpback.service.registry import Registry
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS
from jumpback_model.history import History
from jumpback_model.models import Model
from jumpback_model.training import train

MATERIALS = 12


def course(students: int, events: int) -> list[bytes]:
    """Events as JSON, in order of time. They are kept in the cache until the simulator changes."""
    version = sha256(Path(getfile(simulate)).read_bytes()).hexdigest()[:8]
    if not (log := CACHE / f"{version}-{students}-students-{events}-events.jsonl").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with replacing(log) as file:
            file.writelines(encode_event(event) + b"\n" for event in simulate(students, MATERIALS, events))
    return log.read_bytes().splitlines()


def new_producer(stage: Stage, **tuning: object) -> Producer:
    return Producer({**stage.servers.kafka, "partitioner": "murmur2", **tuning})


def fill(stage: Stage, settings: Settings, values: Iterable[bytes]) -> set[int]:
    """Publish events, and run them through the engine. Returns the hash of each jump-back to expect."""
    producer, topic = (
        new_producer(stage, **{"linger.ms": 100, "enable.idempotence": True}),
        settings.name(EVENTS),
    )
    students, engine, sent = defaultdict(Student), Engine(Rules()), stage.servers.size(topic)
    expected, found = set(), engine.outcomes.jump_backs
    for value in values:
        event = decode_event(value)
        engine.apply(students[event.student], event, 1)  # a backlog arrives all at once
        producer.produce(topic, value, event.student)
        if not (sent := sent + 1) % 50_000:
            producer.flush()
        if found:
            expected.add(hash(encode_jump_back(found.pop())))
    producer.flush()
    if stage.servers.size(topic) != sent:
        raise Failure("Kafka did not take every event")
    return expected


def requests_of(events: Iterable[Event]) -> list[Request]:
    """What these events ask, offline."""
    students, engine = defaultdict(Student), Engine(Rules(), answer_from=0)
    for event in events:
        engine.apply(students[event.student], event, 1)
    return engine.requests


def terms(values: list[bytes], count: int) -> Iterator[bytes]:
    """The same course again and again, a year apart."""
    year = int(values[0].partition(b'"time":"')[2][:4])
    for term in range(count):
        old, new = b'"time":"%d' % year, b'"time":"%d' % (year + term)
        yield from (value.replace(old, new) for value in values)


def one_for_each_partition(students: Iterable[str]) -> list[str]:
    return list(
        {(murmur2(name.encode()) & 0x7FFFFFFF) % Settings.partitions: name for name in students}.values()
    )


@cache
def _last_term() -> list[JumpBack]:
    """The same materials, and students of the same names, as in every course here."""
    return list(find_jump_backs(simulate(2_000, MATERIALS, 100_000)))


@cache
def _history() -> History:
    history = History()
    for jump_back in _last_term():
        history.add(jump_back)
    return history


@cache
def trained_model() -> Model:
    return train(_last_term(), kind="npr+")


def put_in_service(stage: Stage) -> Settings:
    """A new installation that has a model and history, as the trainer would leave them."""
    settings, redis, history = stage.install(), stage.servers.redis, _history()
    registry, model = Registry(settings, redis), trained_model()
    registry.add(model)
    registry.promote(model.name)
    with redis.pipeline() as transaction:
        stage_fields(transaction, settings, history, all_fields(history))
        transaction.execute()
    return settings
