"""Several logs as one, in order of time. Rows that overlapping logs share count once."""

from collections.abc import Iterator

import polars as pl

from jumpback.logs.validation import SCHEMA

_SLICE_ROWS = 250_000


def merge(logs: list[pl.DataFrame]) -> pl.DataFrame:
    """May empty the logs: sorting frees each column as soon as it is copied, to spare memory."""
    logs = sorted((_in_order(log) for log in logs if log.height), key=_precedence)
    if len(logs) <= 1:
        return logs[0] if logs else SCHEMA.to_frame()
    identity = _identity(logs)
    return pl.concat([_once(parts, identity) for parts in _periods(logs)])


def _in_order(log: pl.DataFrame) -> pl.DataFrame:
    """Stable, as only the file's order says which of two events in one second came first."""
    if log["time"].is_sorted():
        return log
    if _is_written_backwards(log.head(_SLICE_ROWS)):
        log = pl.DataFrame([log.drop_in_place(name).reverse() for name in log.columns])
    order = log.select(pl.arg_sort_by("time", maintain_order=True)).to_series()
    return pl.DataFrame([log.drop_in_place(name).gather(order) for name in log.columns])


def _is_written_backwards(rows: pl.DataFrame) -> bool:
    """Newest first, even within a second? Sorting may leave those alone, so only the pages can tell."""
    steps = rows["time"].diff()
    if (steps < 0).sum() < 9 * (steps > 0).sum():
        return False
    page, to, moment = pl.col("page"), pl.col("to"), ("student", "material", "session", "time")
    forwards, backwards = ((page == to.shift(by).over(moment)).sum() for by in (1, -1))
    return bool(rows.select(backwards > forwards).item())


def _precedence(log: pl.DataFrame) -> tuple[int, ...]:
    """Where logs share a second, the one that reaches further back has that second's first rows."""
    times = log["time"]
    return times[0], times[-1] != times[0], -times.search_sorted(times[0], "right"), times[-1]


def _periods(logs: list[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    """Each log's rows in one period after another, which bounds the memory that comparing them takes."""
    step = max(1, _SLICE_ROWS // len(logs))
    samples = pl.concat([log["time"].gather_every(step) for log in logs]).sort()
    starts = samples.gather_every(len(logs)).unique(maintain_order=True)
    cuts = [[*log["time"].rechunk().search_sorted(starts, "left"), log.height] for log in logs]
    for period in range(len(starts)):
        parts = (log[cut[period] : cut[period + 1]] for log, cut in zip(logs, cuts, strict=True))
        yield [part for part in parts if part.height]


def _identity(logs: list[pl.DataFrame]) -> list[pl.Expr]:
    """What makes two rows the same. A field that some export leaves out cannot tell rows apart."""
    has = {
        "session": (pl.col("session") != "").any(),
        "id": pl.col("id").is_not_null().any(),
        "to": (pl.col("to").is_not_null() | (pl.col("action") != "flip")).all(),
    }
    shared = [name for name, test in has.items() if all(log.select(test).item() for log in logs)]
    place = pl.coalesce("page", "to")
    return [place, *map(pl.col, ("student", "material", "action", "time")), *map(pl.col, shared)]


def _once(parts: list[pl.DataFrame], identity: list[pl.Expr]) -> pl.DataFrame:
    """A repeat within one log is real, so a row stays as often as the log with the most of it has it."""
    if len(parts) == 1:
        return parts[0]
    rows = pl.concat(part.with_columns(log=pl.lit(number, pl.UInt32)) for number, part in enumerate(parts))
    rows = rows.with_columns(row=pl.struct(identity).hash())
    occurrence = pl.int_range(pl.len()).over("row", "log")
    kept = rows.filter(pl.struct("row", "time", occurrence.alias("occurrence")).is_first_distinct())
    return kept.drop("log", "row").sort("time", maintain_order=True)
