"""Decisions that must outlive Redis, kept on the compacted control topic: erasures and a pinned model."""

import logging
from contextlib import closing
from dataclasses import dataclass, field

import orjson

from jumpback.service.kafka_clients import kafka_errors, new_producer
from jumpback.service.settings import Settings
from jumpback.service.topics import CONTROL, read_topic

VERSION = 1

log = logging.getLogger(__name__)


@dataclass
class Control:
    erased: set[str] = field(default_factory=set)
    pinned: str | None = None

    def apply(self, value: bytes | None) -> None:
        """Take in one record of the topic. One that Jumpback did not write must not stop every service."""
        try:
            decision = orjson.loads(value or b"")
        except orjson.JSONDecodeError:
            decision = None
        match decision:
            case {"erase": str(student)}:
                self.erased.add(student)
            case {"pin": str() | None as model}:
                self.pinned = model
            case _:
                log.warning("skipped a record of the control topic that is no erasure and no pin")


def read_control(settings: Settings) -> Control:
    control = Control()
    for record in read_topic(settings, CONTROL):
        control.apply(record.value)
    return control


def record_erasure(settings: Settings, student: str) -> None:
    _record(settings, f"erase:{student}", {"erase": student})


def record_pin(settings: Settings, model: str | None) -> None:
    """Pin a model by name, or with None let the trainer promote again."""
    _record(settings, "pin", {"pin": model})


def _record(settings: Settings, key: str, decision: dict[str, object]) -> None:
    value = orjson.dumps({"version": VERSION, **decision})
    with closing(new_producer(settings)) as producer, kafka_errors(settings):
        producer.send(settings.name(CONTROL), value, key.encode()).get(timeout=30)
