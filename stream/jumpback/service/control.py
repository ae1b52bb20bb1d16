"""Decisions that must outlive Redis, kept on the compacted control topic: erasures and a pinned model."""

from contextlib import closing
from dataclasses import dataclass, field

import orjson

from jumpback.service.kafka_clients import kafka_errors, new_producer
from jumpback.service.settings import Settings
from jumpback.service.topics import CONTROL, read_topic

VERSION = 1


@dataclass
class Control:
    erased: set[str] = field(default_factory=set)
    pinned: str | None = None

    def apply(self, value: bytes) -> None:
        """Take in one record of the topic."""
        match orjson.loads(value):
            case {"erase": str(student)}:
                self.erased.add(student)
            case {"pin": model}:
                self.pinned = model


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
