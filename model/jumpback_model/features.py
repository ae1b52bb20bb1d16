"""What NPR+ sees of a case. Training, evaluation and serving all come through `describe`.

Features are scaled by fixed amounts to be of about unit size, so no statistics travel with a model.
"""

from collections.abc import Sequence
from math import log, log1p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jumpback.core.events import MAX_PAGE
from jumpback.core.times import MINUTE, SECOND
from jumpback_model.cases import Case

SPAN_FEATURES = ("span is 1", "span is 2", "log span", "log span beyond 8", "log span beyond 64")
PAGE_FEATURES = (*SPAN_FEATURES, "first page", "time read", "read lately", "routes", "visitors", "class stay")
SITUATION_FEATURES = (
    "reach",
    "start page unread",
    "start page stay",
    "leap forward",
    "leap back",
    "pace",
    "reads so far",
    "usual span",
)

_FIRST_PAGE, _TIME_READ, _READ_LATELY, _ROUTES, _VISITORS, _STAY = range(
    len(SPAN_FEATURES), len(PAGE_FEATURES)
)

_SPANS = np.arange(1, MAX_PAGE, dtype=np.float32)
_BY_SPAN = np.array([_SPANS == 1, _SPANS == 2, *(np.log(_SPANS / bend).clip(0) for bend in (1, 8, 64))])

# Routes are weighed against this many imagined ones, spread as spans usually are.
_IMAGINED_ROUTES = 10
_ROUTE_SURPRISE = _SPANS**1.6 / (0.45 * _IMAGINED_ROUTES)

_LONG_READ = 30 * SECOND
_PACE_READS, _PACE_DECAY = 12, 0.75
_USUAL_LOG_SPAN, _IMAGINED_JUMPS = 0.6, 3  # what is assumed of a student until their own jumps outweigh it


class Features(NamedTuple):
    pages: NDArray[np.float32]  # by case, feature and span - 1; meaningless beyond a case's reach
    situation: NDArray[np.float32]  # by case and feature


def describe(cases: Sequence[Case]) -> Features:
    width = max([case.reach for case in cases])
    pages = np.zeros((len(cases), len(PAGE_FEATURES), width), np.float32)
    pages[:, :_FIRST_PAGE] = _BY_SPAN[:, :width]
    for row, case in enumerate(cases):
        _tally(case, pages[row])

    # A count of the class means little alone, and grows all term: take it relative to the usual count.
    counts, of_class = pages[:, _TIME_READ:_STAY], pages[:, _ROUTES:_STAY]
    usual = np.add.reduce(of_class, 2) / np.array(
        [(_IMAGINED_ROUTES, case.reach) for case in cases], np.float32
    )
    pages[:, _ROUTES] *= _ROUTE_SURPRISE[:width]
    np.log1p(counts, out=counts)
    of_class -= np.log1p(usual)[:, :, None]
    return Features(pages, np.array([_situation(case) for case in cases], np.float32))


def _tally(case: Case, tallies: NDArray[np.float32]) -> None:
    reach, crowd = case.reach, case.crowd
    tallies[_FIRST_PAGE, reach - 1] = 1

    # Through memoryviews, since NumPy is several times slower at one cell at a time.
    time_read: Any = tallies[_TIME_READ].data
    read_lately: Any = tallies[_READ_LATELY].data
    for page, stay, age in case.context:
        if 0 < page <= reach and stay >= 0 and age >= 0:
            time_read[reach - page] += stay / _LONG_READ
            read_lately[reach - page] += 2 * MINUTE / (MINUTE + age)

    if crowd.table:
        visited, rows = crowd.before(reach + 1)
        tallies[_VISITORS:, reach - visited] = rows.T
        tallies[_ROUTES, :reach] = np.bincount(crowd.spans_from(reach + 1), minlength=reach + 1)[1:]


def _situation(case: Case) -> tuple[float, ...]:
    start, habits = case.reach + 1, case.habits
    page, stay, age = case.context[-1] if case.context else (0, 0, 0)
    read_start = page == start and age == 0 and stay >= 0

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
        log1p(len(case.context)) - 2,
        2 * (habits.log_spans - _USUAL_LOG_SPAN * habits.jumps) / (habits.jumps + _IMAGINED_JUMPS),
    )
