"""Damage that makes a whole log unfit: reading on would give wrong jump-backs, not just fewer."""

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.core.times import MINUTE, SECOND
from jumpback.logs.tally import describe
from jumpback.logs.times import lack_seconds


def require_intact_names(rows: pl.DataFrame) -> None:
    """A damaged name would merge different students or materials, and nothing could part them again."""
    damages = {
        "\ufffd": "is not in the expected encoding; name the file's with --encoding",
        r"^\d([.,]\d{1,9})?E\+\d\d$": "was rounded by a spreadsheet; export it again with the column as text",
    }
    for name in ("student", "material", "session"):
        names = rows[name].unique()
        for pattern, cause in damages.items():
            if names.str.contains(pattern).any():
                line, value = rows.filter(pl.col(name).str.contains(pattern)).select("line", name).row(0)
                raise JumpbackError(f"line {line}: the {name} {value[:60]!r} {cause}")


def require_no_altered_copy(logs: dict[str, pl.DataFrame]) -> None:
    """A copy that a spreadsheet has altered would not be recognised, and its events would count twice."""
    if len(logs) < 2:
        return
    time = pl.col("time")
    _require_no_copy(logs, time, time - time % SECOND, "their fractions of a second")
    for field in ("student", "material"):
        names = pl.concat(log[field].unique() for log in logs.values()).unique().cast(pl.String)
        padded = names.filter(names.str.contains(r"^0+\d+$"))
        bare = padded.str.replace(r"^0+(\d)", "$1")
        if bare.is_in(names.implode()).any():
            altered = pl.col(field).cast(pl.String).replace(padded, bare).cast(pl.Categorical)
            _require_no_copy(logs, pl.col(field), altered, f"the zeros that begin a {field}'s name")


def _require_no_copy(logs: dict[str, pl.DataFrame], original: pl.Expr, altered: pl.Expr, lost: str) -> None:
    identity = ["student", "material", "action", "page", "to", "time"]
    intact = [name for name, log in logs.items() if log.select((original != altered).any()).item()]
    samples = [
        log.gather_every(1 + log.height // 1000).select(*identity, copy=pl.lit(name))
        for name, log in logs.items()
        if name not in intact
    ]
    for name in intact if samples else ():
        as_copied = logs[name].lazy().filter(original != altered).with_columns(altered).select(identity)
        copies = as_copied.join(pl.concat(samples).lazy(), identity, nulls_equal=True).collect()["copy"]
        if len(copies) >= 3:
            raise JumpbackError(
                f"{copies[0]} repeats events of {name} without {lost}; leave it out, or export it again"
            )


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
