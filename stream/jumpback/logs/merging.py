"""Several logs as one, in order of time. Rows that overlapping logs share count once."""

from collections.abc import Iterator

import polars as pl

from jumpback.logs.validation import SCHEMA

_SLICE_ROWS = 250_000
_READER = ("student", "material")


def merge(logs: list[pl.DataFrame]) -> pl.DataFrame:
    """May empty the logs: sorting frees each column as soon as it is copied, to spare memory."""
    logs = sorted((_in_order(log) for log in logs if log.height), key=_precedence)
    if len(logs) <= 1:
        return logs[0] if logs else SCHEMA.to_frame()
    identity, sequels = _identity(logs), _sequels(logs)
    return pl.concat([_once(parts, identity, sequels) for parts in _periods(logs)])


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
    return (steps < 0).sum() > (steps > 0).sum() and _detours(rows.reverse()) < _detours(rows)


def _detours(rows: pl.DataFrame) -> int:
    """The pages between one event and the next, in all. The true order of events has the fewest."""
    page, to = pl.col("page").cast(pl.Int64), pl.col("to").cast(pl.Int64)
    gap = pl.coalesce(page, to) - pl.coalesce(to, page).shift().over(*_READER, "session")
    return int(rows.sort("time", maintain_order=True).select(gap.abs().sum()).item())


def _precedence(log: pl.DataFrame) -> tuple[int, ...]:
    """Where logs share a second, the one that reaches further back has that second's first rows."""
    times = log["time"]
    return times[0], times[-1] != times[0], -times.search_sorted(times[0], "right"), times[-1]


def _sequels(logs: list[pl.DataFrame]) -> pl.DataFrame:
    """Where a log takes up a student's reading that began in a log behind it, and that log's number.

    This is how the pieces of an export sorted by student meet, whichever has the earliest time of all.
    """
    starts = pl.concat(
        log.group_by(_READER).agg(pl.col("time").min()).with_columns(log=pl.lit(number, pl.UInt32))
        for number, log in enumerate(logs)
    )
    starts = starts.sort("time", "log").with_columns(behind=pl.col("log").cum_max().over(_READER))
    return starts.filter(pl.col("behind") > pl.col("log"))


def _periods(logs: list[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    """Each log's rows in one period after another, which bounds the memory that comparing them takes."""
    step = max(1, _SLICE_ROWS // len(logs))
    samples = pl.concat([log["time"].gather_every(step) for log in logs]).sort()
    starts = samples.gather_every(len(logs)).unique(maintain_order=True)
    cuts = [[*log["time"].rechunk().search_sorted(starts, "left"), log.height] for log in logs]
    for period in range(len(starts)):
        parts = (log[cut[period] : cut[period + 1]] for log, cut in zip(logs, cuts, strict=True))
        yield [
            part.with_columns(log=pl.lit(number, pl.UInt32))
            for number, part in enumerate(parts)
            if part.height
        ]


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


def _once(parts: list[pl.DataFrame], identity: list[pl.Expr], sequels: pl.DataFrame) -> pl.DataFrame:
    """A repeat within one log is real, so a row stays as often as the log with the most of it has it."""
    if len(parts) == 1:
        return parts[0].drop("log")
    rows = pl.concat(parts).join(sequels, [*_READER, "time", "log"], "left", maintain_order="left")
    rows = rows.sort("time", pl.coalesce(pl.col("behind") + 0.5, "log"), maintain_order=True)
    rows = rows.with_columns(row=pl.struct(identity).hash())
    occurrence = pl.int_range(pl.len()).over("row", "log")
    kept = rows.filter(pl.struct("row", "time", occurrence.alias("occurrence")).is_first_distinct())
    return kept.drop("log", "behind", "row")
