"""`jumpback simulate`."""

import sys
from pathlib import Path

import click

from jumpback.cli.log_options import with_output
from jumpback.core.events import MAX_PAGE
from jumpback.logs import simulation


@click.command()
@click.option("--students", type=click.IntRange(1), default=simulation.STUDENTS)
@click.option("--materials", type=click.IntRange(1), default=simulation.MATERIALS)
@click.option("--events", type=click.IntRange(0), default=simulation.EVENTS)
@click.option(
    "--pages",
    type=click.IntRange(2, MAX_PAGE),
    nargs=2,
    default=simulation.PAGES,
    metavar="LOW HIGH",
    help="The range of the materials' lengths.",
)
@click.option("--seed", default=0, help="The same seed gives the same course.")
@with_output
def simulate(
    students: int, materials: int, events: int, pages: tuple[int, int], seed: int, output: Path | None
) -> None:
    """Write the events of a simulated course, as JSON Lines on stdout. Every name in it begins with sim-."""
    from jumpback.logs.writing import write_events

    write_events(simulation.simulate(students, materials, events, seed, pages), output or sys.stdout.buffer)
