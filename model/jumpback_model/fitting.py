"""Gradient descent, in PyTorch. The only module that imports it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from jumpback_model.examples import Choices, Pairs
from jumpback_model.features import PAGE_FEATURES, SPAN_FEATURES, Features
from jumpback_model.identities import Identities, Vocabulary
from jumpback_model.models import FALLBACK
from jumpback_model.networks import NETWORKS

Arrays = dict[str, NDArray[np.float32]]

BATCH = 256  # the paper's

NPR_RATE, NPR_DROPOUT = 0.001, 0.2  # the paper's
NPR_PATIENCE = 5  # epochs
NPR_MAX_EPOCHS, NPR_MAX_STEPS = 300, 12_000

SOFTMAX_RATE, SOFTMAX_DROPOUT = 0.02, 0.3
SOFTMAX_EPOCHS = 25
SOFTMAX_MIN_STEPS, SOFTMAX_MAX_STEPS = 300, 2500


class Module(nn.Module):
    """Any of the networks, with its weights as parameters."""

    def __init__(self, kind: str, vocabulary: Vocabulary, dropout: nn.Module) -> None:
        super().__init__()
        self.network, self.dropout = NETWORKS[kind], dropout
        shapes = self.network.shapes(vocabulary)
        self.weights = nn.ParameterDict({name: _initial(name, shape) for name, shape in shapes.items()})

    def forward(self, inputs: Features | Identities) -> Tensor:
        scores: Tensor = self.network.forward(self.weights, inputs, self.dropout)
        return scores

    def arrays(self) -> Arrays:
        return {name: weight.detach().numpy().copy() for name, weight in self.weights.items()}


def fit_softmax(kind: str, examples: Choices, seed: int) -> Arrays:
    """Fit NPR+ or the span prior. Both start as the fallback, and move as far as evidence takes them."""
    total = len(examples.chosen)
    steps = min(max(SOFTMAX_EPOCHS * total // BATCH, SOFTMAX_MIN_STEPS), SOFTMAX_MAX_STEPS)
    offsets, chosen = torch.from_numpy(examples.offsets), torch.from_numpy(examples.chosen)
    stiffness = _stiffness(total)
    with _repeatable(seed):
        # A unit is dropped for all of a case's pages or for none, since they compete in one softmax.
        module = Module(kind, Vocabulary(), nn.Dropout1d(SOFTMAX_DROPOUT))
        optimiser = torch.optim.Adam(module.parameters(), SOFTMAX_RATE, fused=True)
        for step, rows in enumerate(islice((rows for _ in count() for rows in _epoch(total)), steps)):
            optimiser.param_groups[0]["lr"] = SOFTMAX_RATE * (1 - step / steps)
            optimiser.zero_grad()
            scores = module(_take(examples.features, rows)) + offsets[rows]
            torch.autograd.backward(cross_entropy(scores, chosen[rows]))
            for name, weight in module.weights.items():
                pull = weight.detach() - _usual_slopes(len(weight)) if name == "slopes" else weight.detach()
                weight.grad += stiffness[name][..., : weight.shape[-1]] * pull / total
            optimiser.step()
    return module.arrays()


def fit_classifier(kind: str, vocabulary: Vocabulary, examples: Pairs, seed: int) -> Arrays:
    """Fit NPR or a variant as the paper does, stopping early by the loss on the latest tenth."""
    labels = torch.from_numpy(examples.labels)
    total = len(labels) * 9 // 10

    def loss(rows: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(module(_take(examples.identities, rows))[:, 0], labels[rows])

    with _repeatable(seed):
        module = Module(kind, vocabulary, nn.Dropout(NPR_DROPOUT))
        optimiser = torch.optim.Adam(module.parameters(), NPR_RATE, fused=True)
        best, best_loss, best_epoch = module.arrays(), float("inf"), 0
        for epoch in range(min(NPR_MAX_EPOCHS, NPR_MAX_STEPS * BATCH // total)):
            module.train()
            for rows in _epoch(total):
                optimiser.zero_grad()
                torch.autograd.backward(loss(rows))
                optimiser.step()
            module.eval()
            with torch.no_grad():
                latest = loss(torch.arange(total, len(labels))).item()
            if latest < best_loss:
                best, best_loss, best_epoch = module.arrays(), latest, epoch
            elif epoch - best_epoch >= NPR_PATIENCE:
                break
    return best


def _stiffness(examples: int) -> dict[str, Tensor]:
    """The precision of a Gaussian prior on each weight. On a small log it silences the hidden layer."""
    of_span = torch.arange(len(PAGE_FEATURES)) <= len(SPAN_FEATURES)  # and the first page
    hidden = torch.tensor([20 * (1000 / examples) ** 1.25])
    return {
        "slopes": torch.where(of_span, 1.0, 10.0),
        "tilts": torch.where(of_span, 150.0, 1000.0),
        "from_page": hidden,
        "from_situation": hidden,
        "bias": torch.zeros(1),
        "out": hidden,
    }


def _usual_slopes(features: int) -> Tensor:
    return nn.functional.pad(torch.from_numpy(FALLBACK.weights["slopes"]), (0, features - len(SPAN_FEATURES)))


def _initial(name: str, shape: tuple[int, ...]) -> Tensor:
    if name == "slopes":
        return _usual_slopes(shape[0]).clone()
    if name == "tilts" or name.endswith("bias"):
        return torch.zeros(shape)
    weight = torch.randn(shape) * (0.05 if name == "out" else 0.2)
    if name in ("students", "materials", "pages"):
        weight[0] = 0  # the row of all that training did not see
    return weight


def _epoch(total: int) -> tuple[Tensor, ...]:
    return torch.randperm(total).chunk(-(-total // BATCH))


def _take(inputs: Any, rows: Tensor) -> Any:
    return type(inputs)(*(torch.from_numpy(part).index_select(0, rows) for part in inputs))


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread is also the quickest for networks this small. The caller's settings are put back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
