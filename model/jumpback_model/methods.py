"""Every model and baseline by name, each as a function from jump-backs and a seed to a Ranker."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jumpback.core.jump_backs import JumpBack
from jumpback_model.baselines import Frequency, Nearest, Random, logistic_regression, support_vector_machine
from jumpback_model.models import Ranker
from jumpback_model.training import train

Fit = Callable[[Sequence[JumpBack], int], Ranker]


class Method(NamedTuple):
    title: str
    fit: Fit
    classifier: bool = False  # it judges each page alone, and a score above 0 says yes
    has_probabilities: bool = True  # otherwise only its order means anything


def _network(kind: str) -> Fit:
    return lambda jump_backs, seed: train(jump_backs, kind, seed)


METHODS = {
    "random": Method("Random", Random),
    "nearest": Method("Nearest", Nearest, has_probabilities=False),
    "frequency": Method("Frequency", Frequency),
    "lr": Method("LR", logistic_regression, classifier=True),
    "svm": Method("SVM", support_vector_machine, classifier=True, has_probabilities=False),
    "npr-u": Method("NPR-U", _network("npr-u"), classifier=True),
    "npr-lm": Method("NPR-LM", _network("npr-lm"), classifier=True),
    "npr": Method("NPR", _network("npr"), classifier=True),
    "prior": Method("Span prior", _network("prior")),
    "npr+": Method("NPR+", _network("npr+")),
}
