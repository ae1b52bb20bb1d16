"""A student's request for the way back, and the answer to it."""

from typing import Literal

import msgspec
import orjson

from jumpback.core.errors import InvalidMessage
from jumpback.core.jump_backs import Read
from jumpback.core.times import format_time, parse_time

Trigger = Literal["seek", "back_flip"]


class Request(msgspec.Struct, gc=False):
    """What was known when a search began. The first seven fields mean what a JumpBack's do."""

    student: str
    material: str
    session: str
    start_page: int | None  # None for a seek that names no page, in a session never seen
    time: int
    pages: int | None
    context: list[Read]
    trigger: Trigger
    event_id: str | None
    event_time: int  # later than `time` for a seek in mid-search


class RankedPage(msgspec.Struct, gc=False):
    page: int
    probability: float


class Shortcut(msgspec.Struct, gc=False):
    page: int
    reason: str


class Recommendation(msgspec.Struct, gc=False):
    student: str
    material: str
    session: str
    page: int | None
    trigger: Trigger
    event_id: str | None
    time: int
    model: str
    ranked: list[RankedPage]
    shortcuts: list[Shortcut]


def answer(
    request: Request, model: str, ranked: list[RankedPage], shortcuts: list[Shortcut]
) -> Recommendation:
    return Recommendation(
        request.student,
        request.material,
        request.session,
        request.start_page,
        request.trigger,
        request.event_id,
        request.event_time,
        model,
        ranked,
        shortcuts,
    )


def encode_recommendation(recommendation: Recommendation) -> bytes:
    fields = msgspec.to_builtins(recommendation)
    fields["time"] = format_time(recommendation.time)
    return orjson.dumps(fields)


def decode_recommendation(raw: bytes) -> Recommendation:
    """Read a record of the recommendation topic. Raises InvalidMessage."""
    try:
        fields = orjson.loads(raw)
        fields["time"] = parse_time(fields["time"])
        return msgspec.convert(fields, Recommendation)
    except (KeyError, ValueError, TypeError, msgspec.ValidationError) as error:
        raise InvalidMessage(f"not a recommendation: {error}") from None
