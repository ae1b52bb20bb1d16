"""BookRoll, in each release's columns. Its page is the one before the operation, counted from 1."""

import re

import polars as pl

from jumpback.core.events import MAX_PAGE
from jumpback.logs.cells import each_value, page_numbers, whole_number
from jumpback.logs.formats.layout import Layout

_OPERATIONS = {
    "open": "OPEN",
    "close": "CLOSE",
    "flip": r"NEXT|PREV|\w+_JUMP",
    "mark": r"(ADD|CHANGE|DELETE)_\w*(MARKER|MEMO|BOOKMARK)|\w*(HANDWRIT|HW_)\w*|GETIT|NOTGETIT",
}


def _operation(name: str) -> str | None:
    return None if name == "NULL" else "_".join(name.upper().split())


def _action(operation: str) -> str | None:
    return next((action for action, names in _OPERATIONS.items() if re.fullmatch(names, operation)), None)


def _jump_target(description: str) -> int | None:
    """The 2018 release counts it from 0. Anything else there may be the student's own words."""
    index = whole_number(description)
    return index + 1 if index is not None and index < MAX_PAGE else None


def _convert(rows: pl.DataFrame) -> pl.DataFrame:
    operation = each_value(rows["operation"], _operation, pl.String())
    action, page, target = each_value(operation, _action, pl.String()), page_numbers(rows["page"]), None
    if "description" in rows:
        jumps = pl.when(operation.is_in(["PAGE_JUMP", "SEARCH_JUMP"])).then("description")
        target = each_value(rows.select(jumps).to_series(), _jump_target, pl.UInt16())
    return (
        rows.drop("operation", "description", strict=False)
        .with_columns(pl.when(pl.col(name) != "NULL").then(name) for name in ("student", "material"))
        .with_columns(
            action=action,
            skip=pl.when(action.is_null()).then(operation),
            to=pl.when(operation == "NEXT")
            .then(page + 1)
            .when(operation == "PREV")
            .then((page - 1).clip(1))
            .otherwise(target)
            .cast(pl.String),
        )
    )


EVENT_STREAM = Layout(
    "bookroll",
    {
        "student": ("userid", "ssokid", "actor_account_name"),
        "material": ("contentsid",),
        "operation": ("operationname",),
        "page": ("pageno",),
        "time": ("eventtime", "operationdate", "timestamp"),
        "session": ("devicecode",),
        "description": ("description",),
    },
    frozenset({"student", "material", "operation", "page", "time"}),
    _convert,
)

LECTURE_MATERIAL = Layout(
    "page counts",
    {"lecture": ("lecture",), "material": ("contentsid",), "pages": ("pages",)},
    frozenset({"lecture", "material", "pages"}),
    lambda rows: rows,
)
