"""One small log, saved in the ways that people and their programs save it."""

import gzip
import io
import json
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.logs import sources
from jumpback.logs.reading import read_events

HEADER = "student,material,action,page,to,time\n"
ROWS = "007,é,open,12,,2024-04-08 09:00:01\n007,é,flip,12,11,2024-04-08 09:00:02.250\n"
CSV = HEADER + ROWS
EVENTS = [
    Event("007", "é", "open", 1_712_566_801_000, 12),
    Event("007", "é", "flip", 1_712_566_802_250, 12, 11),
]
TYPED = pl.read_csv(
    CSV.encode(), schema_overrides={"student": pl.String, "to": pl.Float64}, try_parse_dates=True
)


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(file):
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported in April")
        for name, row in (("First", TYPED[:1]), ("Second", TYPED[1:])):
            row.write_excel(book, name, position="B3")


FORMS = {
    "plain": CSV,
    "semicolons": CSV.replace(",", ";").replace(".250", ",250"),
    "tabs": CSV.replace(",", "\t"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last newline": CSV[:-1],
    "letter case": HEADER.title() + ROWS.replace("flip", "FLIP"),
    "title rows": "sep=,\nReading log, April\n\n" + CSV,
    "empty rows": HEADER + "\n,,,,,\n" + ROWS + " \n\n",
    "padding": CSV.replace(",", " , "),
    "quotes": pl.read_csv(CSV.encode(), infer_schema=False).write_csv(quote_style="always"),
    "padded quotes": CSV.replace(",é", ', "é"'),
    "decimal pages": CSV.replace(",12,", ",12.0,").replace(",11,", ",1.1E+01,"),
    "words for nothing": HEADER[:-1] + ",id\n" + ROWS.replace(",,", ",NA,").replace("\n", ",NULL\n"),
    "a header for each row": "".join(HEADER + row for row in ROWS.splitlines(keepends=True)),
    "joined with their byte-order marks": "".join(
        f"\ufeff{line}\n" for line in TYPED.write_ndjson().splitlines()
    ),
    "Parquet with decimals": saved(TYPED.cast({"page": pl.Decimal(9, 3)}).write_parquet),
    "a memo of two lines": HEADER[:-1] + ",memo\n" + ROWS.replace("\n", ',"a,\n""b"""\n'),
    "a stray quote": HEADER[:-1] + ",memo\n" + ROWS.replace("\n", ',5" disk\n'),
    "unsorted": HEADER + "".join(reversed(ROWS.splitlines(keepends=True))),
    "gzip": gzip.compress(CSV.encode()),
    "Parquet": saved(TYPED.write_parquet),
    "Parquet with a zone": saved(
        TYPED.with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo")).write_parquet
    ),
    "workbook": saved(workbook),
    "JSON Lines": TYPED.write_ndjson(),
    "JSON Lines, capitals": TYPED.rename(str.upper).write_ndjson().replace("\n", "\r\n\r\n"),
    "JSON array": TYPED.write_json(),
    "indented JSON": json.dumps({"events": json.loads(TYPED.write_json())}, indent=1),
}


@pytest.mark.parametrize("block_bytes", [7, sources.BLOCK_BYTES])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(read, monkeypatch, form, block_bytes):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
    log = read(FORMS[form])
    assert list(log) == EVENTS
    assert (log.tally.rows, log.tally.events) == (2, 2)


def test_another_encoding_is_named_rather_than_guessed(read):
    with pytest.raises(JumpbackError, match=r"line 2: the material .* --encoding"):
        read(CSV.encode("cp1252"))
    assert list(read(CSV.encode("cp1252"), encoding="windows-1252")) == EVENTS


def test_undecodable_bytes_in_a_memo_do_no_harm(read):
    assert list(read((HEADER[:-1] + ",memo\n" + ROWS).encode()[:-1] + b",\x83\x81\x83\x82\n")) == EVENTS


@pytest.mark.parametrize("block_bytes", [7, sources.BLOCK_BYTES])
def test_bad_rows_are_reported_with_their_lines(read, rejected, monkeypatch, block_bytes):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
    bad = '\n"two\nlines",m,open,1,,5\ns,m,open,0,,5\ns,m,fly,1,,5\ns,m,open,1,,5,6\n"s"x,m,open,1,,5\n'
    log = read("Title\n" + HEADER + bad + ROWS * 3)
    assert [(row["line"], row["fault"][:9]) for row in rejected] == [
        (6, "page: not"),
        (7, "action: n"),
        (8, "its cells"),
        (9, "its cells"),
    ]
    assert (len(log), log.tally.rows) == (7, 11)


def test_bad_json_lines_are_reported_and_the_rest_read(read, rejected):
    good = TYPED.write_ndjson()
    log = read('{"student": "cut sho\n' + good * 2 + "17\n" + '{"a":' * 100_000 + "\n")
    assert len(log) == 4
    assert [row["line"] for row in rejected] == [1, 6, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + ROWS + "s,m,open,x,,5\n" * 3, "3 of 5 rows are bad, such as line 4: page: .* 'x'"),
        (CSV.replace("007", "1.23457E+11"), "line 2: the student .* rounded by a spreadsheet"),
        (CSV.replace("to,", "page,"), "two columns are called 'page'"),
        (CSV.replace("student", "user"), "no column student; .* --column"),
        (HEADER + '"007,m,open,1,,5\n' + ROWS, "line 2: a quoted cell does not end"),
        (CSV.encode("utf-16-le"), "--encoding"),
        (gzip.compress(CSV.encode())[:-12], "cut short"),
        (FORMS["Parquet"][:-20], "cut short"),
        (FORMS["workbook"][:200], "workbook"),
        (FORMS["indented JSON"][:-30], "line .*: not JSON"),
        (TYPED.write_json()[:-1], "line 1: the JSON is cut short"),
        ("// April\n" + FORMS["indented JSON"], "line 1: not JSON"),
        ("[\n// April\n" + TYPED.write_json()[1:], "line 2: not JSON"),
        (TYPED.write_ndjson().replace('"', "'"), "line 1: not JSON"),
        (TYPED.write_ndjson().replace("student", "user"), "no field student"),
        (CSV + CSV.replace("page,to", "to,page"), "line 4: a header with other columns"),
        (HEADER + "s,m,open,1,,55:18.0\n", "a spreadsheet kept only its minutes and seconds"),
        (bytes(range(1, 256)), "not a known log"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_an_unfit_file_stops_the_run_with_its_name_and_the_cause(read, content, message):
    with pytest.raises(JumpbackError, match=f"log: .*{message}"):
        read(content)


def test_a_folder_yields_its_logs_and_names_what_it_passed_over(write, tmp_path):
    write(gzip.compress(CSV.encode()), "2024/april.csv.gz")
    write(FORMS["workbook"], "copy.XLSX")
    write("", "failed.csv")
    write("About these logs", "notes.txt")
    write("lock", "~$copy.xlsx")
    write(b"PK\x03\x04", "older.zip")
    log = read_events([tmp_path, tmp_path / "copy.XLSX"])
    assert list(log) == EVENTS
    assert log.tally.shared == 2
    assert list(log.tally.passed_over) == [
        str(tmp_path / name) for name in ("failed.csv", "notes.txt", "older.zip")
    ]


def test_a_log_that_lacks_one_column_is_not_passed_over_in_a_folder(write, tmp_path):
    write(CSV, "good.csv")
    write(CSV.replace("time", "when"), "renamed.csv")
    with pytest.raises(JumpbackError, match=r"renamed\.csv: .* no column time"):
        read_events([tmp_path])


def test_a_typed_time_keeps_its_zone_whatever_the_flag_says(read):
    table = TYPED.with_columns(time=datetime(2024, 4, 8, 9, 0, 1, tzinfo=UTC))
    assert {event.time for event in read(saved(table.write_parquet), timezone="Asia/Tokyo")} == {
        EVENTS[0].time
    }


def test_a_long_name_in_a_workbook_must_be_text(read):
    def with_student(student):
        table = TYPED.with_columns(student=pl.lit(student))
        return saved(lambda file: table.write_excel(file, position="B3"))

    assert {event.student for event in read(with_student("10000000000123457"))} == {"10000000000123457"}
    with pytest.raises(JumpbackError, match="line 4: the student was rounded"):
        read(with_student(10000000000123457))


def test_date_cells_rounded_to_five_decimals_of_a_day_are_refused(read):
    def rounded(file):
        with xlsxwriter.Workbook(file) as book:
            sheet, as_date = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
            sheet.write_row(0, 0, ["student", "material", "action", "page", "time"])
            for row in range(1, 30):
                sheet.write_row(row, 0, ["s", "m", "flip", row])
                sheet.write_number(row, 4, round(45390 + row * row / 86_400, 5), as_date)

    with pytest.raises(JumpbackError, match="five decimals of a day"):
        read(saved(rounded))
