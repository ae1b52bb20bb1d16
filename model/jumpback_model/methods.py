"""Every model and baseline by name, each as a function from jump-backs and a seed to a Ranker."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jumpback.core.errors import JumpbackError
from jumpback.core.jump_backs import JumpBack
from jumpback_model.baselines import Frequency, Nearest, Random, logistic_regression, support_vector_machine
from jumpback_model.models import Ranker
from jumpback_model.splits import Split
from jumpback_model.training import train

Fit = Callable[[Sequence[JumpBack], int], Ranker]


class Method(NamedTuple):
    title: str
    fit: Fit
    classifier: bool = False  # it judges each page alone, and a score above 0 says yes
    has_probabilities: bool = True  # otherwise only its order means anything
    keeps_counting: bool = False  # it is given the whole history, and takes from it only each case's past

    def fit_to(self, split: Split, seed: int) -> Ranker:
        return self.fit(split.known if self.keeps_counting else split.training, seed)


def _network(kind: str) -> Fit:
    return lambda jump_backs, seed: train(jump_backs, kind, seed)


METHODS = {
    "random": Method("Random", Random),
    "nearest": Method("Nearest", Nearest, has_probabilities=False),
    "frequency": Method("Frequency", Frequency, keeps_counting=True),
    "lr": Method("LR", logistic_regression, classifier=True),
    "svm": Method("SVM", support_vector_machine, classifier=True, has_probabilities=False),
    "npr-u": Method("NPR-U", _network("npr-u"), classifier=True),
    "npr-lm": Method("NPR-LM", _network("npr-lm"), classifier=True),
    "npr": Method("NPR", _network("npr"), classifier=True),
    "prior": Method("Span prior", _network("prior")),
    "npr+": Method("NPR+", _network("npr+")),
}


def methods_named(names: Sequence[str]) -> dict[str, Method]:
    """All of them, if none is named. Raises JumpbackError."""
    if unknown := set(names) - set(METHODS):
        raise JumpbackError(f"no method is called {min(unknown)!r}; choose from {', '.join(METHODS)}")
    return {name: METHODS[name] for name in names or METHODS}
