"""A search that has just begun, with all that was known then. Every model sees this and nothing else."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter

import msgspec

from jumpback.core.jump_backs import JumpBack, Read
from jumpback.core.recommendations import Request
from jumpback_model.history import NEW_MATERIAL, NEW_STUDENT, History, MaterialRecord, StudentRecord

BATCH_PAGES = 4096  # candidate pages in one batch, padding included, unless one case alone has more
_WINDOW = 1024  # cases sorted into batches at a time

completion_order = attrgetter("completed", "id")


class Case(msgspec.Struct, gc=False):
    student: str
    material: str
    reach: int  # how many earlier pages there are: the longest possible span
    time: int
    pages: int | None
    context: list[Read]
    habits: StudentRecord
    crowd: MaterialRecord


def case_of(search: JumpBack | Request, history: History) -> Case:
    return Case(
        search.student,
        search.material,
        (search.start_page or 1) - 1,
        search.time,
        search.pages,
        search.context,
        history.students.get(search.student, NEW_STUDENT),
        history.materials.get(search.material, NEW_MATERIAL),
    )


def cases_at_the_time(searches: Iterable[JumpBack], known: Iterable[JumpBack]) -> Iterator[tuple[int, Case]]:
    """Each search's position and case, in order of time, knowing the jump-backs completed before it began.

    Strictly before: one flip can end a jump-back and begin the next, and live history cannot have it by then.
    """
    history = History()
    waiting = sorted(known, key=completion_order, reverse=True)
    for position, search in sorted(enumerate(searches), key=lambda numbered: numbered[1].time):
        while waiting and waiting[-1].completed < search.time:
            history.add(waiting.pop())
        yield position, case_of(search, history)


def batches(numbered: Iterable[tuple[int, Case]]) -> Iterator[tuple[Sequence[int], Sequence[Case]]]:
    """Positions and cases, grouped by reach so that a long book pads no short one. Leaves out page 1."""
    numbered = iter(numbered)
    while window := list(islice(numbered, _WINDOW)):
        positions: list[int] = []
        cases: list[Case] = []
        for position, case in sorted(window, key=lambda pair: pair[1].reach):
            if cases and (len(cases) + 1) * case.reach > BATCH_PAGES:
                yield positions, cases
                positions, cases = [], []
            if case.reach:
                positions.append(position)
                cases.append(case)
        if cases:
            yield positions, cases
