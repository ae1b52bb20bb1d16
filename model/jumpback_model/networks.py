"""The networks' weights and forward passes.

Each pass uses only what PyTorch tensors and NumPy arrays share, so training and serving run the same lines,
and a worker never imports PyTorch. It returns a score for each case and candidate page.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jumpback_model.cases import Case
from jumpback_model.features import PAGE_FEATURES, SITUATION_FEATURES, SPAN_FEATURES, Features, describe
from jumpback_model.identities import Identities, Vocabulary

Array = Any  # a NumPy array or a PyTorch tensor
Weights = Mapping[str, Array]
Shapes = dict[str, tuple[int, ...]]
Dropout = Callable[[Array], Array]

HIDDEN = 48
NPR_EMBEDDING, NPR_FIRST, NPR_SECOND = 16, 64, 32  # the paper gives no sizes


def _no_dropout(values: Array) -> Array:
    return values


def span_prior(w: Weights, x: Features, drop: Dropout = _no_dropout) -> Array:
    """Distance alone: a power law that may bend."""
    return w["slopes"] @ x.pages[:, : len(SPAN_FEATURES)]


def npr_plus(w: Weights, x: Features, drop: Dropout = _no_dropout) -> Array:
    """A slope for each feature of a page, tilted by the situation, plus a hidden layer over both."""
    slopes = w["slopes"] + x.situation @ w["tilts"]
    hidden = w["from_page"] @ x.pages + (x.situation @ w["from_situation"] + w["bias"])[:, :, None]
    return (slopes[:, None] @ x.pages)[:, 0] + w["out"] @ drop(hidden.clip(min=0))


def npr(w: Weights, x: Identities, drop: Dropout = _no_dropout) -> Array:
    """The paper's equations 1 to 4, before the sigmoid.

    The first layer of a concatenation is the sum of a layer for each part, so the parts that all of a case's
    candidates share are computed once. NPR-U and NPR-LM lack one part's weights.
    """
    shared = w["pages"][x.start] @ w["from_start"] + w["bias"]
    if "students" in w:
        shared = shared + w["students"][x.student] @ w["from_student"] + x.preferences @ w["from_preferences"]
    if "materials" in w:
        shared = shared + w["materials"][x.material] @ w["from_material"] + x.length @ w["from_length"]
    first = drop((w["pages"][x.ends] @ w["from_end"] + shared[:, None]).clip(min=0))
    second = drop((first @ w["second"] + w["second_bias"]).clip(min=0))
    return second @ w["out"] + w["out_bias"]


class Network(NamedTuple):
    forward: Callable[..., Array]
    inputs: Callable[[Vocabulary, Sequence[Case]], Features | Identities]
    shapes: Callable[[Vocabulary], Shapes]


def _npr_plus_shapes(_: Vocabulary) -> Shapes:
    pages, situation = len(PAGE_FEATURES), len(SITUATION_FEATURES)
    return {
        "slopes": (pages,),
        "tilts": (situation, pages),
        "from_page": (HIDDEN, pages),
        "from_situation": (situation, HIDDEN),
        "bias": (HIDDEN,),
        "out": (HIDDEN,),
    }


def _npr_network(students: bool = True, materials: bool = True) -> Network:
    def shapes(known: Vocabulary) -> Shapes:
        embedded = (NPR_EMBEDDING, NPR_FIRST)
        shapes: Shapes = {
            "pages": (1 + len(known.pages), NPR_EMBEDDING),
            "from_start": embedded,
            "from_end": embedded,
            "bias": (NPR_FIRST,),
            "second": (NPR_FIRST, NPR_SECOND),
            "second_bias": (NPR_SECOND,),
            "out": (NPR_SECOND,),
            "out_bias": (1,),
        }
        if students:
            shapes["students"] = (1 + len(known.students), NPR_EMBEDDING)
            shapes |= {"from_student": embedded, "from_preferences": (2, NPR_FIRST)}
        if materials:
            shapes["materials"] = (1 + len(known.materials), NPR_EMBEDDING)
            shapes |= {"from_material": embedded, "from_length": (1, NPR_FIRST)}
        return shapes

    return Network(npr, Vocabulary.identify, shapes)


NETWORKS = {
    "npr+": Network(npr_plus, lambda _, cases: describe(cases), _npr_plus_shapes),
    "prior": Network(
        span_prior, lambda _, cases: describe(cases), lambda _: {"slopes": (len(SPAN_FEATURES),)}
    ),
    "npr": _npr_network(),
    "npr-u": _npr_network(students=False),
    "npr-lm": _npr_network(materials=False),
}
