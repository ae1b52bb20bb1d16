"""What earlier jump-backs say: one small record for each student and one for each material.

Records are frozen and `add` replaces them, so whoever holds one holds a snapshot. A material's record
names no student.
"""

import struct
from dataclasses import dataclass, field
from math import log, log1p

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

from jumpback.core.jump_backs import JumpBack
from jumpback.core.times import SECOND

VERSION = 3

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
    table: bytes = b""  # a row for each page, from 1 to the last that anyone went back to
    routes: bytes = b""  # the latest, oldest first

    def by_page(self) -> NDArray[np.float32]:
        """How many students went back to each page, and how much longer than usual they stayed, as a log."""
        return np.ndarray((len(self.table) // _ROW.size, 2), _CELL, self.table)

    def visitors(self) -> NDArray[np.float32]:
        return self.by_page()[:, 0]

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
    """The student took a shortcut and stayed there: a model chose the page, and must not cite itself."""
    return jump_back.via == "shortcut" and jump_back.flips == 1


def _with_visit(material: MaterialRecord, jump_back: JumpBack) -> MaterialRecord:
    offset = (jump_back.end_page - 1) * _ROW.size
    table = bytearray(material.table.ljust(offset + _ROW.size, b"\0"))
    visitors, stay = _ROW.unpack_from(table, offset)
    stay += (_log_stay(jump_back) - _USUAL_LOG_STAY - stay) / (visitors + 1 + _IMAGINED_STAYS)
    _ROW.pack_into(table, offset, visitors + 1, stay)
    routes = material.routes + _ROUTE.pack(jump_back.start_page, span_of(jump_back))
    length = max(material.length, jump_back.start_page)
    return MaterialRecord(length, bytes(table), routes[-RECENT_ROUTES * _ROUTE.size :])


def _log_stay(jump_back: JumpBack) -> float:
    return log1p(max(jump_back.stay_ms, 0) / SECOND)


def _digest(material: str, page: int) -> bytes:
    return xxh3_64_digest(material.encode(), page)
