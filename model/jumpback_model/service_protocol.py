"""The experiment that matches service: train on the past, rank every earlier page, and count presses."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from jumpback.core.jump_backs import JumpBack
from jumpback_model.cases import Case, batches, cases_at_the_time
from jumpback_model.history import span_of
from jumpback_model.methods import Method
from jumpback_model.models import Ranker, likeliest_first, probabilities
from jumpback_model.shortcuts import SHOWN, best_spans, presses
from jumpback_model.splits import Split

TRAINING_SHARE = 0.5  # of the first split
FAR = 4  # pages
MEASURES = ("hits@1", "hits@3", "hits@5", "mrr", "log_loss", "presses_top3", "presses_shortcuts")
RESAMPLES = 1000

Floats = NDArray[np.float64]


class Estimate(msgspec.Struct):
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float


def outcomes(splits: Sequence[Split], method: Method, seeds: Sequence[int]) -> Floats:
    """By test of all the splits, and by measure: the mean over the seeds. NaN where it has no meaning."""
    found = [np.empty((0, len(MEASURES)))]
    for split in splits:
        tests, rankers = split.tests, [method.fit_to(split, seed) for seed in seeds]
        measured = np.empty((len(tests), len(MEASURES)))
        for positions, cases in batches(cases_at_the_time(tests, split.known)):
            spans = [span_of(tests[position]) for position in positions]
            measured[list(positions)] = np.mean([_measure(ranker, cases, spans) for ranker in rankers], 0)
        found.append(measured)
    by_test = np.concatenate(found)
    if not method.has_probabilities:
        by_test[:, [MEASURES.index("log_loss"), MEASURES.index("presses_shortcuts")]] = np.nan
    return by_test


def is_far(jump_back: JumpBack) -> bool:
    return span_of(jump_back) >= FAR


def resampled_means(values: Floats, students: Iterable[str]) -> Floats:
    """Each column's mean in each resample. Whole students are drawn, since one student's jumps are alike.

    The same students give the same draws, so two methods' results can be compared resample by resample.
    """
    _, owners, counts = np.unique(list(students), return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, owners, values)
    random = np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(len(counts), size=len(counts)), minlength=len(counts))
        for _ in range(RESAMPLES)
    )
    return np.array([drawn @ sums / (drawn @ counts) for drawn in draws])


def estimates(values: Floats, students: Iterable[str]) -> list[Estimate | None]:
    """One for each column, or None where it holds NaN."""
    lows, highs = np.percentile(resampled_means(values, students), [2.5, 97.5], axis=0).tolist()
    columns = zip(values.mean(0).tolist(), lows, highs, strict=True)
    return [None if np.isnan(mean) else Estimate(mean, low, high) for mean, low, high in columns]


def _measure(ranker: Ranker, cases: Sequence[Case], spans: Sequence[int]) -> Floats:
    chances, truth = probabilities(ranker, cases), np.array(spans) - 1
    order = likeliest_first(chances)
    rank = (order == truth[:, None]).argmax(1) + 1
    tops = [(row[: min(SHOWN, case.reach)] + 1).tolist() for row, case in zip(order, cases, strict=True)]
    shortcuts = best_spans(chances, [case.reach for case in cases])
    return np.column_stack(
        [
            *(rank <= n for n in (1, 3, 5)),
            1 / rank,
            -np.log(chances[range(len(cases)), truth]),
            *(list(map(presses, spans, shown)) for shown in (tops, shortcuts)),
        ]
    )
