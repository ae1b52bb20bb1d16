"""Times are epoch milliseconds inside Jumpback, and ISO 8601 in the messages it writes."""

from datetime import UTC, datetime
from functools import lru_cache

from jumpback.core.errors import InvalidMessage

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

SECONDS_BELOW = 10**11  # as milliseconds this is 1973, as seconds the year 5138
END_OF_TIME = 7_258_118_400_000  # 2200-01-01

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_from_iso = datetime.fromisoformat


def parse_time(value: str | float) -> int:
    """Read ISO 8601 (UTC unless it has an offset) or an epoch number. Raises InvalidMessage."""
    if isinstance(value, str):
        try:
            moment = _from_iso(value)
        except ValueError:
            raise InvalidMessage(f"time: {value[:40]!r} is not ISO 8601") from None
        if moment.tzinfo is None:
            if len(value) <= len("2027-01-02"):
                raise InvalidMessage(f"time: {value!r} has no time of day")
            moment = moment.replace(tzinfo=UTC)
        since = moment - _EPOCH
        millis = since.days * DAY + since.seconds * SECOND + since.microseconds // 1000
        if 0 <= millis < END_OF_TIME:
            return millis
    else:
        number = value * SECOND if value < SECONDS_BELOW else value
        if 0 <= number < END_OF_TIME - 0.5:
            return round(number)
    raise InvalidMessage(f"time: {value!r:.40} is not between 1970 and 2199")


def format_time(millis: int) -> str:
    """Write a time as `2027-01-02T09:00:31.250Z`."""
    return f"{_format_minute(millis // MINUTE)}{millis % MINUTE / SECOND:06.3f}Z"


@lru_cache(maxsize=4096)
def _format_minute(minute: int) -> str:
    return datetime.fromtimestamp(minute * 60, UTC).isoformat()[: len("2027-01-02T09:00:")]
