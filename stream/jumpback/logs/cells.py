"""Values as tables hold them: everything is text, and there are many ways to write nothing."""

import re
from collections.abc import Callable
from functools import lru_cache
from unicodedata import normalize

import polars as pl

from jumpback.core.events import MAX_PAGE

NOTHING = ("", "-", "NULL", "null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "<NA>", r"\N")
ROUNDED = "was rounded by a spreadsheet; export it again with the column as text"

# Not `1.000` or `1,000`, which are a thousand in one country and one in the next.
_NUMBER = re.compile(r"\s*\+?(?!\d+[.,]\d{3}\s*$)(\d{1,18}([.,]\d{1,18})?([eE]\+?0?\d)?)\s*")


def each_value(column: pl.Series, convert: Callable[[str], object], dtype: pl.DataType) -> pl.Series:
    """Convert a column of few distinct values, with one call for each."""
    values = column.drop_nulls().unique()
    converted = pl.Series([convert(value) for value in values], dtype=dtype)
    return column.replace_strict(values, converted, default=None, return_dtype=dtype)


def whole_number(text: str) -> int | None:
    match = _NUMBER.fullmatch(text)
    number = float(match[1].replace(",", ".")) if match else None
    return int(number) if number is not None and number.is_integer() and number < 2**53 else None


@lru_cache(maxsize=4096)
def word(text: str) -> str:
    """A name from a fixed list, less what typing varies: case, width, spaces and punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def page_numbers(column: pl.Series) -> pl.Series:
    """Null where the text is no page."""
    numbers = column.cast(pl.UInt16, strict=False)
    if numbers.null_count() > column.null_count():
        numbers = each_value(column, whole_number, pl.Int64())
    return pl.select(pl.when(numbers.is_between(1, MAX_PAGE)).then(numbers).cast(pl.UInt16)).to_series()


def as_text(column: pl.Series) -> pl.Series:
    """A typed column as a CSV file would hold it. One gap makes pandas store whole numbers as floats."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0+$", "")
    return column.cast(pl.String)


def trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    """Without the padding around cells, and without the rows that are then empty."""
    text = pl.col(pl.String).str.strip_chars()
    rows = rows.with_columns(text).with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))
    return rows.filter(pl.any_horizontal(pl.col(pl.String).is_not_null()))
