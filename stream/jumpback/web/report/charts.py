"""The report's chart, as SVG. It holds numbers and fixed words only, never an id."""

from io import BytesIO
from itertools import islice

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from jumpback.web.report.tally import Group, Material

MAX_ARCS = 120
MAX_BANDS = 8
_LABELLED = 5
_BLUE, _ORANGE, _GREEN, _SOFT, _LINE = "#1f5fa8", "#c9621a", "#2f8f6b", "#566473", "#d5dce4"
_HALF_TURN = np.linspace(0, np.pi, 25)


@rc_context(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "jumpback",  # the same data gives the same file
        "axes.edgecolor": _LINE,
        "axes.labelcolor": _SOFT,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "xtick.color": _SOFT,
        "ytick.color": _SOFT,
    }
)
def route_chart(material: Material) -> bytes:
    """An arc for each route, over the students who reread and who left each page."""
    routes = dict(islice(material.routes.items(), MAX_ARCS))
    bands = dict(islice(material.far.items(), MAX_BANDS))
    spans = [start - end for start, end in routes] + [start - end + material.stretch for start, end in bands]
    sky = _height(max(spans, default=0), material.pages) + 0.05  # inches, like every height here

    figure = Figure((10.4, sky + 2.5))
    arcs, bars = figure.subplots(2, sharex=True, height_ratios=(sky, 2))
    figure.subplots_adjust(left=0.06, right=0.975, top=1, bottom=0.5 / (sky + 2.5), hspace=0)
    arcs.set_ylim(0, sky)
    arcs.set_axis_off()
    for (start, end), share in _shares(bands):
        outer = _arc(material.last(start) + 0.5, end - 0.5, material.pages)
        inner = _arc(max(start - 1, material.last(end)) + 0.5, material.last(end) + 0.5, material.pages)
        outline = np.concatenate([outer, inner[::-1]])
        arcs.fill(*outline.T, facecolor=(_GREEN, 0.04 + 0.14 * share), edgecolor=(_GREEN, 0.4), linewidth=0.5)
    for (start, end), share in _shares(routes):
        points = _arc(start, end, material.pages)
        arcs.plot(*points.T, color="#1c2733", linewidth=0.4 + 2.4 * share**1.5, alpha=0.3 + 0.5 * share)

    _draw_bars(bars, material.reread, 1, _BLUE, material.pages)
    _draw_bars(bars, material.left, -1, _ORANGE, material.pages)
    most = max((group.students for group in (*material.left.values(), *material.reread.values())), default=1)
    bars.axhline(0, color=_LINE, linewidth=1)
    bars.set(xlim=(0.4, material.pages + 0.6), ylim=(-1.3 * most, 1.3 * most))
    bars.set(xlabel="page", ylabel="students")
    bars.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=(1, 2, 5, 10)))
    bars.yaxis.set_major_locator(MaxNLocator(7, integer=True, symmetric=True, steps=(1, 2, 5, 10)))
    bars.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(value):,.0f}"))

    drawing = BytesIO()
    figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return drawing.getvalue()


def _shares(routes: dict[tuple[int, int], Group]) -> list[tuple[tuple[int, int], float]]:
    """Each route with its students as a share of the largest group's, which is drawn last."""
    most = max((group.students for group in routes.values()), default=1)
    return [(route, group.students / most) for route, group in reversed(routes.items())]


def _height(span: float, pages: int) -> float:
    return 2.1 * float((span / pages) ** 0.5)


def _arc(start: float, end: float, pages: int) -> NDArray[np.float64]:
    across = end + (start - end) * (1 + np.cos(_HALF_TURN)) / 2
    return np.column_stack([across, np.sin(_HALF_TURN) * _height(start - end, pages)])


def _draw_bars(axes: Axes, groups: dict[int, Group], sign: int, colour: str, pages: int) -> None:
    width = min(24, max(1, 480 / pages))  # the plot is about 690 points wide
    bars = [[(page, 0), (page, sign * group.students)] for page, group in groups.items()]
    axes.add_collection(LineCollection(bars, colors=colour, linewidths=width, capstyle="butt"))
    tallest = list(groups)[:_LABELLED]
    for rank, page in enumerate(tallest):
        if all(abs(page - other) > pages / 22 for other in tallest[:rank]):  # about the width of a label
            tip, side = (page, sign * groups[page].students), "bottom" if sign > 0 else "top"
            axes.annotate(
                f"p. {page}",
                tip,
                (0, 2 * sign),
                textcoords="offset points",
                ha="center",
                va=side,
                color=colour,
            )
