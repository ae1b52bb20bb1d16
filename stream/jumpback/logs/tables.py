"""Logs whose cells come ready cut: sheets, Parquet and data frames. CSV ends up here, too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from jumpback.core.errors import JumpbackError
from jumpback.logs.cells import NOTHING, ROUNDED, as_text, trimmed
from jumpback.logs.formats import HEADER_WITHIN, NotALog, find_header
from jumpback.logs.formats.layout import Layout
from jumpback.logs.options import ReadOptions

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

BATCH_ROWS = 200_000


@dataclass(frozen=True)
class Table:
    """One log, as drafts in the order of its rows."""

    format: str
    drafts: Iterable[pl.DataFrame]
    sheet: str = ""
    is_json: bool = False  # so it means what it would on the events topic


def drafts_of_cells(
    batches: Iterable[pl.DataFrame], layout: Layout, header: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Convert batches that have the layout's columns, as text, and `line`."""
    places = layout.places(header)
    names = {column: header[place].strip() for column, place in places.items()}
    # Otherwise one `NULL` would be every event's id, and all but the first would count as resent.
    optional = [
        pl.when(~pl.col(column).is_in(NOTHING)).then(column)
        for column in places.keys() & {"session", "id", "via"}
    ]
    for batch in batches:
        yield layout.convert(_without_headers(trimmed(batch), names, header).with_columns(optional))


def _without_headers(rows: pl.DataFrame, names: dict[str, str], header: Sequence[str]) -> pl.DataFrame:
    """Files that were joined end to end repeat their header. Under one that differs, cells change meaning."""
    is_name = {column: pl.col(column).is_in([name.strip() for name in header]) for column in names}
    headers = rows.filter(is_name["material"]).filter(pl.sum_horizontal(is_name.values()) > 1)
    if headers.is_empty():
        return rows
    for row in headers.iter_rows(named=True):
        if not names.items() <= row.items():
            raise JumpbackError(f"line {row['line']}: a header with other columns; split the file here")
    return rows.filter(~pl.col("line").is_in(headers["line"].implode()))


def frame_table(frame: pl.LazyFrame, options: ReadOptions) -> Table:
    schema = frame.collect_schema()
    header = schema.names()
    _, layout = find_header([header], options)
    names = {column: header[place] for column, place in layout.places(header).items()}
    for name in names.values():
        if schema[name].is_nested() or schema[name] == pl.Duration or schema[name] == pl.Object:
            raise JumpbackError(f"the column {name!r} holds {schema[name]}; it needs text, numbers or times")
    chosen = frame.select(**{column: pl.nth(header.index(name)) for column, name in names.items()})
    batches = (
        batch.with_columns(as_text(batch[column]) for column in names)
        for batch in chosen.with_row_index("line", 1).collect_batches(chunk_size=BATCH_ROWS)
    )
    return Table(layout.name, drafts_of_cells(batches, layout, header))


def workbook_tables(workbook: bytes, options: ReadOptions) -> list[Table]:
    """Every sheet that holds a log, as a log longer than one sheet goes on in the next."""
    import fastexcel

    tables, refusals = [], []
    try:
        reader = fastexcel.read_excel(workbook)
        for name in reader.sheet_names:
            try:
                tables.append(_sheet_table(partial(reader.load_sheet, name, header_row=None), name, options))
            except NotALog as refusal:
                refusals.append(refusal)
    except fastexcel.FastExcelError:
        raise NotALog("neither a readable workbook nor text; if it is an archive, unpack it", True) from None
    if refusal_to_give := [refusal for refusal in refusals if refusal.close or not tables]:
        raise refusal_to_give[0]
    return tables


def _sheet_table(load: Callable[..., "ExcelSheet"], name: str, options: ReadOptions) -> Table:
    sheet = load(skip_rows=0, dtypes="string").to_polars()
    top = sheet.head(HEADER_WITHIN).fill_null("").rows()
    number, layout = find_header(top, options)
    places = layout.places(top[number])
    cells = sheet.select(**{column: pl.nth(place) for column, place in places.items()})
    rows = cells.with_row_index("line", 1).slice(number + 1)
    for column in sorted(places.keys() & {"student", "material", "session"}):
        # A cell that holds a number keeps 15 digits of it; one that holds text keeps all.
        long = rows.filter(pl.col(column).str.contains(r"^\d{16,}$"))["line"]
        if (
            len(long)
            and load(skip_rows=long[0] - 1, n_rows=1).to_polars().dtypes[places[column]].is_numeric()
        ):
            raise JumpbackError(f"line {long[0]}: the {column} {ROUNDED}")
    return Table(layout.name, drafts_of_cells(rows.iter_slices(BATCH_ROWS), layout, top[number]), name)
