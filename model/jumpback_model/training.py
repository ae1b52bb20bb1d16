"""Training a network, and judging models on jump-backs that they have not seen."""

from collections.abc import Iterable, Sequence

import numpy as np

from jumpback.core.errors import JumpbackError
from jumpback.core.jump_backs import JumpBack
from jumpback_model.cases import batches, cases_at_the_time
from jumpback_model.examples import choices, fair_sample, pairs, wanted_span
from jumpback_model.identities import Vocabulary
from jumpback_model.models import Model, Ranker, probabilities
from jumpback_model.networks import NETWORKS, npr

MIN_JUMP_BACKS = 100


class TooLittleData(JumpbackError):
    """Nothing is wrong: more jump-backs will come."""


def train(jump_backs: Iterable[JumpBack], kind: str = "npr+", seed: int = 0) -> Model:
    """The same jump-backs, in any order, and the same seed give the same model. Raises TooLittleData."""
    if kind not in NETWORKS:
        raise JumpbackError(f"no network is called {kind!r}; choose from {', '.join(NETWORKS)}")
    known = list(jump_backs)
    if len(known) < MIN_JUMP_BACKS:
        raise TooLittleData(f"too few jump-backs to train on: {len(known)} of the {MIN_JUMP_BACKS} needed")

    from jumpback_model import fitting  # PyTorch takes seconds to import

    examples, random = fair_sample(known), np.random.default_rng(seed)
    if NETWORKS[kind].forward is npr:
        vocabulary = Vocabulary.of(examples)
        weights = fitting.fit_classifier(kind, vocabulary, pairs(examples, known, vocabulary, random), seed)
    else:
        vocabulary = Vocabulary()
        weights = fitting.fit_softmax(kind, choices(examples, known, random), seed)
    students, until = frozenset(each.student for each in known), max(each.completed for each in known)
    return Model(kind, weights, vocabulary, students, len(known), until)


def log_losses(models: Sequence[Ranker], tests: Sequence[JumpBack], known: Iterable[JumpBack]) -> list[float]:
    """Each model's mean log-loss on the tests. Raises TooLittleData if there are none.

    Features come from all of `known` that completed before each test began. Needs no PyTorch.
    """
    if not tests:
        raise TooLittleData("no jump-backs are left to judge a model by")
    totals = np.zeros(len(models))
    for positions, cases in batches(cases_at_the_time(tests, known)):
        truth = range(len(cases)), [wanted_span(tests[position]) - 1 for position in positions]
        totals -= [np.log(probabilities(model, cases)[truth]).sum() for model in models]
    return [float(total) / len(tests) for total in totals]
