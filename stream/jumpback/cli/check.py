"""`jumpback check`."""

from time import time
from typing import TYPE_CHECKING

import click

from jumpback.cli.log_options import with_logs
from jumpback.cli.options import with_rules
from jumpback.core.automaton import Rules
from jumpback.core.times import SECOND

if TYPE_CHECKING:
    from jumpback.logs.reading import Log


@click.command()
@with_rules
@with_logs
def check(events: "Log", rules: Rules) -> None:
    """Say what is in a log and what looks wrong with it.

    A LOG is a file, a folder, or - for standard input. The exit status is 1 only if it cannot be read.
    """
    from jumpback.logs.checking import check_log

    findings = check_log(events, rules, now=round(time() * SECOND))
    for label, fact in findings.facts.items():
        click.echo(f"{label:<17}{fact}")
    click.echo()
    click.echo("\n".join(f"Warning: {warning}" for warning in findings.warnings) or "Nothing looks wrong.")
