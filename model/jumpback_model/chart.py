"""An evaluation as a picture: how often each method is right, and how many presses it leaves."""

from typing import IO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jumpback_model.evaluation import Evaluation, Group
from jumpback_model.methods import METHODS
from jumpback_model.tables import GROUP_TITLES

_GREY, _BLUE = "#b4bcc6", "#1f6fb2"
_HITS = {"hits@3": ("among the first 3", _GREY), "hits@1": ("first", _BLUE)}
_PRESSES = {"presses_top3": ("its 3 likeliest pages", _GREY), "presses_shortcuts": ("its 3 shortcuts", _BLUE)}
_BAR = 0.38


def draw_chart(evaluation: Evaluation, file: IO[bytes], form: str) -> None:
    """`form` is png, svg or pdf."""
    everything = evaluation.service["all"]
    shown = [name for name in ("all", "far") if name in evaluation.service]
    figure = Figure(figsize=(13, 1.8 + 0.42 * len(everything.methods)), layout="constrained")
    hits, *others = figure.subplots(1, 1 + len(shown), sharey=True)

    _bars(hits, everything, _HITS)
    hits.set(
        title=GROUP_TITLES["all"], xlabel="Share with the right page ranked (higher is better)", xlim=(0, 1)
    )
    hits.set_yticks(range(len(everything.methods)), [METHODS[name].title for name in everything.methods])
    hits.invert_yaxis()
    for axes, name in zip(others, shown, strict=True):
        group = evaluation.service[name]
        axes.axvline(group.presses_unaided, color="black", linestyle=":", label="no help")
        _bars(axes, group, _PRESSES)
        axes.set(title=GROUP_TITLES[name], xlabel="Presses to reach the page (lower is better)")
    for axes in (hits, *others):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3, frameon=False, fontsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"{everything.tests:,} later jump-backs, with 95% intervals from resampling students")
    figure.savefig(file, format=form, dpi=120)


def _bars(axes: Axes, group: Group, measures: dict[str, tuple[str, str]]) -> None:
    for offset, (measure, (label, colour)) in zip((-_BAR / 2, _BAR / 2), measures.items(), strict=True):
        bars = {
            row + offset: each for row, found in enumerate(group.methods.values()) if (each := found[measure])
        }
        axes.barh(list(bars), [each.mean for each in bars.values()], _BAR, color=colour, label=label)
        lows, highs = [each.low for each in bars.values()], [each.high for each in bars.values()]
        axes.hlines(list(bars), lows, highs, color="black", linewidth=0.8)
