"""A column of times, in the usual spellings. Whatever an event on the topic may say means the same here."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl

from jumpback.core.times import DAY, END_OF_TIME, HOUR, MINUTE, SECOND, SECONDS_BELOW
from jumpback.logs.cells import each_value
from jumpback.logs.dates import day_number

_SPELLED = (
    r"(?i)^(?<date>.*?\d\D?)(?:T|,? at |[ ,_]+)"
    r"(?<hour>\d{1,2})[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?<zone>(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<zone_hour>\d\d?)(?::?(?<zone_minute>\d\d))?)?)(?: \(.*\))?$"
)
_COMPACT = r"^((?:19|20|21)\d{6})T?(\d\d)(\d\d)(\d\d)(\D|$)"
_SERIAL_OF_1970 = 25_569  # spreadsheets count days from 1899-12-30


def read_times(text: pl.Series, timezone: str, date_order: str, in_days: bool) -> pl.Series:
    """Epoch milliseconds; null for what is no time from 1970 to 2199, or that the zone's clocks skipped."""
    numbers = partial(_days, timezone=timezone) if in_days else _epoch
    readers: list[Callable[[pl.Series], pl.Series]] = [  # the quick ones first
        numbers,
        partial(_in_format, pattern="%Y-%m-%d %H:%M:%S%.f", timezone=timezone),
        partial(_in_format, pattern="%Y-%m-%dT%H:%M:%S%.fZ", timezone="UTC"),
        partial(_spelled, timezone=timezone, date_order=date_order),
        lambda rest: numbers(_without_grouping(rest)),
    ]
    times = pl.Series("time", dtype=pl.Int64).extend_constant(None, len(text))
    for read in readers:
        unread = (times.is_null() & text.is_not_null()).arg_true()
        if unread.is_empty():
            break
        found = read(text.gather(unread))
        times = times.scatter(unread, found.set(~found.is_between(0, END_OF_TIME, "left"), None))
    return times


def lack_seconds(text: pl.Series, times: pl.Series) -> int:
    """How many of these times were written without their seconds."""
    on_the_minute = text.filter(times % MINUTE == 0)
    clock = on_the_minute.str.replace(r"(?i)(:\d\d)\s*(UTC|GMT)?[-+]\d\d?:?\d\d$", "$1")
    return int((~clock.str.contains(r"[ T_]\d\d?[:.]\d\d[:.]\d\d|\dT\d{6}|^[\d.,eE+' ]+$")).sum())


def are_days(text: pl.Series) -> bool:
    """Whether these are a spreadsheet's serial days, which is what a date shows without its format."""
    days = text.str.contains(r"^[3-6]\d{4}([.,]\d+)?$").mean()
    return isinstance(days, float) and days > 0.9 and text.str.contains(r"^\d+[.,]\d{5}").any()


def _epoch(text: pl.Series) -> pl.Series:
    number = text.cast(pl.Float64, strict=False)
    rounded = text.str.contains(r"^\d(\.\d{1,7})?[eE]\+?(0?9|1\d)$")  # 1.6E+12, as a spreadsheet leaves it
    millis = pl.when(number < SECONDS_BELOW).then(number * SECOND).otherwise(number)
    return pl.select(
        pl.when((number >= 0) & ~rounded).then(millis).round().cast(pl.Int64, strict=False)
    ).to_series()


def _days(text: pl.Series, timezone: str) -> pl.Series:
    # Five decimals of a day are good for the second, and eight for the millisecond.
    unit = pl.when(text.str.len_bytes() < len("45000.12345678")).then(SECOND).otherwise(1)
    clock = (pl.lit(text.cast(pl.Float64, strict=False) - _SERIAL_OF_1970) * DAY / unit).round() * unit
    return pl.select(_localised(clock.cast(pl.Int64, strict=False), timezone)).to_series()


def _without_grouping(text: pl.Series) -> pl.Series:
    """Epoch times have too many digits for a separator of thousands to pass as a decimal one."""
    grouped = text.str.contains(r"^\d{1,3}([,.'\s]\d{3}){3,4}$") & ~text.str.contains(r",.*\.|\..*,|\s.*[.,]")
    plain = pl.when(grouped).then(text.str.replace_all(r"\D", "")).otherwise(text.str.replace(",", "."))
    return pl.select(plain).to_series()


def _in_format(text: pl.Series, pattern: str, timezone: str) -> pl.Series:
    clock = text.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False).dt.epoch("ms")
    return pl.select(_localised(pl.lit(clock), timezone)).to_series()


def _spelled(text: pl.Series, timezone: str, date_order: str) -> pl.Series:
    text = text.str.replace_all(r"\s+", " ").str.strip_chars().str.replace(_COMPACT, "${1}T$2:$3:$4$5")
    text = text.str.replace(_abbreviation(timezone), "")
    # A date alone is midnight here, so that its file is stopped for what it is: one without seconds.
    text = text.str.replace(r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})$", "$1 00:00")
    parts = text.str.extract_groups(_SPELLED).struct.unnest()
    day = each_value(parts["date"], partial(day_number, order=date_order), pl.Int64())
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half = pl.col("half").str.to_lowercase()
    valid = (hour < pl.when(half.is_null()).then(24).otherwise(13)) & (minute < 60) & (second < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int64))
    millis = pl.col("fraction").fill_null("").str.pad_end(3, "0").str.head(3).cast(pl.Int64, strict=False)
    clock = pl.lit(day) * DAY + hour * HOUR + minute * MINUTE + second * SECOND + millis
    offset = (zone_hour * HOUR + zone_minute * MINUTE) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    time = pl.when(pl.col("zone") == "").then(_localised(clock, timezone)).otherwise(clock - offset)
    return parts.select(pl.when(valid & (zone_hour < 24)).then(time)).to_series()


def _abbreviation(timezone: str) -> str:
    """A pattern for the zone's own abbreviations at the end of a time. Any other may mean several zones."""
    names = {datetime(2024, month, 1, tzinfo=ZoneInfo(timezone)).strftime("%Z") for month in (1, 7)}
    return f" ({'|'.join(name for name in names - {'GMT'} if name.isalpha())})$"


def _localised(clock: pl.Expr, timezone: str) -> pl.Expr:
    """What a wall clock showed, as a time. In the hour that comes twice in autumn, the first."""
    if timezone == "UTC":
        return clock
    moment = clock.clip(-DAY, END_OF_TIME + DAY).cast(pl.Datetime("ms"))
    return moment.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").dt.epoch("ms")
