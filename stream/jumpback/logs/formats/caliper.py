"""Caliper 1.1. An entity is an object or only its address, and envelopes mix entities with events."""

from typing import Any

from jumpback.logs.formats.layout import Record, Vocabulary, dig

_ACTIONS = {"NavigationEvent": "flip", "AnnotationEvent": "mark"}


def _convert(record: Record) -> Record:
    kind = record.get("type")
    if not isinstance(kind, str):
        return {"fault": "not a Caliper event or entity"}
    if kind not in _ACTIONS:
        return {"skip": kind}
    target, subject = record.get("target"), record.get("object")
    place = next((entity for entity in (target, subject) if dig(entity, "index") is not None), None)
    if place is None and kind == "NavigationEvent":
        return {"skip": "NavigationEvent with no page"}
    book = dig(place or subject, "isPartOf")
    if book is None and (place is subject or dig(subject, "type") in ("Frame", "Page")):
        return {"skip": f"{kind} on a page of no known document"}
    return {
        "student": _address(record.get("actor")),
        "material": _address(book or subject),
        "action": _ACTIONS[kind],
        "to" if kind == "NavigationEvent" else "page": dig(place, "index"),
        "time": record.get("eventTime"),
        "session": _address(record.get("session")),
        "id": record.get("id"),
    }


def _recognises(record: Record) -> bool:
    return "/ctx/caliper/" in str(record.get("@context")) or record.keys() >= {"type", "actor", "eventTime"}


def _address(entity: Any) -> Any:
    return entity.get("id") if isinstance(entity, dict) else entity


EVENTS = Vocabulary("caliper", _recognises, _convert)
