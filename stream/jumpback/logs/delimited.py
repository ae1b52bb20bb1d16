"""CSV and its kin, a block of lines at a time, so that memory stays small and a pipe is read as it fills."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.logs.formats import EMPTY, HEADER_WITHIN, NotALog, find_header
from jumpback.logs.options import ReadOptions
from jumpback.logs.tables import Table, drafts_of_cells

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 20_000
_MISCUT = "its cells do not match the header; is a quote or a separator out of place?"


def delimited_table(blocks: Iterator[str], options: ReadOptions) -> Table:
    """Find the header, under any title, and with it the separator. Each block is whole lines."""
    text, refusal = "", NotALog(EMPTY)
    for block in blocks:
        text += block
        *lines, _ = text.split("\n", HEADER_WITHIN)
        ways = [(number, separator) for number in range(len(lines)) for separator in _SEPARATORS]
        headers = [_cells(lines[number][:_LONGEST_HEADER], separator) for number, separator in ways]
        try:
            found, layout = find_header(headers, options)
        except NotALog as error:
            refusal = error
            if len(lines) == HEADER_WITHIN:
                break
            continue
        (number, separator), header = ways[found], headers[found]
        rest = chain([text.split("\n", number + 1)[-1]], blocks)
        batches = _batches(rest, number + 2, separator, len(header), layout.places(header))
        return Table(layout.name, drafts_of_cells(batches, layout, header))
    raise NotALog("not text in the expected encoding; name it with --encoding") if "\0" in text else refusal


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _batches(
    blocks: Iterator[str], line: int, separator: str, width: int, places: dict[str, int]
) -> Iterator[pl.DataFrame]:
    places = places | {"fault": width}  # the cell after the last is empty in a sound row
    for block in blocks:
        if _has_plain_rows(block, separator):
            rows = _cut_plain_rows(block, separator, places).with_row_index("line", line)
            line += rows.height
        else:
            rows, line = _cut_any_rows(block, blocks, line, separator, places)
        yield rows.with_columns(fault=pl.when(pl.col("fault").str.strip_chars() != "").then(pl.lit(_MISCUT)))


def _has_plain_rows(block: str, separator: str) -> bool:
    """Whether each line is one row, with quotes only around whole cells. Polars needs that to count lines."""
    if '"' not in block:
        return True
    cell = rf'("([^"\n]|"")*"|[^"\n{separator}]*)'
    return bool(pl.Series([block]).str.contains(rf"\A({cell}[{separator}\n])*\z").item())


def _cut_plain_rows(block: str, separator: str, places: dict[str, int]) -> pl.DataFrame:
    rows = pl.scan_csv(
        block.encode(),
        has_header=False,
        separator=separator,
        schema={str(place): pl.String for place in range(max(places.values()) + 1)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    return rows.select(**{column: pl.col(str(place)) for column, place in places.items()}).collect()


def _cut_any_rows(
    block: str, blocks: Iterator[str], line: int, separator: str, places: dict[str, int]
) -> tuple[pl.DataFrame, int]:
    """The slow way, for cells with line breaks or stray quotes. Also returns the number of the next line."""
    waiting = deque(block.split("\n")[:-1])

    def lines() -> Iterator[str]:
        for more in chain([""], blocks):  # a row may run on into the next block
            waiting.extend(more.split("\n")[:-1])
            while waiting:
                yield waiting.popleft().rstrip(" ") + "\n"

    reader, rows = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True), []
    while waiting:
        start = line + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            if line + reader.line_num > start + 1:  # where rows begin is now unknown
                raise JumpbackError(f"line {start}: a quoted cell does not end properly ({error})") from None
            rows.append([start, *(_MISCUT if column == "fault" else None for column in places)])
        else:
            rows.append([start, *(cells[place] if place < len(cells) else None for place in places.values())])
    schema = {"line": pl.UInt32(), **dict.fromkeys(places, pl.String())}
    return pl.DataFrame(rows, schema, orient="row"), line + reader.line_num
