"""History in Redis: one hash, with a field for each student's record and each material's.

The trainer writes it and workers read it. It is derived from the training topic, so losing it loses nothing.
"""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
from redis.client import Pipeline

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


def all_fields(history: History) -> list[str]:
    return [*map(student_field, history.students), *map(material_field, history.materials)]


def differing_fields(old: History, new: History) -> list[str]:
    return [
        field for field in {*all_fields(old), *all_fields(new)} if _record(old, field) != _record(new, field)
    ]


def stage_fields(transaction: Pipeline, settings: Settings, history: History, fields: Iterable[str]) -> None:
    """Queue what makes these fields agree with `history`. One that it lacks is deleted."""
    key = history_key(settings)
    for field in fields:
        if record := _record(history, field):
            transaction.hset(key, field, _FORMAT + msgspec.msgpack.encode(record))
        else:
            transaction.hdel(key, field)


def decode_record(raw: bytes | None, shape: type[Record]) -> Record | None:
    """None also for another release's record or a damaged one: an answer can do without it."""
    if not raw or not raw.startswith(_FORMAT):
        return None
    try:
        return msgspec.msgpack.decode(raw[1:], type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _record(history: History, field: str) -> object | None:
    kind, _, name = field.partition(":")
    return (history.students if kind == "s" else history.materials).get(name)
