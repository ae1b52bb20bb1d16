"""What a log cannot say about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import webencodings

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Action, Event

FIELDS = Event.__struct_fields__
ACTIONS = get_args(Action)
FORMATS = ("jumpback", "bookroll", "xapi", "caliper", "openedx")
DATE_ORDERS = ("dmy", "mdy", "ymd")
PAGE_MEANINGS = ("left", "reached")


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the flag of the same name."""

    format: str | None = None  # recognised from the header or the first record, unless given
    timezone: str = "UTC"  # of times that name none
    date_order: str | None = None
    encoding: str = "utf-8"  # of text with no byte-order mark
    columns: Mapping[str, str] = field(default_factory=dict)  # an event's field -> the table's column
    actions: Mapping[str, str] = field(default_factory=dict)  # the table's word -> an event's action
    page_is: Literal["left", "reached"] | None = None

    def __post_init__(self) -> None:
        _require("--format", [self.format], FORMATS)
        _require("--date-order", [self.date_order], DATE_ORDERS)
        _require("--page-is", [self.page_is], PAGE_MEANINGS)
        _require("--column", list(self.columns), FIELDS)
        _require("--action", list(self.actions.values()), ACTIONS)
        if self.columns and self.format not in (None, "jumpback"):
            raise JumpbackError(
                f"--column maps a table of no known format, not one of --format {self.format}"
            )
        if webencodings.lookup(self.encoding) is None:
            raise JumpbackError(
                f"--encoding: {self.encoding!r} is not a web name, such as windows-1252 or shift_jis"
            )
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise JumpbackError(f"--timezone: {self.timezone!r} is not a zone, such as Asia/Tokyo") from None


def _require(flag: str, values: list[str | None], allowed: tuple[str, ...]) -> None:
    for value in values:
        if value is not None and value not in allowed:
            raise JumpbackError(f"{flag}: {value!r} is not one of {', '.join(allowed)}")
