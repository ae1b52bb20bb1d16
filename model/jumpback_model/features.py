"""What NPR+ sees of a case. Training, evaluation and serving all come through `describe`.

Each feature is scaled by hand to about ±1 and is 0 where nothing is known, so no statistics travel with a model.
"""

from collections.abc import Sequence
from math import log, log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jumpback.core.events import MAX_PAGE
from jumpback.core.times import MINUTE, SECOND
from jumpback_model.cases import Case

SPAN_FEATURES = ("span is 1", "span is 2", "log span", "log span beyond 8", "log span beyond 64")
PAGE_FEATURES = (
    *SPAN_FEATURES,
    "first page",
    "time read",
    "read lately",
    "visitors",
    "visitors nearby",
    "routes",
    "class stay",
)
SITUATION_FEATURES = (
    "reach",
    "start page unread",
    "start page stay",
    "leap forward",
    "leap back",
    "pace",
    "usual span",
    "usual stay",
    "last span",
    "last time",
)

_FIRST_PAGE, _TIME_READ, _READ_LATELY, _VISITORS, _NEARBY, _ROUTES, _STAY = range(
    len(SPAN_FEATURES), len(PAGE_FEATURES)
)

_spans = np.arange(1, MAX_PAGE, dtype=np.float32)
SPAN_TABLE = np.array(
    [_spans == 1, _spans == 2, np.log(_spans), np.log(_spans / 8).clip(0), np.log(_spans / 64).clip(0)],
    np.float32,
)

# Routes are weighed against this many imagined ones, spread as spans usually are.
_IMAGINED_ROUTES = 10
_ROUTE_SURPRISE = _spans**1.6 / (0.45 * _IMAGINED_ROUTES)

_NEARBY_PAGES = 6
_NEARNESS = np.exp(-abs(np.arange(-_NEARBY_PAGES, _NEARBY_PAGES + 1, dtype=np.float32)) / 2) / 4

_PACE_READS = 12
_PACE_DECAY = 0.75


class Features(NamedTuple):
    pages: NDArray[np.float32]  # by case, feature and span - 1; meaningless beyond a case's reach
    situation: NDArray[np.float32]  # by case and feature


def describe(cases: Sequence[Case]) -> Features:
    width = max([case.reach for case in cases])
    pages = np.zeros((len(cases), len(PAGE_FEATURES), width), np.float32)
    pages[:, :_FIRST_PAGE] = SPAN_TABLE[:, :width]
    for case, tallies in zip(cases, pages, strict=True):
        tallies[_FIRST_PAGE, case.reach - 1] = 1
        _tally_reading(case, tallies.data)
        if case.crowd.counts:
            _tally_crowd(case, tallies)

    # A count of the class means little alone, and grows all term: take it relative to the usual count.
    totals = np.add.reduce(pages[:, _VISITORS:_STAY], 2, keepdims=True)
    totals /= np.array([[[case.reach], [case.reach], [_IMAGINED_ROUTES]] for case in cases], np.float32)
    pages[:, _ROUTES] *= _ROUTE_SURPRISE[:width]
    np.log1p(pages[:, _TIME_READ:_STAY], out=pages[:, _TIME_READ:_STAY])
    pages[:, _VISITORS:_STAY] -= np.log1p(totals)
    return Features(pages, np.array([_situation(case) for case in cases], np.float32))


def _tally_reading(case: Case, tallies: "memoryview[float]") -> None:
    reach = case.reach
    for page, stay, age in case.context:
        if 0 < page <= reach and stay >= 0 <= age:
            tallies[_TIME_READ, reach - page] += stay / (30 * SECOND)
            tallies[_READ_LATELY, reach - page] += 2 * MINUTE / (MINUTE + age)


def _tally_crowd(case: Case, tallies: NDArray[np.float32]) -> None:
    reach = case.reach
    visitors = case.crowd.visitors()[: reach + _NEARBY_PAGES]
    nearby = np.correlate(visitors, _NEARNESS, "full")[_NEARBY_PAGES:]
    by_page = tallies[:, reach - 1 :: -1]
    by_page[_VISITORS, : len(visitors)] = visitors[:reach]
    by_page[_STAY, : len(visitors)] = np.frombuffer(case.crowd.stays, "f")[:reach] / (visitors[:reach] + 2)
    by_page[_NEARBY, : len(nearby)] = nearby[:reach]
    tallies[_ROUTES, :reach] = np.bincount(case.crowd.spans_from(reach + 1), minlength=reach + 1)[1:]


def _situation(case: Case) -> tuple[float, ...]:
    start, habits = case.reach + 1, case.habits
    page, stay, age = case.context[-1] if case.context else (0, 0, 0)
    read_start = page == start and age == 0 < stay

    # The steps from each read to the next, latest first: skimmers go back further than steady readers.
    arrival, pace, total, weight, later = 0, 0.0, 1.0, 1.0, start
    for page, _, _ in case.context[: -_PACE_READS - 1 : -1]:
        if step := later - page:
            arrival = arrival or step
            pace += weight * log(abs(step))
            total += weight
            weight *= _PACE_DECAY
            later = page

    return (
        log(case.reach) / 2 - 1,
        not read_start,
        log1p(stay / SECOND) / 2 - 1 if read_start else 0,
        log(arrival) if arrival > 0 else 0,
        log1p(-arrival) if arrival < 0 else 0,
        2 * pace / total - 1,
        2 * (habits.log_spans - 0.6 * habits.jumps) / (habits.jumps + 3),
        (habits.log_stays - 2 * habits.jumps) / (habits.jumps + 3),
        log(habits.last_span) - 0.6 if habits.jumps else 0,
        MINUTE / (MINUTE + abs(case.time - habits.last_completed)),
    )
