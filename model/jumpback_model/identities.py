"""What the paper's models see of a case: who, which material, which pages, and two preferences."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from jumpback.core.events import MAX_PAGE
from jumpback.core.jump_backs import JumpBack
from jumpback_model.cases import Case

MAX_NAMES = 5000  # of students, and of materials: each step of training touches every embedding

Name = TypeVar("Name", bound=Hashable)


class Identities(NamedTuple):
    """Ids are rows of the embeddings. Row 0 stands for any that training did not see."""

    student: NDArray[np.intp]
    preferences: NDArray[np.float32]  # usual span and usual stay, from earlier jump-backs only
    material: NDArray[np.intp]
    length: NDArray[np.float32]
    start: NDArray[np.intp]
    ends: NDArray[np.intp]  # by case and candidate


@dataclass(frozen=True)
class Vocabulary:
    students: tuple[str, ...] = ()
    materials: tuple[str, ...] = ()
    pages: tuple[int, ...] = ()

    @classmethod
    def of(cls, jump_backs: Sequence[JumpBack]) -> Self:
        return cls(
            _commonest(each.student for each in jump_backs),
            _commonest(each.material for each in jump_backs),
            _commonest(page for each in jump_backs for page in (each.start_page, each.end_page)),
        )

    def identify(self, cases: Sequence[Case]) -> Identities:
        """Its candidates are every earlier page, by span."""
        students, materials, pages = self._rows
        reaches = np.array([case.reach for case in cases])
        habits = np.array(
            [(case.habits.log_spans, case.habits.log_stays, case.habits.jumps) for case in cases]
        )
        lengths = [[log(max(case.pages or case.crowd.length, case.reach + 1)) / 4] for case in cases]
        return Identities(
            np.array([students.get(case.student, 0) for case in cases]),
            (habits[:, :2] / habits[:, 2:].clip(1) / 2).astype(np.float32),
            np.array([materials.get(case.material, 0) for case in cases]),
            np.array(lengths, np.float32),
            pages[reaches + 1],
            pages[(reaches[:, None] - np.arange(reaches.max())).clip(0)],
        )

    @cached_property
    def _rows(self) -> tuple[dict[str, int], dict[str, int], NDArray[np.intp]]:
        pages = np.zeros(MAX_PAGE + 1, np.intp)
        pages[list(self.pages)] = range(1, len(self.pages) + 1)
        students, materials = (
            {name: row for row, name in enumerate(names, 1)} for names in (self.students, self.materials)
        )
        return students, materials, pages


def _commonest(names: Iterable[Name]) -> tuple[Name, ...]:
    return tuple(name for name, _ in Counter(names).most_common(MAX_NAMES))
