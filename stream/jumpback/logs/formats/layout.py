"""What a format is: a way to turn a table's rows, or JSON records, into drafts of events.

A draft is a frame of text with some of the event's fields and a `line`. Where a row is no event, `skip`
says what it is instead; where it could not be read, `fault` says why.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.logs.cells import word

Record = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """A format whose rows are flat, whether they come as CSV, a sheet, Parquet or JSON."""

    name: str
    spellings: Mapping[str, Sequence[str]]  # the names that each column goes by, the likeliest first
    required: frozenset[str]
    convert: Callable[[pl.DataFrame], pl.DataFrame]

    def candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Where each column may be, whatever the case and punctuation of its name. Exact matches go first."""
        names, found = [word(name) for name in header], {}
        for column, spellings in self.spellings.items():
            for spelling in spellings:
                if places := [place for place, name in enumerate(names) if name == word(spelling)]:
                    found[column] = sorted(places, key=lambda place: header[place] != spelling)
                    break
        return found

    def missing(self, header: Sequence[str]) -> set[str]:
        return set(self.required - self.candidates(header).keys())

    def places(self, header: Sequence[str]) -> dict[str, int]:
        """Where each column is. Raises JumpbackError if two have the same claim."""
        candidates = self.candidates(header)
        for column, (first, *others) in candidates.items():
            exact = header[first] in self.spellings[column]
            if others and (not exact or header[first] == header[others[0]]):
                raise JumpbackError(f"two columns are called {header[first]!r}; remove or rename one")
        return {column: places[0] for column, places in candidates.items()}


@dataclass(frozen=True)
class Vocabulary:
    """A format of nested JSON records."""

    name: str
    recognises: Callable[[Record], bool]
    convert: Callable[[Record], Record]


def dig(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None where the record has another shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def page_from_zero(index: Any) -> Any:
    """Anything but a number is passed on, to be rejected with its value."""
    number = int(index) if isinstance(index, str) and re.fullmatch(r"[0-9]{1,9}", index) else index
    return number + 1 if type(number) in (int, float) else index
