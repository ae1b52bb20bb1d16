"""Cutting a log by time, so that nothing is trained on what came after what it is tested on."""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from jumpback.core.jump_backs import JumpBack
from jumpback_model.training import MIN_JUMP_BACKS, TooLittleData


class Split(NamedTuple):
    training: list[JumpBack]  # all that were completed before the first test began
    tests: list[JumpBack]
    known: list[JumpBack]  # each test's history: those of these that were completed before it began


def split_by_time(jump_backs: Sequence[JumpBack], first_share: float, splits: int) -> list[Split]:
    """Cut what follows the first share into equal runs of tests. Raises TooLittleData."""
    ordered = sorted(jump_backs, key=attrgetter("time", "id"))
    first = int(len(ordered) * first_share)
    cuts = sorted({first + (len(ordered) - first) * i // splits for i in range(splits + 1)})
    found = [
        Split([each for each in ordered if each.completed < ordered[start].time], ordered[start:end], ordered)
        for start, end in pairwise(cuts)
    ]
    if not found or len(found[0].training) < MIN_JUMP_BACKS:
        raise TooLittleData(
            f"too few jump-backs to evaluate on: {len(ordered):,}, "
            f"and the first {first_share:.0%} must give {MIN_JUMP_BACKS} to train on"
        )
    return found


def with_students_held_out(splits: Sequence[Split]) -> list[Split]:
    """The same splits, each trained without half of the students and tested on that half alone.

    A class meets few newcomers late in a term, so they are made: their earlier jump-backs leave the history
    too. Leaves out any split that becomes too small.
    """
    students = sorted({each.student for split in splits for each in (*split.training, *split.tests)})
    found = []
    for number, (training, tests, _) in enumerate(splits):
        held_out = set(students[number % 2 :: 2])
        training = [each for each in training if each.student not in held_out]
        tests = [each for each in tests if each.student in held_out]
        if tests and len(training) >= MIN_JUMP_BACKS:
            found.append(Split(training, tests, training + tests))
    return found


def tests_of(splits: Sequence[Split]) -> list[JumpBack]:
    return [test for split in splits for test in split.tests]
