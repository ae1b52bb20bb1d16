"""The one interface of every model and baseline, and a trained network that has it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from jumpback_model.cases import Case
from jumpback_model.identities import Vocabulary
from jumpback_model.networks import NETWORKS

Scores = NDArray[np.floating]

_LOWEST_SCORE = -60.0  # below the best: no earlier page is ever impossible, so log-loss stays finite


class Ranker(Protocol):
    def scores(self, cases: Sequence[Case]) -> Scores:
        """Log-odds by case and span - 1, as wide as the longest reach. Beyond a case's own, anything."""


def probabilities(ranker: Ranker, cases: Sequence[Case]) -> NDArray[np.float64]:
    """A softmax over each case's earlier pages, by span - 1, and zero beyond its reach."""
    scores = ranker.scores(cases).astype(np.float64)
    reachable = np.arange(scores.shape[1]) < np.array([[case.reach] for case in cases])
    scores -= np.maximum.reduce(scores, 1, keepdims=True, where=reachable, initial=-np.inf)
    odds = np.exp(np.maximum(scores, _LOWEST_SCORE), out=np.zeros(scores.shape), where=reachable)
    odds /= np.add.reduce(odds, 1, keepdims=True)
    return odds


def likeliest_first(chances: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each row's columns in order. Ties go to the nearest page."""
    return (-chances).argsort(1, "stable")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A network that can be stored and served. Needs NumPy only."""

    kind: str
    weights: Mapping[str, NDArray[np.float32]]
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    students: frozenset[str] = frozenset()  # all whose jump-backs it learned from
    trained_on: int = 0  # jump-backs
    learned_until: int = 0  # when the last of them was completed: only later ones can test it

    def scores(self, cases: Sequence[Case]) -> Scores:
        network = NETWORKS[self.kind]
        scores: Scores = network.forward(self.weights, network.inputs(self.vocabulary, cases))
        return scores

    def learned_from(self, student: str) -> bool:
        return student in self.students

    @cached_property
    def digest(self) -> str:
        """Of everything in the model."""
        weights = sorted((name, array.tobytes()) for name, array in self.weights.items())
        origin = (sorted(self.students), self.trained_on, self.learned_until)
        content = (self.kind, weights, self.vocabulary, *origin)
        return blake2b(msgspec.msgpack.encode(content), digest_size=16).hexdigest()

    @cached_property
    def name(self) -> str:
        return f"{self.kind}-{self.digest[:10]}" if self.trained_on else "fallback"

    def __repr__(self) -> str:
        return f"<Model {self.name}>"


FALLBACK = Model("prior", {"slopes": np.array([0, 0, -1.7, 0, 0], np.float32)})
"""Needs no training: a power law under which about half of all jumps go back one page."""
