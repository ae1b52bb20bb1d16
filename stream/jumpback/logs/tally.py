"""What became of every row."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from jumpback.logs.options import FIELDS

_KINDS_SKIPPED = 1000  # beyond this a column holds free text, not names of operations


@dataclass
class Tally:
    """Rows = events + skipped + rejected + shared. `on_rejected` gets bad rows as they are found."""

    on_rejected: Callable[[pl.DataFrame], None] = lambda rows: None
    formats: dict[str, str] = field(default_factory=dict)  # of each log
    passed_over: dict[str, str] = field(default_factory=dict)  # files that hold no log, and why
    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # sound rows that are no events, by what they are
    rejected: Counter[str] = field(default_factory=Counter)  # by cause
    shared: int = 0  # already read from an overlapping file

    @property
    def events(self) -> int:
        return self.rows - self.skipped.total() - self.rejected.total() - self.shared

    def count(self, rows: int, skipped: pl.Series) -> None:
        self.rows += rows
        for kind, count in skipped.str.head(60).value_counts().sort("skip").rows():
            known = kind in self.skipped or len(self.skipped) < _KINDS_SKIPPED
            self.skipped[kind if known else "others"] += count

    def reject(self, file: str, rows: pl.DataFrame) -> None:
        """Only the event's fields go on: a row's other cells may hold a student's own words."""
        if rows.height:
            self.rejected.update(dict(rows["fault"].value_counts().sort("fault").rows()))
            self.on_rejected(rows.select(pl.lit(file).alias("file"), "line", "fault", *FIELDS))

    def passings(self) -> list[str]:
        files = defaultdict(list)
        for file, cause in self.passed_over.items():
            files[cause].append(file)
        return [f"Passed over {_some(names, 'files')}: {cause}" for cause, names in files.items()]

    def summary(self) -> list[str]:
        lines = self.passings()
        rows, logs = counted(self.rows, "row"), counted(len(self.formats), "log")
        lines.append(f"Read {rows} from {logs}: {counted(self.events, 'event')}.")
        if self.shared:
            lines.append(f"  {self.shared:,} were in more than one file, and count once")
        if self.skipped:
            lines.append(f"  {self.skipped.total():,} skipped: {commonest(self.skipped)}")
        lines += [f"  {count:,} rejected: {cause}" for cause, count in self.rejected.most_common()]
        return lines


def describe(rejected: dict[str, Any]) -> str:
    """One rejected row: its line, the cause, and the value at fault."""
    value = rejected.get(rejected["fault"].partition(":")[0])
    return f"line {rejected['line']}: {rejected['fault']}" + (f": {value[:60]!r}" if value else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def commonest(kinds: Counter[str], most: int = 8) -> str:
    shown = [
        f"{kind if kind.isprintable() else repr(kind)} ({count:,})" for kind, count in kinds.most_common()
    ]
    return _some(shown, "kinds", most)


def _some(items: list[str], plural: str, most: int = 8) -> str:
    return ", ".join(items[:most]) + (
        f" and {len(items) - most:,} other {plural}" if len(items) > most else ""
    )
