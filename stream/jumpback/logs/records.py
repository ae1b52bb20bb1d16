"""JSON Lines and JSON documents. Records are nested, in a vocabulary, or flat like the rows of a table."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from types import NoneType
from typing import Any

import msgspec
import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.logs.formats import EMPTY, HEADER_WITHIN, NotALog, find_header, find_vocabulary
from jumpback.logs.formats.layout import Layout, Record, Vocabulary
from jumpback.logs.options import FIELDS, ReadOptions
from jumpback.logs.tables import Table

_ENVELOPES = ("statements", "data", "events", "results")  # xAPI's, Caliper's, and the obvious
_BATCH_RECORDS = 20_000
_SNIFFED = 20_000  # characters
_WRONG = "(wrong type)"
# Before the record, on each line of an Open edX tracking log that a logger wrote.
_LOGGER = r"\S+ \S+ INFO \d+ \[tracking\] [^{\n]* - "
# One of the first lines begins as JSON does, so that a broken start is reported as broken JSON.
_START = re.compile(rf"""(?m)\s*+(.*\n){{0,5}}[ \t]*({_LOGGER})?(\{{[ \t]*(["'}}]|$)|\[[ \t]*([{{\]]|$))""")
# An array, or an object whose first line ends with more to come.
_DOCUMENT = re.compile(r'\s*(\[|\{(.*[{\[])?[ \t]*\n|\{.*,[ \t]*\n\s*")')
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")

_decode = msgspec.json.Decoder().decode

Batch = tuple[list[int], list[Record], list[tuple[int, str]]]
"""Each record's line, the records, and the lines that held none, with why."""


def is_json(start: str) -> bool:
    return bool(_START.match(start[:_SNIFFED]))


def json_table(blocks: Iterator[str], options: ReadOptions) -> Table:
    """Read JSON Lines as they come, and a document whole. Each block is whole lines."""
    first = next(blocks)
    cut, blocks = _document if _DOCUMENT.match(first) else _lines, chain([first], blocks)
    if re.search(f"(?m)^{_LOGGER}", first[:_SNIFFED]):
        blocks = (re.sub(f"(?m)^{_LOGGER}", "", block) for block in blocks)
    batches = map(_parse, cut(blocks))
    batch = next(batches, ([], [], []))
    sample = batch[1][:HEADER_WITHIN]
    if not sample:
        raise NotALog("line {}: {}".format(*batch[2][0]), True) if batch[2] else NotALog(EMPTY)
    if vocabulary := find_vocabulary(sample, options):
        return Table(
            vocabulary.name, (_nested(each, vocabulary) for each in chain([batch], batches)), is_json=True
        )
    _, layout = find_header([list(set().union(*sample))], options, "field")
    return Table(layout.name, (_flat(each, layout) for each in chain([batch], batches)), is_json=True)


def _lines(blocks: Iterable[str]) -> Iterator[Iterable[tuple[int, str]]]:
    line = 1
    for block in blocks:
        lines = block.split("\n")[:-1]
        yield enumerate(lines, line)
        line += len(lines)


def _document(blocks: Iterable[str]) -> Iterator[Iterable[tuple[int, str]]]:
    records = _cut_records("".join(blocks))
    while batch := list(islice(records, _BATCH_RECORDS)):
        yield batch


def _cut_records(text: str) -> Iterator[tuple[int, str]]:
    """The items of an array, or objects one after another, each with the line on which it starts."""
    find_end, line, start, end, depth = json.JSONDecoder().raw_decode, 1, 0, 0, 0
    while gap := _BETWEEN_RECORDS.match(text, end):
        depth += gap[0].count("[") - gap[0].count("]")
        if gap.end() == len(text):
            break
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            _, end = find_end(text, start)
        except json.JSONDecodeError as error:
            raise JumpbackError(f"line {error.lineno}: not JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise JumpbackError(
                f"line {line}: the JSON is nested too deeply, or a number is too long"
            ) from None
        yield line, text[start:end]
    if depth > 0:
        raise JumpbackError(f"line {line}: the JSON is cut short: its array does not end after this record")


def _parse(texts: Iterable[tuple[int, str]]) -> Batch:
    lines: list[int] = []
    records: list[Record] = []
    faults = []
    for line, text in texts:
        try:
            value = _decode(text)
        except (msgspec.MsgspecError, RecursionError):
            if text.strip():
                faults.append((line, "not JSON"))
            continue
        for record in (value,) if type(value) is dict and "action" in value else _unwrap(value):
            if type(record) is dict:
                lines.append(line)
                records.append(record)
            else:
                faults.append((line, "not a JSON object"))
    return lines, records, faults


def _unwrap(value: Any) -> Sequence[Any]:
    if isinstance(value, dict):
        value = next((value[key] for key in _ENVELOPES if isinstance(value.get(key), list)), value)
    return value if isinstance(value, list) else [value]


def _nested(batch: Batch, vocabulary: Vocabulary) -> pl.DataFrame:
    lines, records, faults = batch
    rows = [vocabulary.convert(record) for record in records]
    values = {name: [row.get(name) for row in rows] for name in (*FIELDS, "skip", "fault")}
    return _frame(lines, values, faults)


def _flat(batch: Batch, layout: Layout) -> pl.DataFrame:
    lines, records, faults = batch
    keys = list(set().union(*records))
    values: dict[str, list[Any]] = {column: [None] * len(records) for column in layout.required}
    for column, places in layout.candidates(keys).items():
        best, *others = (keys[place] for place in places)
        found = [record.get(best) for record in records]
        for key in others:
            found = [
                row.get(key) if value is None else value for value, row in zip(found, records, strict=True)
            ]
        values[column] = found
    return layout.convert(_frame(lines, values, faults))


def _frame(lines: list[int], values: dict[str, list[Any]], faults: list[tuple[int, str]]) -> pl.DataFrame:
    """JSON's values as text. One of the wrong type is a fault, as it is on the events topic."""
    causes = values.pop("fault", None) or [None] * len(lines)
    columns = [pl.Series("line", lines, pl.UInt32)]
    for name, column in values.items():
        if not set(map(type, column)) <= {str, NoneType}:
            column = [
                value if value is None or type(value) is str else _text(value, name) for value in column
            ]
            if _WRONG in column:
                cause = f"{name}: a value of the wrong type"
                causes = [cause if new is _WRONG else old for new, old in zip(column, causes, strict=True)]
        columns.append(pl.Series(name, column, pl.String))
    rows = pl.DataFrame([*columns, pl.Series("fault", causes, pl.String)])
    unread = pl.DataFrame(faults, {"line": pl.UInt32, "fault": pl.String}, orient="row")
    return pl.concat([rows, unread], how="diagonal").sort("line", maintain_order=True) if faults else rows


def _text(value: Any, name: str) -> str:
    if type(value) is int or (type(value) is float and name == "time"):
        return str(value)
    return str(int(value)) if type(value) is float and value.is_integer() and abs(value) < 2**53 else _WRONG
