"""What is in a log, and what looks wrong with it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from jumpback.core.automaton import AWAY, EMITTED, NOT_EARLIER, OPEN, Rules
from jumpback.core.engine import SESSION_GAP, Engine, run_log
from jumpback.core.times import DAY, SECOND, format_time
from jumpback.logs.reading import Log
from jumpback.logs.tally import commonest, counted

_ENDINGS = {EMITTED: "jump-back", NOT_EARLIER: "read no earlier page", AWAY: "went away", OPEN: "reopened"}
_YEAR_2000 = 946_684_800_000


@dataclass(frozen=True)
class Findings:
    facts: dict[str, str]
    warnings: list[str]


@dataclass
class _Agreement:
    """Counts over pairs of consecutive events in a session."""

    compared: int = 0  # the first says where it left the student, and the second names a page
    agreeing: int = 0
    only_as_read: int = 0  # pairs that fit one meaning of the page column and not the other
    only_otherwise: int = 0


def check_log(log: Log, rules: Rules, now: int) -> Findings:
    events, tally = log.frame, log.tally
    facts = {
        "Format": commonest(Counter(tally.formats.values())),
        "Events": f"{len(log):,} in {counted(tally.rows, 'row')}",
        "Skipped": commonest(tally.skipped, most=30) or "none",
        "Rejected": commonest(tally.rejected, most=30) or "none",
    }
    if not len(log):
        return Findings(facts, ["No row is a page turn or any other event."])

    engine, agreement = Engine(rules), _agreement(events)
    found = sum(1 for _ in run_log(log, engine))
    first, last = events["time"][0], events["time"][-1]
    endings = Counter({_ENDINGS[signal]: count for signal, count in engine.outcomes.endings.items()})
    resolution = next(unit for unit in (SECOND, 100, 10, 1) if (events["time"] % unit == 0).all())
    facts |= {
        "Actions": commonest(Counter(dict(events["action"].value_counts().rows()))),
        "Students": f"{events['student'].n_unique():,}",
        "Materials": _materials(events),
        "Dates": f"{format_time(first)} to {format_time(last)}",
        "Time resolution": "1 s" if resolution == SECOND else f"{resolution} ms",
        "Searches ended": commonest(endings),
        "Pages and flips": "nothing to compare"
        if not agreement.compared
        else f"{agreement.agreeing / agreement.compared:.1%} of {counted(agreement.compared, 'event')} "
        "are on the page where the last one left the student",
    }

    beyond = events.select((pl.col("page") > pl.col("pages").max().over("material")).sum()).item()
    suspicions = {
        "The page column seems to mean the other thing: try --page-is reached, or left if you gave that.": (
            agreement.only_otherwise > agreement.only_as_read + 2
        ),
        "Many pages disagree with the flip before: rows may be missing or in reverse, or tabs mixed.": (
            agreement.only_otherwise <= agreement.only_as_read + 2
            and agreement.agreeing < 0.9 * agreement.compared - 2
        ),
        f"{counted(beyond, 'event')} lie beyond the last page of their material.": beyond,
        f"{counted(engine.resent, 'event')} repeat an id and count once; ids must be unique.": engine.resent,
        "Some times are in the future: check --date-order and the readers' clocks.": last > now + DAY,
        "Some times are before 2000: they may be elapsed times, or in another unit.": first < _YEAR_2000,
        f"{tally.rejected.total():,} rows are bad; --rejected FILE saves them.": tally.rejected,
        "There is no jump-back.": not found,
    }
    return Findings(facts, [*(text for text, holds in suspicions.items() if holds), *look_alikes(log)])


def look_alikes(log: Log) -> Iterator[str]:
    """Names are exact, as they are on the events topic. Those that a resave or a typist may have split."""
    for field in ("student", "material", "session"):
        names = log.frame.select(name=pl.col(field).unique().cast(pl.String).sort())
        plain = pl.col("name").str.normalize("NFKC").str.to_lowercase().str.strip_chars()
        plain = plain.str.replace(r"\.0*$", "").str.strip_chars_start("0")
        groups = names.group_by(plain.alias("plain"), maintain_order=True).agg("name")["name"]
        alike = groups.filter(groups.list.len() > 1)
        if len(alike):
            one, other, *_ = alike[0]
            more = f", and so do {len(alike) - 1:,} more pairs" if len(alike) > 1 else ""
            yield f"The {field}s {one!a} and {other!a} look alike but count as two{more}."


def _materials(events: pl.DataFrame) -> str:
    lengths = events.group_by("material").agg(pl.col("pages", "page", "to").max())
    last = lengths.select(pl.coalesce("pages", "page", "to").drop_nulls()).to_series().sort()
    if last.is_empty():
        return f"{lengths.height:,}"
    verb = "of" if lengths["pages"].null_count() == 0 else "read up to"
    return f"{lengths.height:,}, {verb} {last[0]}{f' to {last[-1]}' if last[-1] != last[0] else ''} pages"


def _agreement(events: pl.DataFrame) -> _Agreement:
    session = ("student", "material", "session")
    page, to, is_flip = pl.col("page").cast(pl.Int32), pl.col("to").cast(pl.Int32), pl.col("action") == "flip"
    shown, last_page = pl.when(is_flip).then(to).otherwise(page).shift(), page.shift()
    follows = pl.all_horizontal(
        *(pl.col(name) == pl.col(name).shift() for name in session),
        pl.col("time").diff() <= SESSION_GAP,
        pl.col("action").shift() != "close",
        pl.col("action") != "open",
    )
    # Were the column the page reached, a step would arrive at it, and a flip would not name the page before.
    as_read = pl.when(page.is_null() & ~is_flip.shift()).then(to != shown).otherwise(page == shown)
    otherwise = pl.when(to.is_null() | page.is_null()).then(~as_read).otherwise(to - page == page - last_page)
    counts = {
        "compared": (page == shown).is_not_null(),
        "agreeing": page == shown,
        "only_as_read": is_flip & as_read & ~otherwise,
        "only_otherwise": is_flip & otherwise & ~as_read,
    }
    in_sessions = (
        events.lazy()
        .select(*session, "action", "time", "page", "to")
        .filter(pl.col("action") != "seek")
        .sort([pl.col(name).to_physical() for name in session], maintain_order=True)
    )
    totals = in_sessions.select(**{name: (follows & test).sum() for name, test in counts.items()})
    return _Agreement(**totals.collect().row(0, named=True))
