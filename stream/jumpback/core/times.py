"""Times are epoch milliseconds inside Jumpback, and ISO 8601 in the messages it writes."""

from datetime import UTC, datetime, timedelta

from jumpback.core.errors import InvalidMessage

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

SECONDS_BELOW = 10**11  # as milliseconds this is 1973, as seconds the year 5138
END_OF_TIME = 7_258_118_400_000  # 2200-01-01

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def parse_time(value: str | float) -> int:
    """Read ISO 8601 (UTC unless it has an offset) or an epoch number. Raises InvalidMessage."""
    millis: float
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise InvalidMessage(f"time: {value[:40]!r} is not ISO 8601") from None
        if len(value) <= len("2027-01-02"):
            raise InvalidMessage(f"time: {value!r} has no time of day")
        millis = ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND
    else:
        millis = value * SECOND if value < SECONDS_BELOW else value
    if not 0 <= millis < END_OF_TIME:
        raise InvalidMessage(f"time: {value!r:.40} is not between 1970 and 2199")
    return round(millis)


def format_time(millis: int) -> str:
    """Write a time as `2027-01-02T09:00:31.250Z`."""
    return datetime.fromtimestamp(millis / SECOND, UTC).isoformat("T", "milliseconds")[:-6] + "Z"
