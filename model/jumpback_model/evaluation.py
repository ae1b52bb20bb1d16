"""Every method under both protocols. Its structs are the JSON of `jumpback evaluate --json`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from statistics import fmean

import msgspec

from jumpback.core.jump_backs import JumpBack
from jumpback_model.history import span_of
from jumpback_model.methods import METHODS, Method
from jumpback_model.paper_protocol import Figures, paper_figures
from jumpback_model.service_protocol import MEASURES, TRAINING_SHARE, Estimate, estimates, is_far, outcomes
from jumpback_model.splits import split_by_time, tests_of, with_students_held_out


class Group(msgspec.Struct):
    """The results on some of the tests."""

    tests: int
    students: int
    presses_unaided: float
    methods: dict[str, dict[str, Estimate | None]] = {}


class Evaluation(msgspec.Struct):
    jump_backs: int
    students: int
    materials: int
    splits: int
    seeds: list[int]
    paper: dict[str, Figures] = {}
    service: dict[str, Group] = {}  # all, far and unseen; a group with no tests is left out


def evaluate(
    jump_backs: Iterable[JumpBack],
    seeds: Sequence[int] = (0,),
    splits: int = 5,
    methods: Mapping[str, Method] = METHODS,
    progress: Callable[[str], None] = lambda title: None,
) -> Evaluation:
    """The same jump-backs and seeds give the same figures. Raises TooLittleData."""
    known = list(jump_backs)
    rolling = split_by_time(known, TRAINING_SHARE, splits)
    unseen = with_students_held_out(rolling)
    far = [is_far(test) for test in tests_of(rolling)]
    groups = {
        "all": tests_of(rolling),
        "far": list(compress(tests_of(rolling), far)),
        "unseen": tests_of(unseen),
    }

    materials = {each.material for each in known}
    evaluation = Evaluation(len(known), _students(known), len(materials), len(rolling), list(seeds))
    for group, tests in groups.items():
        if tests:
            evaluation.service[group] = Group(len(tests), _students(tests), fmean(map(span_of, tests)))

    for name, method in methods.items():
        progress(method.title)
        evaluation.paper[name] = paper_figures(known, method, seeds)
        everything = outcomes(rolling, method, seeds)
        measured = {"all": everything, "far": everything[far], "unseen": outcomes(unseen, method, seeds)}
        for group, results in evaluation.service.items():
            found = estimates(measured[group], (test.student for test in groups[group]))
            results.methods[name] = dict(zip(MEASURES, found, strict=True))
    return evaluation


def _students(jump_backs: Iterable[JumpBack]) -> int:
    return len({each.student for each in jump_backs})
