"""Events and jump-backs as files, in the form that the name's extension asks for."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import polars as pl
from polars.io.plugins import register_io_source

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event, encode_event
from jumpback.core.jump_backs import JumpBack, encode_jump_back

_Message = TypeVar("_Message", Event, JumpBack)

_TEXT, _NUMBER, _TIME = pl.String(), pl.Int64(), pl.Datetime("ms", "UTC")
_EVENTS = pl.Schema(
    dict.fromkeys(("student", "material", "action"), _TEXT)
    | {
        "page": _NUMBER,
        "to": _NUMBER,
        "time": _TIME,
        "session": _TEXT,
        "id": _TEXT,
        "pages": _NUMBER,
        "via": _TEXT,
    }
)
_JUMP_BACKS = pl.Schema(
    dict.fromkeys(("id", "student", "material", "session"), _TEXT)
    | {"start_page": _NUMBER, "end_page": _NUMBER, "time": _TIME, "completed": _TIME, "stay_ms": _NUMBER}
    | {"flips": _NUMBER, "via": _TEXT, "pages": _NUMBER}
)
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_TEXT_FORMS = (".jsonl", ".ndjson", ".json", *_SEPARATORS)
_BATCH = 20_000


def jump_back_table(jump_backs: Iterable[JumpBack]) -> pl.DataFrame:
    """One row for each, without the nested `context`."""
    return pl.concat(_frames(jump_backs, _JUMP_BACKS))


def write_jump_backs(jump_backs: Iterable[JumpBack], output: Path | IO[bytes]) -> None:
    _write(jump_backs, output, encode_jump_back, _JUMP_BACKS)


def write_events(events: Iterable[Event], output: Path | IO[bytes]) -> None:
    _write(events, output, encode_event, _EVENTS)


def form_of(path: Path) -> str:
    """The extension, under any `.gz`. Raises JumpbackError if it is none that can be written."""
    form = Path(path.name.lower().removesuffix(".gz")).suffix
    if form not in _TEXT_FORMS and path.suffix.lower() != ".parquet":
        raise JumpbackError(
            f"{path}: the name must end in .parquet, or in {', '.join(_TEXT_FORMS)} and perhaps .gz"
        )
    return form


def write_cells(rows: pl.DataFrame, file: IO[bytes], header: bool, separator: str = ",") -> None:
    """CSV in which text that a spreadsheet would run as a formula stays text, behind an apostrophe."""
    inert = rows.with_columns(pl.col(pl.String).str.replace(r"^(\s*[-=+@＝＋－＠]|[\t\r\n])", "'$1"))  # noqa: RUF001
    text = inert.write_csv(
        include_header=header, separator=separator, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ"
    )
    file.write(text.encode())


def _write(
    messages: Iterable[_Message],
    output: Path | IO[bytes],
    encode: Callable[[_Message], bytes],
    schema: pl.Schema,
) -> None:
    if not isinstance(output, Path):
        output.writelines(encode(message) + b"\n" for message in messages)
        return
    form = form_of(output)
    zipped = output.suffix.lower() == ".gz"
    with (
        replacing(output) as plain,
        cast("IO[bytes]", gzip.open(plain, "wb", 4)) if zipped else plain as file,
    ):
        if form == ".parquet":
            register_io_source(lambda *_: _frames(messages, schema), schema=schema).sink_parquet(file)
        elif form in _SEPARATORS:
            for number, frame in enumerate(_frames(messages, schema)):
                write_cells(frame, file, number == 0, _SEPARATORS[form])
        elif form == ".json":
            file.write(b"[")
            file.writelines(
                (b",\n" if number else b"\n") + encode(each) for number, each in enumerate(messages)
            )
            file.write(b"\n]\n")
        else:
            _write(messages, file, encode, schema)


def _frames(messages: Iterable[Any], schema: pl.Schema) -> Iterator[pl.DataFrame]:
    yield schema.to_frame()
    remaining = iter(messages)
    while batch := list(islice(remaining, _BATCH)):
        yield pl.DataFrame(
            pl.Series(name, list(map(attrgetter(name), batch)), _TEXT if dtype == _TEXT else _NUMBER).cast(
                dtype
            )
            for name, dtype in schema.items()
        )


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, so a run that fails leaves the last result in place."""
    if path.exists() and not path.is_file():  # /dev/null must not be replaced
        raise JumpbackError(f"cannot write {path}: it is not a regular file")
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise JumpbackError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)
