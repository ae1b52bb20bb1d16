"""Rounds that alternate the builds, and the Markdown tables of what they measured."""

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.builds import Build
from benchmarks.stage import Stage

MB = 1e6
Figures = dict[str, float]


@dataclass
class Result:
    """Every round's figures. One failure voids them all."""

    rounds: list[Figures] = field(default_factory=list)
    failure: str = ""

    def median(self, figure: str) -> float:
        return median(figures[figure] for figures in self.rounds)

    def cell(self, figure: str) -> str:
        """The median, and the range where there is one."""
        values = [figures[figure] for figures in self.rounds]
        low, middle, high = map(number, (min(values), median(values), max(values)))
        return middle if low == high else f"{middle} ({low} to {high})"


def alternate(
    stage: Stage, builds: Iterable[Build], measure: Callable[[Build], Figures], once: Collection[Build] = ()
) -> dict[Build, Result]:
    """Builds take turns, so that a drift of the machine falls on all alike. Those in `once` get one."""
    results = {build: Result() for build in builds if not stage.builds or build.name in stage.builds}
    for round_number in range(stage.rounds):
        for build, result in results.items():
            if round_number and (build in once or result.failure):
                continue
            try:
                result.rounds.append(measure(build))
            except Exception as error:
                result.failure = failed(str(error) or repr(error))
            latest = result.failure or ", ".join(f"{k} {number(v)}" for k, v in result.rounds[-1].items())
            print(f"{build.name}: {latest}", file=sys.stderr, flush=True)
    return results


def compare(title: str, results: dict[Build, Result], ratios: Sequence[str] = ()) -> None:
    """A row for each build and a column for each figure; then, for `ratios`, the first build's over each."""
    done = [result for result in results.values() if not result.failure]
    figures = list(done[0].rounds[0]) if done else ["result"]
    first_build, first = next(iter(results.items()), (None, None))
    ratios = ratios if len(done) > 1 and not first.failure else ()
    rows = []
    for build, result in results.items():
        if result.failure:
            cells = [result.failure, *[""] * (len(figures) + len(ratios) - 1)]
        else:
            cells = [
                *map(result.cell, figures),
                *(f"{first.median(f) / result.median(f):.2f}" for f in ratios),
            ]
        rows.append([build.name, *cells, build.state])
    print_table(
        title, ["build", *figures, *(f"{first_build.name} ÷ this, {f}" for f in ratios), "state"], rows
    )


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
        print(f"\n### {title}\n", *lines, sep="\n", flush=True)


def number(value: float) -> str:
    """Three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{round(value, 3):.3g}"


def failed(reason: str) -> str:
    """A table's cell, with the end of the reason."""
    return f"**failed**: {' '.join(reason.replace('|', '/').split())[-200:]}"
