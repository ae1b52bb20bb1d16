"""The jump-back: a search that ended in reading an earlier page. The model learns from these."""

from hashlib import blake2b

import msgspec
import orjson

from jumpback.core.errors import InvalidMessage
from jumpback.core.events import MAX_PAGE
from jumpback.core.times import format_time, parse_time

VERSION = 1

Read = tuple[int, int, int]
"""A page, the stay on it, and how long before the search it was left; both in milliseconds."""


class JumpBack(msgspec.Struct, gc=False):
    id: str
    student: str
    material: str
    session: str
    start_page: int
    end_page: int
    time: int  # of the first backward flip
    completed: int  # of the event that confirmed the read; nothing may learn from it earlier
    stay_ms: int
    flips: int
    via: str | None
    pages: int | None  # the material's length, where the reader gave it
    context: list[Read]  # the session's reads before `time`, oldest first


def jump_back_id(student: str, material: str, session: str, time: int, start_page: int, end_page: int) -> str:
    """The same for live traffic and for backfill, so that a repeat can be recognised."""
    identity = orjson.dumps((student, material, session, time, start_page, end_page))
    return blake2b(identity, digest_size=16).hexdigest()


def encode_jump_back(jump_back: JumpBack) -> bytes:
    fields = {"version": VERSION, **msgspec.structs.asdict(jump_back)}
    fields["time"] = format_time(jump_back.time)
    fields["completed"] = format_time(jump_back.completed)
    return orjson.dumps(fields)


def decode_jump_back(raw: bytes) -> JumpBack:
    """Read a record of the training topic. Raises InvalidMessage."""
    try:
        fields = orjson.loads(raw)
        if fields["version"] != VERSION:
            raise ValueError(f"its format is version {fields['version']!r:.20}; this release reads {VERSION}")
        fields["time"] = parse_time(fields["time"])
        fields["completed"] = parse_time(fields["completed"])
        jump_back = msgspec.convert(fields, JumpBack)
    except KeyError as error:
        raise InvalidMessage(f"not a jump-back: it has no {error}") from None
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise InvalidMessage(f"not a jump-back: {error}") from None
    if not 1 <= jump_back.end_page < jump_back.start_page <= MAX_PAGE:
        raise InvalidMessage(f"not a jump-back: from page {jump_back.start_page} to {jump_back.end_page}")
    return jump_back
