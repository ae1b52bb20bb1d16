"""The demo's result: recommendations beside what the students then did."""

from collections.abc import Sequence
from operator import attrgetter
from statistics import mean

import click

from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import Recommendation
from jumpback.service.worker.scorecard import presses_with

EXAMPLES = 3  # each of near and of far jumps, evenly spaced in time and so not picked to flatter
FAR = 4


def print_summary(answers: Sequence[Recommendation], jump_backs: Sequence[JumpBack], simulated: bool) -> None:
    asked = {(a.student, a.material, a.session, a.page, a.time): a for a in answers}
    pairs = [
        (jump, answer)
        for jump in sorted(jump_backs, key=attrgetter("time", "id"))
        if (answer := asked.get((jump.student, jump.material, jump.session, jump.start_page, jump.time)))
    ]
    near = [(jump, answer) for jump, answer in pairs if jump.start_page - jump.end_page < FAR]
    far = [(jump, answer) for jump, answer in pairs if jump.start_page - jump.end_page >= FAR]
    for group in near, far:
        for jump, answer in group[:: max(1, len(group) // EXAMPLES)][:EXAMPLES]:
            _print_example(jump, answer)

    models = ", ".join(sorted({answer.model for answer in answers})) or "no model"
    label = " (simulated students)" if simulated else ""
    click.echo(f"{len(answers):,} recommendations by {models}; {len(jump_backs):,} new jump-backs{label}.")
    if pairs:
        first, top = (mean(j.end_page in [r.page for r in a.ranked[:k]] for j, a in pairs) for k in (1, 5))
        click.echo(
            f"The page they went to was ranked first {first:.0%} of the time, in the top five {top:.0%}."
        )
    if far:
        unaided, aided = (
            mean(j.start_page - j.end_page for j, _ in far),
            mean(presses_with(a, j) for j, a in far),
        )
        click.echo(
            f"{len(far):,} jumps of {FAR}+ pages: {unaided:.1f} presses each, {aided:.1f} with shortcuts."
        )


def _print_example(jump: JumpBack, answer: Recommendation) -> None:
    click.echo(f"{jump.student} flipped back from page {jump.start_page} of {jump.material}")
    click.echo("  likeliest  " + ", ".join(f"{r.page} ({r.probability:.0%})" for r in answer.ranked[:3]))
    click.echo("  shortcuts  " + ", ".join(f"{s.page} ({s.reason})" for s in answer.shortcuts))
    click.echo(f"  then read  {jump.end_page}\n")
