"""Overlapping logs of which one was altered. Their shared rows would not be recognised, and count twice."""

from typing import Any

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.core.times import DAY, HOUR, MINUTE, SECOND

_WHAT = ["student", "material", "action", "page", "to"]
_ZONE_STEP = 15 * MINUTE


def require_no_altered_copy(logs: dict[str, pl.DataFrame]) -> None:
    """Looks for a sample of each log in the others. Raises JumpbackError."""
    if len(logs) < 2:
        return
    _require_one_zone(logs)
    time = pl.col("time")
    _require_no_copy(logs, time, time - time % SECOND, "their fractions of a second")
    for field in ("student", "material"):
        names = pl.concat(log[field].unique() for log in logs.values()).unique().cast(pl.String)
        padded = names.filter(names.str.contains(r"^0+\d+$"))
        bare = padded.str.replace(r"^0+(\d)", "$1")
        if bare.is_in(names.implode()).any():
            altered = pl.col(field).cast(pl.String).replace(padded, bare).cast(pl.Categorical)
            _require_no_copy(logs, pl.col(field), altered, f"the zeros that begin a {field}'s name")


def _require_no_copy(logs: dict[str, pl.DataFrame], original: pl.Expr, altered: pl.Expr, lost: str) -> None:
    intact = {name: log for name, log in logs.items() if log.select((original != altered).any()).item()}
    if not 0 < len(intact) < len(logs):
        return
    as_copied = _together(intact).filter(original != altered).with_columns(altered)
    samples = _together({name: _sample(log) for name, log in logs.items() if name not in intact})
    copies = as_copied.join(samples, [*_WHAT, "time"], suffix="_copy", nulls_equal=True)
    if pair := _commonest(copies, ["log", "log_copy"], at_least=3):
        raise JumpbackError(
            f"{pair['log_copy']} repeats events of {pair['log']} without {lost}; "
            "leave it out, or export it again"
        )


def _require_one_zone(logs: dict[str, pl.DataFrame]) -> None:
    """One export may be in UTC, and the next in local time without saying so."""
    samples = _together({name: _sample(log) for name, log in logs.items()})
    phase, shift = pl.col("time") % _ZONE_STEP, pl.col("shift")
    copies = (
        _together(logs)
        .with_columns(phase=phase)
        .join(samples.with_columns(phase=phase), [*_WHAT, "phase"], suffix="_copy", nulls_equal=True)
        .with_columns(shift=pl.col("time_copy") - pl.col("time"))
        .filter(shift != 0, shift.abs() < DAY, pl.col("log") != pl.col("log_copy"))
        .unique([*_WHAT, "log", "log_copy"], keep="none")  # what recurs, such as a heartbeat, proves nothing
    )
    if pair := _commonest(copies, ["log", "log_copy", "shift"], at_least=10):
        raise JumpbackError(
            f"{pair['log_copy']} repeats events of {pair['log']}, {pair['shift'] / HOUR:+g} h apart; "
            "give the right --timezone, or leave one out"
        )


def _sample(log: pl.DataFrame) -> pl.DataFrame:
    return log.gather_every(1 + log.height // 1000)


def _together(logs: dict[str, pl.DataFrame]) -> pl.LazyFrame:
    return pl.concat(
        log.lazy().select(*_WHAT, "time", log=pl.lit(name, pl.Categorical)) for name, log in logs.items()
    )


def _commonest(copies: pl.LazyFrame, by: list[str], at_least: int) -> dict[str, Any] | None:
    """The two logs that share the most rows, if that is more than chance."""
    pairs = copies.group_by(by).len().filter(pl.col("len") >= at_least)
    return next(pairs.sort("len", "log", descending=True).collect().iter_rows(named=True), None)
