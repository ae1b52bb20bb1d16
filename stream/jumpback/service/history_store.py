"""History in Redis: one hash, with a field for each student's record and each material's.

The trainer writes it and workers read it. It is derived from the training topic, so losing it loses nothing.
"""

from collections.abc import Iterable
from typing import TypeVar

import msgspec

from jumpback.service.settings import Settings
from jumpback_model.history import VERSION, History

Record = TypeVar("Record")

_FORMAT = bytes([VERSION])


def history_key(settings: Settings) -> str:
    return settings.key("history")


def student_field(student: str) -> str:
    return f"s:{student}"


def material_field(material: str) -> str:
    return f"m:{material}"


def all_fields(history: History) -> Iterable[str]:
    yield from map(student_field, history.students)
    yield from map(material_field, history.materials)


def encode_field(history: History, field: str) -> bytes | None:
    """What Redis should hold in a field, or None if it should hold nothing."""
    kind, _, name = field.partition(":")
    record = (history.students if kind == "s" else history.materials).get(name)
    return None if record is None else _FORMAT + msgspec.msgpack.encode(record)


def decode_record(raw: bytes | None, shape: type[Record]) -> Record | None:
    """None also for another release's record or a damaged one: an answer can do without it."""
    if not raw or not raw.startswith(_FORMAT):
        return None
    try:
        return msgspec.msgpack.decode(raw[1:], type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
