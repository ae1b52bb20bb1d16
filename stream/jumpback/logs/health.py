"""Damage that makes a whole log unfit: reading on would give wrong jump-backs, not just fewer."""

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.core.times import MINUTE, SECOND
from jumpback.logs.cells import ROUNDED
from jumpback.logs.tally import describe
from jumpback.logs.times import lack_seconds


def require_intact_names(rows: pl.DataFrame) -> None:
    """A damaged name would merge different students or materials, and nothing could part them again."""
    damages = {
        "\ufffd": "is not in the expected encoding; name the file's with --encoding",
        r"^\d([.,]\d{1,9})?E\+\d\d$": ROUNDED,
    }
    for name in ("student", "material", "session"):
        names = rows[name].unique()
        for pattern, cause in damages.items():
            if names.str.contains(pattern).any():
                line, value = rows.filter(pl.col(name).str.contains(pattern)).select("line", name).row(0)
                raise JumpbackError(f"line {line}: the {name} {value[:60]!r} {cause}")


def require_exact_days(times: pl.Series) -> None:
    """Date cells made from five decimals of a day tick every 864 ms, which turns a 2 s read into 1.7 s."""
    steps = times.head(1000).diff().drop_nulls()
    if steps.n_unique() >= 10 and (steps % 864 == 0).all() and (steps % SECOND != 0).any():
        raise JumpbackError("its times were rounded to five decimals of a day; export it again")


class Health:
    """Running counts over one log's rows."""

    def __init__(self) -> None:
        self.rows = self.events = self.rejected = 0
        self.timed = self.without_seconds = self.off_the_minute = self.minutes = 0
        self.first_fault = ""

    def note(self, rows: pl.DataFrame, times: pl.Series, rejected: pl.DataFrame) -> None:
        self.events += rows.height - rejected.height
        self.rejected += rejected.height
        self.timed += times.count()
        self.without_seconds += lack_seconds(rows["time"], times)
        self.off_the_minute += int((times % MINUTE != 0).sum())
        if not self.off_the_minute:
            self.minutes += times.drop_nulls().n_unique()
        if rejected.height and not self.first_fault:
            self.first_fault = describe(rejected.row(0, named=True))

    def require_seconds(self) -> None:
        # Some programs leave out `:00`, so one time in 60 may lack its seconds by right.
        most = min(self.timed / 2, 5 + self.timed / 20)
        if self.without_seconds > most or (self.minutes >= 10 and not self.off_the_minute):
            raise JumpbackError(
                "its times have lost their seconds, so a read cannot be told from a glance; export it again "
                "(a spreadsheet keeps them in the cell format yyyy-mm-dd hh:mm:ss)"
            )

    def require_mostly_good(self) -> None:
        # Where nearly all rows are skipped, as in a whole site's log, a few broken ones mean nothing.
        if self.rejected > max(self.events, self.rows / 10):
            raise JumpbackError(
                f"{self.rejected:,} of {self.rows:,} rows are bad, such as {self.first_fault}"
            )
