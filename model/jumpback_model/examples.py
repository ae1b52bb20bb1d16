"""Jump-backs turned into what a model trains on. Time and memory are bounded whatever one student sends."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jumpback.core.jump_backs import JumpBack
from jumpback_model.cases import batches, cases_at_the_time, completion_order
from jumpback_model.features import PAGE_FEATURES, SITUATION_FEATURES, Features, describe
from jumpback_model.history import followed_advice, span_of
from jumpback_model.identities import Identities, Vocabulary

MAX_EXAMPLES = 60_000
MIN_SHARE = 200  # examples that any one student may give
CANDIDATES = 48  # pages in an example's softmax
NEGATIVES = 2

_UNREACHABLE = -1e4

EndPages = dict[tuple[str, int], list[int]]


class Choices(NamedTuple):
    """For a softmax: each example's candidates, and which one the student chose."""

    features: Features
    offsets: NDArray[np.float32]  # added to the scores: the log of how many pages a candidate stands for
    chosen: NDArray[np.intp]


class Pairs(NamedTuple):
    """For the paper's classifiers: one candidate each, right or wrong, in order of time."""

    identities: Identities
    labels: NDArray[np.float32]


def fair_sample(jump_backs: Iterable[JumpBack]) -> list[JumpBack]:
    """The latest jump-backs, oldest first, with no student giving over five times the usual number."""
    latest_first = sorted(jump_backs, key=completion_order, reverse=True)
    share = max(MIN_SHARE, 5 * median_low(Counter(each.student for each in latest_first).values() or [0]))
    taken: Counter[str] = Counter()
    sample = []
    for each in latest_first:
        taken[each.student] += 1
        if taken[each.student] <= share:
            sample.append(each)
    return sample[:MAX_EXAMPLES][::-1]


def wanted_span(jump_back: JumpBack) -> int:
    """The span to learn from. A shortcut that was taken shows roughly how far, so it is blurred.

    Learning its exact page would teach a model its own advice; leaving it out, that far jumps have ceased.
    """
    span = span_of(jump_back)
    if not followed_advice(jump_back):
        return span
    blur = min(span // 4, 3)
    return min(span - blur + jump_back.time % (2 * blur + 1), jump_back.start_page - 1)


def choices(examples: Sequence[JumpBack], known: Sequence[JumpBack], random: Generator) -> Choices:
    """Beyond CANDIDATES earlier pages, one page is drawn from each of that many bands, wider with distance.

    The true page stands for its band. With the offsets, the fit is consistent with a softmax over all pages.
    """
    count, width = len(examples), min(CANDIDATES, max(each.start_page for each in examples) - 1)
    pages = np.zeros((count, len(PAGE_FEATURES), width), np.float32)
    situation = np.zeros((count, len(SITUATION_FEATURES)), np.float32)
    offsets, chosen = np.zeros((count, width), np.float32), np.zeros(count, np.intp)
    steps = np.arange(width + 1)
    for positions, cases in batches(cases_at_the_time(examples, known)):
        rows = list(positions)
        reach = np.array([[case.reach] for case in cases])
        truth = np.array([[wanted_span(examples[row]) - 1] for row in rows])
        edges = steps + ((reach - width).clip(0) * (steps / width) ** 4).astype(np.intp)
        low, high = edges[:, :-1], edges[:, 1:]
        holds_truth = (low <= truth) & (truth < high)
        drawn = np.where(holds_truth, truth, random.integers(low, high)).clip(max=reach - 1)
        features = describe(cases)
        pages[rows], situation[rows] = (
            np.take_along_axis(features.pages, drawn[:, None], 2),
            features.situation,
        )
        offsets[rows] = np.where(low < reach, np.log(high - low), _UNREACHABLE)
        chosen[rows] = holds_truth.argmax(1)
    return Choices(Features(pages, situation), offsets, chosen)


def end_pages(jump_backs: Iterable[JumpBack]) -> EndPages:
    """The paper's list, for each material and start page, of the pages that anyone went back to."""
    seen = defaultdict(set)
    for each in jump_backs:
        seen[each.material, each.start_page].add(each.end_page)
    return {start: sorted(pages) for start, pages in seen.items()}


def negatives(jump_back: JumpBack, span: int, listed: EndPages, random: Generator) -> list[int]:
    """The spans of two other end pages from the paper's list, or of as many as there are."""
    start = jump_back.start_page
    others = [start - page for page in listed[jump_back.material, start] if start - page != span]
    return [others[i] for i in random.permutation(len(others))[:NEGATIVES]]


def pairs(
    examples: Sequence[JumpBack], known: Sequence[JumpBack], vocabulary: Vocabulary, random: Generator
) -> Pairs:
    listed = end_pages(examples)
    parts, order, labels = [], [], []
    for positions, cases in batches(cases_at_the_time(examples, known)):
        rows, spans = [], []
        for row, position in enumerate(positions):
            span = wanted_span(examples[position])
            for candidate in (span, *negatives(examples[position], span, listed, random)):
                rows.append(row)
                spans.append(candidate)
                order.append(position)
                labels.append(candidate == span)
        every_page = vocabulary.identify(cases)
        ends = every_page.ends[rows, np.array(spans) - 1, None]
        parts.append([*(part[rows] for part in every_page[:-1]), ends])
    by_time = np.argsort(order, kind="stable")
    identities = Identities(*(np.concatenate(part)[by_time] for part in zip(*parts, strict=True)))
    return Pairs(identities, np.array(labels, np.float32)[by_time])
