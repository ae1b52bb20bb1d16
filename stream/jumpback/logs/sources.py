"""Files, folders and standard input. What a file holds is told from its first bytes, never from its name."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl
import webencodings

from jumpback.core.errors import JumpbackError
from jumpback.logs.delimited import delimited_table
from jumpback.logs.formats import EMPTY, NotALog
from jumpback.logs.options import ReadOptions
from jumpback.logs.records import is_json, json_table
from jumpback.logs.tables import Table, frame_table, workbook_tables

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 8 << 20
LONGEST_LINE = 1 << 29  # a JSON export may be all one line

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SUFFIXES = re.compile(r"(?i)\.(csv|tsv|txt|log|jsonl?|ndjson|xls[xmb]?|ods|parquet|gz)([-.]\d.*)?$")


class Source(NamedTuple):
    path: Path
    named: bool  # by the user, so it must be a log; otherwise it only lies in a folder or beside one

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)


def find_sources(paths: Sequence[str | Path]) -> list[Source]:
    """Each file once: those named, those in the folders, and BookRoll's page counts beside them."""
    sources: dict[Path, Source] = {}
    for path in map(Path, paths):
        if path != STANDARD_INPUT and not path.exists():
            raise JumpbackError(f"{path}: no such file or folder")
        if path != STANDARD_INPUT and path.is_dir():
            found = [file for file in sorted(path.rglob("*")) if not _is_litter(file.relative_to(path))]
        else:
            sources[path.resolve()] = Source(path, named=True)
            course, is_stream, _ = path.name.partition("EventStream")
            beside = sorted(path.parent.iterdir()) if is_stream else []
            found = [file for file in beside if file.name.startswith(course + "LectureMaterial")]
        for file in filter(Path.is_file, found):
            sources.setdefault(file.resolve(), Source(file, named=False))
    return list(sources.values())


def _is_litter(path: Path) -> bool:
    """Hidden files, and those that Excel and macOS leave behind."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)


@contextmanager
def open_tables(
    source: Source, options: ReadOptions, advance: Callable[[int, int], None], live: bool = False
) -> Iterator[list[Table]]:
    """The logs in one source. When `live`, no line waits for a full block.

    `advance` hears how many bytes have been read, and of how many.
    """
    if not (source.named or _SUFFIXES.search(source.path.name)):
        raise NotALog("not named like a log; unpack an archive, and give any other log by name")
    try:
        with ExitStack() as stack:
            is_file = source.path != STANDARD_INPUT
            file = stack.enter_context(source.path.open("rb")) if is_file else sys.stdin.buffer
            assert isinstance(file, io.BufferedReader)
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            start = stream.peek(4)
            if start.startswith(_PARQUET):
                data = file if stream is file and file.seekable() else io.BytesIO(stream.read())
                yield [frame_table(pl.scan_parquet(data), options)]
            elif start.startswith(_WORKBOOKS):
                yield workbook_tables(stream.read(), options)
            else:
                chunks = _chunks(stream.read1 if live else stream.read, file, advance)
                yield [_text_table(_blocks(chunks, options.encoding), options)]
    except OSError as error:
        raise JumpbackError(error.strerror or str(error)) from None
    except (EOFError, zlib.error, pl.exceptions.ComputeError) as error:
        raise JumpbackError(f"the file is cut short or damaged: {str(error).splitlines()[0]}") from None


def _chunks(
    read: Callable[[int], bytes], file: io.BufferedReader, advance: Callable[[int, int], None]
) -> Iterator[bytes]:
    while chunk := read(BLOCK_BYTES):
        if file.seekable():
            advance(file.tell(), os.fstat(file.fileno()).st_size)
        yield chunk


def _blocks(chunks: Iterator[bytes], encoding: str) -> Iterator[str]:
    """Text in blocks of whole lines, each ending in a line feed.

    Bytes that do not decode are replaced, as they are mostly in memos; in a name they are found later.
    """
    texts, _ = webencodings.iter_decode(chunks, encoding)
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    for text in texts:
        text = newlines.decode(text)
        if end := text.rfind("\n") + 1:
            # Files that were joined end to end each bring their byte-order mark.
            yield (rest + text[:end]).removeprefix("\ufeff").replace("\n\ufeff", "\n")
            rest = ""
        rest += text[end:]
        if len(rest) > LONGEST_LINE:
            raise JumpbackError(f"a line is longer than {LONGEST_LINE >> 20} MB")
    if rest:
        yield rest + "\n"


def _text_table(blocks: Iterator[str], options: ReadOptions) -> Table:
    first = ""
    while not first or first.isspace():
        if (block := next(blocks, None)) is None:
            raise NotALog(EMPTY)
        first += block
    return (json_table if is_json(first) else delimited_table)(chain([first], blocks), options)
