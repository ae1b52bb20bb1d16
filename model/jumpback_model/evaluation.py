"""Every method under both protocols. Its structs are the JSON of `jumpback evaluate --json`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from statistics import fmean

import msgspec

from jumpback.core.jump_backs import JumpBack
from jumpback_model.history import span_of
from jumpback_model.methods import METHODS, Method
from jumpback_model.paper_protocol import Figures, paper_figures
from jumpback_model.service_protocol import MEASURES, TRAINING_SHARE, Estimate, estimates, groups, outcomes
from jumpback_model.splits import split_by_time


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
    tests = [test for split in rolling for test in split.tests]
    members = {name: chosen for name, chosen in groups(rolling).items() if chosen.any()}
    students, materials = {each.student for each in known}, {each.material for each in known}

    evaluation = Evaluation(len(known), len(students), len(materials), len(rolling), list(seeds))
    for group, chosen in members.items():
        among = list(compress(tests, chosen))
        evaluation.service[group] = Group(
            len(among), len({each.student for each in among}), fmean(map(span_of, among))
        )

    for name, method in methods.items():
        progress(method.title)
        evaluation.paper[name] = paper_figures(known, method, seeds)
        measured = outcomes(known, rolling, method, seeds)
        for group, chosen in members.items():
            found = estimates(measured[chosen], (each.student for each in compress(tests, chosen)))
            evaluation.service[group].methods[name] = dict(zip(MEASURES, found, strict=True))
    return evaluation
