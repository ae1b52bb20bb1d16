"""Jumpback's own events, and any other table whose columns the user has mapped to their fields."""

from functools import partial

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.logs.cells import each_value, word
from jumpback.logs.formats.layout import Layout
from jumpback.logs.options import ACTIONS, FIELDS, ReadOptions


def layout(options: ReadOptions) -> Layout:
    spellings = {field: [options.columns.get(field, field)] for field in FIELDS}
    if options.columns:
        # With `--column to=page`, the column called page is no longer the field `page`. And another
        # table's ID is as likely a student's as an event's, which would make all their events one.
        for field in {"id", *map(word, options.columns.values())} - options.columns.keys():
            spellings.pop(field, None)
    required = {"student", "material", "time", *options.columns}
    if not (options.columns or options.page_is):
        required.add("action")
    name = "mapped" if options.columns else "jumpback"
    return Layout(name, spellings, frozenset(required), partial(_convert, options=options))


def _convert(rows: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    if "to" not in rows and "page" in rows and options.columns and not options.page_is:
        raise JumpbackError("say whether a flip's page is the one it left or reached: --page-is left|reached")
    if "action" not in rows:
        return rows.with_columns(action=pl.lit("flip")) if options.columns or options.page_is else rows
    words = {word(text) or text: action for text, action in options.actions.items()}
    meanings = {action: action for action in ACTIONS} | words
    action = each_value(rows["action"], lambda text: meanings.get(word(text) or text, text), pl.String())
    rows = rows.with_columns(action=action)
    if words:  # the user has said which words matter
        rows = rows.with_columns(skip=pl.when(~pl.col("action").is_in(ACTIONS)).then("action"))
    return rows
