"""An evaluation as text: Markdown tables, padded so that they also read well in a terminal."""

from collections.abc import Iterable, Sequence

from jumpback_model.evaluation import Evaluation, Group
from jumpback_model.methods import METHODS
from jumpback_model.paper_protocol import HITS_AT, Figures
from jumpback_model.service_protocol import FAR, MEASURES, Estimate

GROUP_TITLES = {"all": "All jumps", "far": f"Far jumps ({FAR} pages or more)", "unseen": "Unseen students"}

_HEADINGS = {
    "auc": "AUC",
    "f1": "F1",
    "mrr": "MRR",
    "log_loss": "log-loss",
    "presses_top3": "presses, top 3",
    "presses_shortcuts": "presses, shortcuts",
}


def tables(evaluation: Evaluation) -> str:
    paper = evaluation.paper
    classifying = {name: figures for name, figures in paper.items() if figures["auc"] is not None}
    sections = [
        f"Jump-backs: {evaluation.jump_backs:,}. Students: {evaluation.students:,}. "
        f"Materials: {evaluation.materials:,}. Seeds: {', '.join(map(str, evaluation.seeds))}.",
        "## The paper's protocol",
        "Trained on the first 80%. Candidates are the end pages that anyone chose from the same start page.",
        "### Prediction, with 2 negatives",
        _paper_table(classifying, ["auc", "precision", "recall", "f1"]),
        "### Ranking",
        _paper_table(paper, [f"hits@{n}" for n in HITS_AT]),
        "## As in service",
        f"Rolling splits by time: {evaluation.splits}. Every earlier page is a candidate. "
        "± is half of a 95% interval, from resampling students.",
    ]
    for name, title in GROUP_TITLES.items():
        group = evaluation.service.get(name)
        sections += [f"### {title}", _service_table(group) if group else "Too few in this log."]
    return "\n\n".join(sections)


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is of names, and the rest of figures."""
    lines = [headings, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    padded = ([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])] for name, *figures in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def _paper_table(results: dict[str, Figures], measures: Sequence[str]) -> str:
    rows = (
        [METHODS[name].title, *(f"{figures[each]:.3f}" for each in measures)]
        for name, figures in results.items()
    )
    return markdown(_headings(measures), rows)


def _service_table(group: Group) -> str:
    rows = (
        [METHODS[name].title, *map(_cell, found, found.values())] for name, found in group.methods.items()
    )
    return (
        f"Tests: {group.tests:,}. Students: {group.students:,}. "
        f"Presses with no help: {group.presses_unaided:.2f}.\n\n{markdown(_headings(MEASURES), rows)}"
    )


def _headings(measures: Sequence[str]) -> list[str]:
    return ["method", *(_HEADINGS.get(measure, measure) for measure in measures)]


def _cell(measure: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    digits = 2 if measure.startswith("presses") else 3
    return f"{estimate.mean:.{digits}f} ±{(estimate.high - estimate.low) / 2:.{digits}f}"
