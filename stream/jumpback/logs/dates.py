"""The date in a time, which people write in any order. A file's dates must show which; nothing is guessed."""

import re
from datetime import date

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.logs.options import DATE_ORDERS

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SHORT_FIRST = r"^\D*(\d{1,2} ?[-/.] ?\d{1,2} ?[-/.] ?\d{2,4})"
_EPOCH = date(1970, 1, 1)
_FIX = "say which is meant with --date-order"


def day_number(text: str, order: str) -> int | None:
    """Days since 1970. `order` matters only for three numbers of which the first is no full year."""
    numbers = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    months = [word[:3] for word in re.findall(r"[a-z]+", text.lower()) if word[:3] in _MONTHS]
    if months and len(numbers) == 2:
        numbers.insert(1, str(_MONTHS.index(months[0]) + 1))
        order = "dmy"
    if len(numbers) != 3:
        return None
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    if len(parts["y"]) not in (2, 4) or max(len(parts["m"]), len(parts["d"])) > 2:
        return None
    try:
        year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
        return (date(year, int(parts["m"]), int(parts["d"])) - _EPOCH).days
    except ValueError:
        return None


class DateOrder:
    """Narrows down the order of day, month and year from the dates of one file."""

    def __init__(self, given: str | None) -> None:
        self._given = given
        self._possible = [given] if given else list(DATE_ORDERS)
        self._doubtful: dict[str, int] = {}  # dates that the possible orders read differently, and where

    @property
    def order(self) -> str:
        return self._possible[0]

    def observe(self, draft: pl.DataFrame) -> bool:
        """Learn from some rows. Returns whether all rows so far can now be read."""
        if self._given:
            return True
        dated = draft.filter(pl.col("time").str.contains(_SHORT_FIRST))
        dates = dated.select(pl.col("time").str.extract(_SHORT_FIRST), "line").unique("time", keep="first")
        for text, line in dates.sort("line").rows():
            orders = ("dmy",) if "." in text else DATE_ORDERS  # nobody writes the month first with dots
            if not (fitting := [order for order in orders if day_number(text, order) is not None]):
                continue
            self._possible = [order for order in self._possible if order in fitting]
            if not self._possible:
                raise JumpbackError(
                    f"line {line}: the date {text!r} is in another order than those above it; {_FIX}"
                )
            self._doubtful.setdefault(text, line)
        self._doubtful = {
            text: line
            for text, line in self._doubtful.items()
            if len({day_number(text, order) for order in self._possible}) > 1
        }
        return not self._doubtful

    def doubt(self) -> JumpbackError:
        text, line = next(iter(self._doubtful.items()))
        return JumpbackError(f"line {line}: the date {text!r} may be {' or '.join(self._possible)}; {_FIX}")
