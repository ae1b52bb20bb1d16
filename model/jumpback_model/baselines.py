"""What the networks are compared with: the paper's four baselines, and the nearest pages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from xxhash import xxh3_64_intdigest

from jumpback.core.jump_backs import JumpBack
from jumpback_model.cases import Case, completion_order
from jumpback_model.examples import fair_sample, pairs
from jumpback_model.history import span_of
from jumpback_model.identities import Identities, Vocabulary
from jumpback_model.models import Scores


def _spans(cases: Sequence[Case]) -> Scores:
    return np.tile(np.arange(1.0, max(case.reach for case in cases) + 1), (len(cases), 1))


class Random:
    """Every earlier page is as likely as any other, in an order drawn afresh for each case."""

    def __init__(self, _: Sequence[JumpBack], seed: int) -> None:
        self.seed = seed

    def scores(self, cases: Sequence[Case]) -> Scores:
        scores = _spans(cases)
        for row, case in zip(scores, cases, strict=True):
            draw = xxh3_64_intdigest(f"{case.student} {case.time} {self.seed}".encode())
            row[:] = np.random.default_rng(draw).uniform(0, 1e-6, len(row))
        return scores


class Nearest:
    """The page before, then the one before that: what the back button offers."""

    def __init__(self, _: Sequence[JumpBack], seed: int) -> None:
        pass

    def scores(self, cases: Sequence[Case]) -> Scores:
        return -_spans(cases)


class Frequency:
    """The commonest end pages from this start page, before the case began. Ties go to the nearest."""

    def __init__(self, jump_backs: Sequence[JumpBack], seed: int) -> None:
        self.completions: defaultdict[tuple[str, int], dict[int, list[int]]] = defaultdict(dict)  # by span
        for each in sorted(jump_backs, key=completion_order):
            self.completions[each.material, each.start_page].setdefault(span_of(each), []).append(
                each.completed
            )

    def scores(self, cases: Sequence[Case]) -> Scores:
        counts = _spans(cases) ** -1.5  # at most 1: breaks ties, and leaves no page impossible
        for row, case in zip(counts, cases, strict=True):
            for span, times in self.completions.get((case.material, case.reach + 1), {}).items():
                row[span - 1] += bisect_left(times, case.time)
        scores: Scores = np.log(counts)
        return scores


class Linear:
    """A scikit-learn classifier, given NPR's inputs with the ids one-hot, and NPR's negatives."""

    def __init__(self, classifier: Any, jump_backs: Sequence[JumpBack], seed: int) -> None:
        examples = fair_sample(jump_backs)
        self.vocabulary = Vocabulary.of(examples)
        identities, labels = pairs(examples, jump_backs, self.vocabulary, np.random.default_rng(seed))
        # A log in which no start page has two end pages gives no negatives, and nothing to tell apart.
        self.classifier = None if labels.all() else classifier.fit(self._one_hot(identities), labels)

    def scores(self, cases: Sequence[Case]) -> Scores:
        if self.classifier is None:
            return np.ones_like(_spans(cases))
        scores: Scores = self.classifier.decision_function(self._one_hot(self.vocabulary.identify(cases)))
        return scores.reshape(len(cases), -1)

    def _one_hot(self, x: Identities) -> Any:
        """A row for each case and candidate."""
        known, candidates = self.vocabulary, x.ends.shape[1]
        blocks = [
            (x.student.repeat(candidates), known.students),
            (x.material.repeat(candidates), known.materials),
            (x.start.repeat(candidates), known.pages),
            (x.ends.ravel(), known.pages),
        ]
        numbers = sparse.csr_array(np.hstack([x.preferences, x.length]).repeat(candidates, 0))
        one_hots = (sparse.eye_array(1 + len(names), format="csr")[rows] for rows, names in blocks)
        return sparse.hstack([numbers, *one_hots], format="csr")


def logistic_regression(jump_backs: Sequence[JumpBack], seed: int) -> Linear:
    return Linear(LogisticRegression(max_iter=1000), jump_backs, seed)


def support_vector_machine(jump_backs: Sequence[JumpBack], seed: int) -> Linear:
    """Linear: the paper names no kernel, and a kernel's cost grows with the square of the log."""
    return Linear(LinearSVC(dual=False), jump_backs, seed)
