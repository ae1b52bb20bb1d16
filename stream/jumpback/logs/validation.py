"""Drafts become events, by the limits of `decode_event`, a column at a time."""

from collections.abc import Iterator

import polars as pl

from jumpback.core.events import MAX_NAME_LENGTH, MAX_PAGE
from jumpback.logs.cells import NOTHING, page_numbers
from jumpback.logs.dates import DateOrder
from jumpback.logs.health import Health, require_exact_days, require_intact_names
from jumpback.logs.options import ACTIONS, FIELDS, ReadOptions
from jumpback.logs.tables import Table
from jumpback.logs.tally import Tally
from jumpback.logs.times import are_days, read_times

SCHEMA = pl.Schema(
    {
        "student": pl.Categorical(),
        "material": pl.Categorical(),
        "action": pl.Enum(ACTIONS),
        "time": pl.Int64(),
        "page": pl.UInt16(),
        "to": pl.UInt16(),
        "session": pl.Categorical(),
        "id": pl.String(),
        "pages": pl.UInt16(),
        "via": pl.Categorical(),
    }
)

_PAGES = ("page", "to", "pages")
_LONGEST = dict.fromkeys(("student", "material", "session", "id"), MAX_NAME_LENGTH) | {"via": 32}
_ENOUGH_TO_JUDGE = 500_000
_CUT_TIME = "time: a spreadsheet kept only its minutes and seconds; use the original export"


def valid_events(
    table: Table, name: str, options: ReadOptions, tally: Tally, live: bool = False
) -> Iterator[pl.DataFrame]:
    """Yield a log's events in the order of its rows, and tally the other rows.

    Raises JumpbackError for a log that cannot be trusted, which may show only at its end.
    """
    dates, health, waiting = DateOrder(options.date_order), Health(), []
    in_days = False
    for draft in table.drafts:
        health.rows += draft.height
        waiting.append(_completed(draft, options, tally))
        if not dates.observe(waiting[-1]):
            if live:
                break
            continue
        for rows in waiting:
            if not (health.timed or table.is_json):
                in_days = are_days(rows["time"].head(1000))
            times = read_times(rows["time"], options.timezone, dates.order, in_days)
            require_exact_days(times)
            events, rejected = _split(rows, times)
            tally.reject(name, rejected)
            health.note(rows, times, rejected)
            if live:
                health.require_seconds()
            elif health.rejected > _ENOUGH_TO_JUDGE:
                health.require_mostly_good()
            yield events
        waiting.clear()
    if waiting:
        raise dates.doubt()
    health.require_seconds()
    health.require_mostly_good()


def _completed(draft: pl.DataFrame, options: ReadOptions, tally: Tally) -> pl.DataFrame:
    """The rows that claim to be events, with every column."""
    absent = {name: pl.lit(None, pl.String) for name in (*FIELDS, "skip", "fault") if name not in draft}
    draft = draft.with_columns(**absent)
    is_skipped = pl.col("skip").is_not_null() & pl.col("fault").is_null()
    tally.count(draft.height, draft.select(pl.col("skip").filter(is_skipped)).to_series())
    if options.page_is == "reached":
        flip = pl.col("action") == "flip"
        draft = draft.with_columns(
            page=pl.when(~flip).then("page"), to=pl.coalesce(pl.when(flip).then("page"), "to")
        )
    return draft.filter(~is_skipped)


def _split(rows: pl.DataFrame, times: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events, and the rejected rows with their `fault`."""
    require_intact_names(rows)
    pages = {name: page_numbers(rows[name]) for name in _PAGES}
    action, no_page = pl.col("action"), pages["page"].is_null()
    faults = {
        **{
            f"{name}: missing": pl.col(name).fill_null("") == ""
            for name in ("student", "material", "action", "time")
        },
        **{
            f"{name}: over {most} characters": pl.col(name).str.len_chars() > most
            for name, most in _LONGEST.items()
        },
        f"action: not one of {', '.join(ACTIONS)}": ~action.is_in(ACTIONS),
        "time: not a time from 1970 to 2199, to the second": pl.lit(times.is_null()),
        **{
            f"{name}: not a whole number from 1 to {MAX_PAGE:,}": ~pl.col(name).is_in(NOTHING)
            & page.is_null()
            for name, page in pages.items()
        },
        "page: an open needs one": (action == "open") & no_page,
        "page: a flip needs page, to or both": (action == "flip") & no_page & pages["to"].is_null(),
    }
    is_bad = (
        rows.select(pl.any_horizontal(pl.col("fault").is_not_null(), *faults.values()))
        .to_series()
        .fill_null(False)
    )
    rejected = rows.clear()
    if is_bad.any():
        causes = (pl.when(test).then(pl.lit(cause)) for cause, test in faults.items())
        cut = pl.when(pl.col("time").str.contains(r"^\d\d:\d\d[.,]\d$")).then(pl.lit(_CUT_TIME))
        rejected = rows.with_columns(fault=pl.coalesce("fault", cut, *causes)).filter(is_bad)
    events = rows.with_columns(
        *(pl.when(pl.col(name) != "").then(name) for name in ("id", "via")),
        session=pl.col("session").fill_null(""),
        time=times,
        **pages,
    )
    return events.filter(~is_bad).select(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items()), rejected
