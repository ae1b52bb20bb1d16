"""The event: one thing that a student did in the reader."""

from typing import Annotated, Literal

import msgspec
import orjson

from jumpback.core.errors import InvalidMessage
from jumpback.core.times import format_time, parse_time

MAX_EVENT_BYTES = 16_384
MAX_NAME_LENGTH = 256
MAX_PAGE = 10_000

Action = Literal["open", "flip", "mark", "close", "seek"]


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    """A valid event. The constructor checks nothing: outside input goes through `decode_event`."""

    student: str
    material: str
    action: Action
    time: int
    page: int | None = None
    to: int | None = None
    session: str = ""
    id: str | None = None
    pages: int | None = None
    via: str | None = None


_Digits = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)] | _Digits
_OptionalName = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)] | _Digits | None
_Page = Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE)] | None


class SentEvent(msgspec.Struct, gc=False):
    """An event as a reader may spell it."""

    student: _Name
    material: _Name
    action: Action
    time: int | float | str
    page: _Page = None
    to: _Page = None
    session: _OptionalName = None
    id: _OptionalName = None
    pages: _Page = None
    via: Annotated[str, msgspec.Meta(max_length=32)] | None = None


_decode = msgspec.json.Decoder(SentEvent).decode


def decode_event(raw: bytes) -> Event:
    """Parse and check one JSON event. Raises InvalidMessage, naming the field at fault."""
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidMessage(f"the event has {len(raw):,} bytes; the limit is {MAX_EVENT_BYTES:,}")
    try:
        sent = _decode(raw)
    except msgspec.ValidationError as error:
        cause, _, field = str(error).rpartition(" - at `$.")
        raise InvalidMessage(f"{field[:-1]}: {cause:.200}" if cause else field) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidMessage(f"not JSON: {error}") from None
    except RecursionError:
        raise InvalidMessage("the JSON is nested too deeply") from None

    action, page, session, event_id = sent.action, sent.page, sent.session, sent.id
    if page is None:
        if action == "open":
            raise InvalidMessage("page: an open needs one")
        if action == "flip" and sent.to is None:
            raise InvalidMessage("page: a flip needs page, to or both")
    return Event(
        str(sent.student),
        str(sent.material),
        action,
        parse_time(sent.time),
        page,
        sent.to,
        "" if session is None else str(session),
        None if event_id is None else str(event_id) or None,
        sent.pages,
        sent.via or None,
    )


def encode_event(event: Event) -> bytes:
    fields = msgspec.to_builtins(event)
    fields["time"] = format_time(event.time)
    return orjson.dumps(fields)
