"""The three pages that leave the fewest presses to expect. Exact, and close to linear in pages.

Pages are named here by their span from the start page. The back button serves like a fourth shortcut,
fixed at span 1, so this is the k-median problem on a line. With G(x) = Σ p(span) · max(x - span, 0),
shortcuts at spans a ≤ b ≤ c leave, up to a constant and a factor of two,

    G(a) - G((1 + a) / 2) - G((a + b) / 2)   +   G(b)   +   G(c) - c / 2 - G((b + c) / 2)

presses. Given b, the best a and the best c are independent, and neither falls as b rises, since G is
convex. Spans out of order only overstate the cost, so the search need not exclude them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SHOWN = 3
_TRY_ALL_UP_TO = 200  # spans; beyond this, narrowing the search is quicker than trying every pair
_NARROWING = 4

Floats = NDArray[np.float64]


def presses(span: int, shown: Sequence[int]) -> int:
    """The fewer of flipping all the way back, and taking a shortcut then flipping from there."""
    return min([span, *(1 + abs(span - shortcut) for shortcut in shown)])


def best_spans(probabilities: Floats, reaches: Sequence[int]) -> list[list[int]]:
    """Each row's shortcuts, nearest first. Column 0 is span 1, and a row is zero beyond its reach."""
    rows, width = probabilities.shape
    g = np.zeros((rows, 2 * width))  # 2G at every half span, from span 1
    np.add.accumulate(np.add.accumulate(probabilities, 1).repeat(2, 1)[:, :-1], 1, out=g[:, 1:])
    whole = g[:, ::2]
    alone = np.empty((rows, 2, width))  # the terms in a alone, and in c alone
    np.subtract(whole, g[:, :width], out=alone[:, 0])
    np.subtract(whole, np.arange(width), out=alone[:, 1])
    row, step = g.strides
    between = np.ndarray((rows, width, width), g.dtype, g, strides=(row, step, step))  # g[a + b], as a view

    if width <= _TRY_ALL_UP_TO:
        least = np.minimum.reduce(alone[..., None] - between[:, None], 2)
    else:
        least = np.array([[_narrow_down(side, g[i]) for side in alone[i]] for i in range(rows)])
    middles = (least[:, 0] + least[:, 1] + whole).argmin(1)
    outers = (alone - between[np.arange(rows), None, middles]).argmin(2)
    return [
        _distinct({a + 1, b + 1, c + 1}, reach)
        for (a, c), b, reach in zip(outers.tolist(), middles.tolist(), reaches, strict=True)
    ]


def _narrow_down(alone: Floats, g: Floats) -> Floats:
    """For each b, the least `alone[x] - g[x + b]`. The best x of a few b bound those of the b between."""
    stride = width = len(alone)
    solved, best = np.array([0, width]), np.array([0, width - 1])
    while True:
        stride = max(stride // _NARROWING, 1)
        b = np.arange(0, width, stride)
        after = solved.searchsorted(b, "right")
        low = best[after - 1]
        counts = best[after] - low + 1
        starts = counts.cumsum() - counts
        x = np.arange(starts[-1] + counts[-1]) + (low - starts).repeat(counts)
        costs = alone[x] - g[x + b.repeat(counts)]
        least = np.minimum.reduceat(costs, starts)
        if stride == 1:
            return least
        hits = np.flatnonzero(costs == least.repeat(counts))
        found = np.maximum.accumulate(x[hits[hits.searchsorted(starts)]])  # rounding can reorder near ties
        solved, best = np.append(b, width), np.append(found, width - 1)


def _distinct(spans: set[int], reach: int) -> list[int]:
    """Where fewer than three shortcuts are of any use, the nearest other pages make up the number."""
    if len(spans) < SHOWN or max(spans) > reach:
        useful = [span for span in spans if span <= reach]
        spare = [span for span in range(1, min(reach, SHOWN) + 1) if span not in spans]
        return sorted((useful + spare)[:SHOWN])
    return sorted(spans)
