"""What a person sees on stderr while logs are read: progress, bad rows, and a summary."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from typing import IO

import click
import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.logs.checking import look_alikes
from jumpback.logs.options import FIELDS, ReadOptions
from jumpback.logs.reading import follow_events, read_events
from jumpback.logs.tally import Tally, describe
from jumpback.logs.writing import write_cells

_ROWS_SHOWN = 10


class ProgressLine:
    """One line that rewrites itself on a terminal; in a file, a line every ten seconds."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._interval = 0.2 if self._terminal else 10
        self._due = monotonic() + self._interval
        self._drawn = False

    def __call__(self, task: str, done: int, total: int) -> None:
        if done >= total:
            self.clear()
        elif monotonic() >= self._due:
            self.clear()
            click.echo(f"{task[-70:]}: {done / total:.0%}", err=True, nl=not self._terminal)
            self._due, self._drawn = monotonic() + self._interval, self._terminal

    def clear(self) -> None:
        if self._drawn:
            click.echo("\r\x1b[K", err=True, nl=False)
        self._drawn = False

    def say(self, *lines: str) -> None:
        self.clear()
        click.echo("\n".join(lines), err=True)


class BadRows:
    """Shows the first few, and saves all if there is a file for them."""

    def __init__(self, progress: ProgressLine, file: IO[bytes] | None) -> None:
        self._progress, self._file, self._count = progress, file, 0
        if file:
            file.write(",".join(("file", "line", "fault", *FIELDS)).encode() + b"\n")

    def __call__(self, rows: pl.DataFrame) -> None:
        for row in rows.head(max(0, _ROWS_SHOWN - self._count)).iter_rows(named=True):
            self._progress.say(f"{row['file']}: {describe(row)}")
        if self._file:
            write_cells(rows, self._file, header=False)
            self._file.flush()
        elif self._count <= _ROWS_SHOWN < self._count + rows.height:
            self._progress.say("More rows are bad; --rejected FILE saves them all.")
        self._count += rows.height


@contextmanager
def reading_aloud(
    logs: Sequence[str], options: ReadOptions, rejected: Path | None, follow: bool, output: Path | None
) -> Iterator[Iterable[Event]]:
    progress = ProgressLine()
    with ExitStack() as stack:
        stack.callback(progress.clear)
        try:
            file = stack.enter_context(rejected.open("wb")) if rejected else None
        except OSError as error:
            raise JumpbackError(f"cannot write {rejected}: {error.strerror}") from None
        tally = Tally(BadRows(progress, file))
        if follow:
            yield follow_events(options, tally)
            progress.say(*tally.summary())
        else:
            log = read_events(logs, options, tally, progress)
            if output and Path(output).resolve() in {Path(name).resolve() for name in tally.formats}:
                raise click.UsageError(f"{output} is one of the logs, and would be overwritten")
            progress.say(*tally.summary(), *look_alikes(log))
            yield log
