"""One file for each format, and the choice among them."""

from collections.abc import Sequence

from jumpback.core.errors import JumpbackError
from jumpback.logs.formats import bookroll, caliper, native, openedx, xapi
from jumpback.logs.formats.layout import Layout, Record, Vocabulary
from jumpback.logs.options import ReadOptions

HEADER_WITHIN = 100  # rows, which leaves room for a title and notes
EMPTY = "it is empty"


class NotALog(JumpbackError):
    """In a folder such a file is passed over, unless it comes `close` to being a log."""

    def __init__(self, cause: str, close: bool = False) -> None:
        super().__init__(cause)
        self.close = close


def find_header(
    rows: Sequence[Sequence[str]], options: ReadOptions, noun: str = "column"
) -> tuple[int, Layout]:
    """The first of these rows that is a known header. Raises NotALog, naming what the nearest one lacks."""
    layouts = {
        "jumpback": (native.layout(options),),
        "bookroll": () if options.columns else bookroll.RELEASES,
    }
    chosen = [layout for name in layouts if options.format in (None, name) for layout in layouts[name]]
    for number, row in enumerate(rows):
        for layout in (*chosen, bookroll.LECTURE_MATERIAL):
            if not layout.missing(row):
                return number, layout
    if not chosen:
        raise NotALog(f"--format {options.format} reads JSON records, and this is a table")
    pairs = [(layout, row) for row in rows or [[]] for layout in chosen]
    layout, row = min(pairs, key=lambda pair: len(pair[0].missing(pair[1])))
    missing = layout.missing(row)
    lacking = ", ".join(sorted(layout.spellings[column][0] for column in missing))
    close = len(missing) == 1 and bool(layout.candidates(row).keys() & {"page", "to"})
    hint = "" if options.format == "bookroll" else "; name yours with --column FIELD=COLUMN"
    raise NotALog(f"not a known log: it has no {noun} {lacking}{hint}", close)


def find_vocabulary(records: Sequence[Record], options: ReadOptions) -> Vocabulary | None:
    """The nested format of these records, if they have one."""
    records = [record for record in records if "student" not in record]  # our own may carry any other field
    for vocabulary in (xapi.STATEMENTS, caliper.EVENTS, openedx.TRACKING_LOG):
        if options.format == vocabulary.name:
            return vocabulary
        if not (options.format or options.columns) and any(map(vocabulary.recognises, records)):
            return vocabulary
    return None
