"""The event and its limits. Its constructor checks nothing: outside input goes through `decode_event`."""

from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import orjson

from jumpback.core.errors import InvalidMessage
from jumpback.core.times import format_time, parse_time

MAX_EVENT_BYTES = 16_384
MAX_NAME_LENGTH = 256
MAX_PAGE = 10_000

Action = Literal["open", "flip", "mark", "close", "seek"]
_Page = Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE)] | None

if TYPE_CHECKING:  # what a field holds once `decode_event` has returned
    _Name = str
    _Session = str
    _Id = str | None
    _Time = int
else:  # what a reader may send
    _Digits = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
    _Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)] | _Digits
    _Session = _Id = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)] | _Digits | None
    _Time = int | float | str


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    """One thing that a student did in the reader."""

    student: _Name
    material: _Name
    action: Action
    time: _Time
    page: _Page = None
    to: _Page = None
    session: _Session = ""
    id: _Id = None
    pages: _Page = None
    via: Annotated[str, msgspec.Meta(max_length=32)] | None = None


_decode = msgspec.json.Decoder(Event).decode


def decode_event(raw: bytes) -> Event:
    """Parse and check one JSON event. Raises InvalidMessage, naming the field at fault."""
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidMessage(f"the event has {len(raw):,} bytes; the limit is {MAX_EVENT_BYTES:,}")
    try:
        event = _decode(raw)
    except msgspec.ValidationError as error:
        cause, _, field = str(error).rpartition(" - at `$.")
        raise InvalidMessage(f"{field[:-1]}: {cause:.200}" if cause else field) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidMessage(f"not JSON: {error}") from None
    except RecursionError:
        raise InvalidMessage("the JSON is nested too deeply") from None

    if event.page is None:
        if event.action == "open":
            raise InvalidMessage("page: an open needs one")
        if event.action == "flip" and event.to is None:
            raise InvalidMessage("page: a flip needs page, to or both")
    event.time = parse_time(event.time)
    if not type(event.student) is type(event.material) is type(event.session) is str:
        event.student, event.material = str(event.student), str(event.material)
        event.session = "" if event.session is None else str(event.session)
    if event.id is not None:
        event.id = str(event.id) or None
    if event.via == "":
        event.via = None
    return event


def encode_event(event: Event) -> bytes:
    fields = msgspec.to_builtins(event)
    fields["time"] = format_time(event.time)
    return orjson.dumps(fields)
