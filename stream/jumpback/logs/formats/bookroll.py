"""BookRoll, in each release's columns. Its page is the one before the operation, counted from 1."""

import re

import polars as pl

from jumpback.core.events import MAX_PAGE
from jumpback.logs.cells import each_value, page_numbers, whole_number, word
from jumpback.logs.formats.layout import Layout

_OPERATIONS = {
    "open": "open",
    "close": "close",
    "flip": "next|prev|.+jump",
    "mark": "(add|change|delete).*(marker|memo|bookmark)|.*(handwrit|hwmemo).*|getit|notgetit",
}


def _action(operation: str) -> str | None:
    return next((action for action, names in _OPERATIONS.items() if re.fullmatch(names, operation)), None)


def _jump_target(description: str) -> int | None:
    """Counted from 0. Anything but a number may be the student's own words."""
    index = whole_number(description)
    return index + 1 if index is not None and index < MAX_PAGE else None


def _convert(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(
        pl.when(pl.col(name) != "NULL").then(name) for name in ("student", "material", "operation")
    )
    operation, page = each_value(rows["operation"], word, pl.String()), page_numbers(rows["page"])
    action, target = each_value(operation, _action, pl.String()), None
    if "description" in rows:
        jumps = pl.when(operation.is_in(["pagejump", "searchjump"])).then("description")
        target = each_value(rows.select(jumps).to_series(), _jump_target, pl.UInt16())
    to = pl.when(operation == "next").then(page + 1).when(operation == "prev").then((page - 1).clip(1))
    return rows.with_columns(
        action=action,
        to=to.otherwise(target).cast(pl.String),
        skip=pl.when(action.is_null()).then("operation"),
    ).drop("operation", "description", strict=False)


_COLUMNS = {
    "student": ("userid", "ssokid", "actor_account_name"),
    "material": ("contentsid",),  # or `contents_id`: punctuation and case never matter
    "operation": ("operationname",),
    "page": ("pageno",),
    "time": ("eventtime", "operationdate", "timestamp"),
    "session": ("devicecode",),
}
_REQUIRED = frozenset(_COLUMNS) - {"session"}

# Only in the 2018 release is it known how `description` counts. Without it, the next row shows a jump's end.
_COLUMNS_2018 = _COLUMNS | {"student": ("userid",), "time": ("eventtime",), "description": ("description",)}
RELEASES = (
    Layout("bookroll", _COLUMNS_2018, _REQUIRED | {"description"}, _convert),
    Layout("bookroll", _COLUMNS, _REQUIRED, _convert),
)

LECTURE_MATERIAL = Layout(
    "page counts",
    {"lecture": ("lecture",), "material": ("contentsid",), "pages": ("pages",)},
    frozenset({"lecture", "material", "pages"}),
    lambda rows: rows,
)
