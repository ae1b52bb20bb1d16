"""Logs in, events out.

source -> table (delimited, records, tables) -> drafts (formats) -> events (validation) -> one log (merging)
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.logs.cells import page_numbers
from jumpback.logs.copies import require_no_altered_copy
from jumpback.logs.formats import EMPTY, NotALog
from jumpback.logs.formats.bookroll import LECTURE_MATERIAL
from jumpback.logs.merging import merge
from jumpback.logs.options import ReadOptions
from jumpback.logs.sources import STANDARD_INPUT, Source, find_sources, open_tables
from jumpback.logs.tables import Table, frame_table
from jumpback.logs.tally import Tally
from jumpback.logs.validation import SCHEMA, valid_events

Progress = Callable[[str, int, int], None]
"""Hears what is being done, how much of it is done, and how much there is."""

_CHUNK_EVENTS = 16_384


def _quiet(task: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Log:
    """Events in order of time, held as columns. Iterate over it as often as you like."""

    frame: pl.DataFrame
    tally: Tally
    progress: Progress = _quiet

    def __len__(self) -> int:
        return self.frame.height

    def __iter__(self) -> Iterator[Event]:
        return chain.from_iterable(self._chunks())

    def _chunks(self) -> Iterator[Iterator[Event]]:
        for start in range(0, len(self), _CHUNK_EVENTS):
            self.progress("Events", start, len(self))
            yield _events(self.frame.slice(start, _CHUNK_EVENTS))
        self.progress("Events", len(self), len(self))


def read_events(
    paths: Sequence[str | Path],
    options: ReadOptions | None = None,
    tally: Tally | None = None,
    progress: Progress = _quiet,
) -> Log:
    """Read files, folders and `-` to their ends. Raises JumpbackError, before any event, if one is unfit."""
    options, tally = options or ReadOptions(), tally or Tally()
    logs: dict[str, pl.DataFrame] = {}
    page_counts: dict[str, int] = {}
    for source in find_sources(paths):
        with (
            _errors_in(source, tally),
            open_tables(source, options, partial(progress, f"Reading {source}")) as tables,
        ):
            for table in tables:
                if table.format == LECTURE_MATERIAL.name:
                    page_counts |= _page_counts(table)
                else:
                    name = f"{source} [{table.sheet}]" if len(tables) > 1 else str(source)
                    logs[name] = _whole(table, name, options, tally)
    if not logs and EMPTY not in tally.passed_over.values():
        raise JumpbackError(". ".join([f"{', '.join(map(str, paths))}: no log there", *tally.passings()]))
    require_no_altered_copy(logs)
    rows = sum(log.height for log in logs.values())
    frame = merge(list(logs.values()))
    tally.shared += rows - frame.height
    if page_counts:
        known = (
            pl.col("material")
            .cast(pl.String)
            .replace_strict(page_counts, default=None, return_dtype=pl.UInt16)
        )
        frame = frame.with_columns(pages=pl.coalesce("pages", known))
    return Log(frame, tally, progress)


def read_frame(frame: pl.LazyFrame, options: ReadOptions, tally: Tally) -> Log:
    """Read a data frame as if it were a file; a row's line is its number, from 1."""
    return Log(merge([_whole(frame_table(frame, options), "the table", options, tally)]), tally)


def follow_events(options: ReadOptions, tally: Tally) -> Iterator[Event]:
    """Yield the events of standard input as they arrive, and in that order."""
    source = Source(STANDARD_INPUT, named=True)
    with _errors_in(source, tally), open_tables(source, options, partial(_quiet, ""), live=True) as tables:
        for table in tables:
            tally.formats[str(source)] = table.format
            for frame in valid_events(table, str(source), options, tally, live=True):
                yield from _events(frame)


@contextmanager
def _errors_in(source: Source, tally: Tally) -> Iterator[None]:
    try:
        yield
    except JumpbackError as error:
        if isinstance(error, NotALog) and (str(error) == EMPTY or not (source.named or error.close)):
            tally.passed_over[str(source)] = str(error)
        else:
            raise JumpbackError(f"{source}: {error}") from None


def _whole(table: Table, name: str, options: ReadOptions, tally: Tally) -> pl.DataFrame:
    tally.formats[name] = table.format
    return pl.concat([SCHEMA.to_frame(), *valid_events(table, name, options, tally)])


def _page_counts(table: Table) -> dict[str, int]:
    return {
        material: pages
        for rows in table.drafts
        for material, pages in zip(rows["material"], page_numbers(rows["pages"]), strict=True)
        if material and pages
    }


def _events(frame: pl.DataFrame) -> Iterator[Event]:
    columns = (
        repeat(None) if column.null_count() == frame.height > 0 else column.to_list() for column in frame
    )
    return map(Event, *columns)
