"""What earlier jump-backs say: one small record for each student and one for each material.

Records are frozen and `add` replaces them, so whoever holds one holds a snapshot. A material's record
names no student.
"""

import struct
from bisect import bisect_left
from dataclasses import dataclass, field
from math import log, log1p

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

from jumpback.core.jump_backs import JumpBack
from jumpback.core.times import SECOND

VERSION = 1

MAX_VISITS = 4096  # of one student; any further pages are not counted, rather than counted twice
RECENT_ROUTES = 4096  # of one material

_USUAL_LOG_STAY, _IMAGINED_STAYS = 2, 2  # what is assumed of a page until its visitors outweigh it

_DIGEST_SIZE = 8
_CELL = np.dtype("<f4")
_ROW = struct.Struct("<ff")  # visitors, stay
_PAGE = np.dtype("<u2")
_ROUTE = struct.Struct("<HH")  # start page, span


class StudentRecord(msgspec.Struct, frozen=True, gc=False, array_like=True):
    jumps: int = 0
    log_spans: float = 0.0  # summed over their jump-backs, like the next
    log_stays: float = 0.0
    visits: bytes = b""  # a digest of each page they have gone back to, so that each counts them once

    def visited(self, material: str, page: int) -> bool:
        return _digest(material, page) in self.visits


class MaterialRecord(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """Counts each student's first visit to a page and no other, so that no one student can make a crowd."""

    length: int = 0  # the last page known to exist
    pages: bytes = b""  # only those that anyone went back to, ascending, so a far page costs no more
    table: bytes = b""  # a row for each of them
    routes: bytes = b""  # the latest, oldest first

    def before(self, page: int) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
        """The earlier pages that students went back to, and a row for each.

        A row holds how many did, and how much longer than usual they stayed, as a log.
        """
        count = self.find(page)[0]
        return np.frombuffer(self.pages, _PAGE, count), np.ndarray((count, 2), _CELL, self.table)

    def find(self, page: int) -> tuple[int, float, float]:
        """Where a page's row is or would go, and what it holds."""
        pages = memoryview(self.pages).cast("H")  # several times quicker to search than an array
        row = bisect_left(pages, page)
        if row == len(pages) or pages[row] != page:
            return row, 0, 0
        visitors, stay = _ROW.unpack_from(self.table, row * _ROW.size)
        return row, visitors, stay

    def visitors(self) -> NDArray[np.floating]:
        """Of every page, from 1 to the last that anyone went back to."""
        pages, rows = self.before(self.length)
        return np.bincount(pages, rows[:, 0])[1:].astype(_CELL)

    def spans_from(self, start_page: int) -> NDArray[np.uint16]:
        routes = np.frombuffer(self.routes, _PAGE)
        spans: NDArray[np.uint16] = routes[1::2][routes[::2] == start_page]
        return spans


NEW_STUDENT, NEW_MATERIAL = StudentRecord(), MaterialRecord()


@dataclass(slots=True)
class History:
    """May hold just the records that some requests need. A missing record is a newcomer's."""

    students: dict[str, StudentRecord] = field(default_factory=dict)
    materials: dict[str, MaterialRecord] = field(default_factory=dict)

    def add(self, jump_back: JumpBack) -> None:
        """Call once for each jump-back, in order of completion. The material's record may stay as it was."""
        student = self.students.get(jump_back.student, NEW_STUDENT)
        visits, visit = student.visits, _digest(jump_back.material, jump_back.end_page)
        if visit not in visits and len(visits) < MAX_VISITS * _DIGEST_SIZE and not followed_advice(jump_back):
            visits += visit
            material = self.materials.get(jump_back.material, NEW_MATERIAL)
            self.materials[jump_back.material] = _with_visit(material, jump_back)
        self.students[jump_back.student] = StudentRecord(
            student.jumps + 1,
            student.log_spans + log(span_of(jump_back)),
            student.log_stays + _log_stay(jump_back),
            visits,
        )


def span_of(jump_back: JumpBack) -> int:
    return jump_back.start_page - jump_back.end_page


def followed_advice(jump_back: JumpBack) -> bool:
    """Some flip of the search took a shortcut: a model led the way, and must not cite itself."""
    return jump_back.via == "shortcut"


def _with_visit(material: MaterialRecord, jump_back: JumpBack) -> MaterialRecord:
    row, visitors, stay = material.find(jump_back.end_page)
    pages, table = material.pages, bytearray(material.table)
    if not visitors:
        cut = row * _PAGE.itemsize
        pages = pages[:cut] + jump_back.end_page.to_bytes(_PAGE.itemsize, "little") + pages[cut:]
        table[row * _ROW.size : row * _ROW.size] = bytes(_ROW.size)
    stay += (_log_stay(jump_back) - _USUAL_LOG_STAY - stay) / (visitors + 1 + _IMAGINED_STAYS)
    _ROW.pack_into(table, row * _ROW.size, visitors + 1, stay)
    routes = material.routes + _ROUTE.pack(jump_back.start_page, span_of(jump_back))
    length = max(material.length, jump_back.start_page)
    return MaterialRecord(length, pages, bytes(table), routes[-RECENT_ROUTES * _ROUTE.size :])


def _log_stay(jump_back: JumpBack) -> float:
    return log1p(max(jump_back.stay_ms, 0) / SECOND)


def _digest(material: str, page: int) -> bytes:
    return xxh3_64_digest(material.encode(), page)
