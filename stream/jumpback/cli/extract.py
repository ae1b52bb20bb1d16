"""`jumpback extract`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from jumpback.cli.log_options import with_logs, with_output
from jumpback.cli.options import with_rules
from jumpback.core.automaton import EMITTED, Rules
from jumpback.core.engine import Engine, run_log
from jumpback.core.events import Event


@click.command()
@with_output
@with_rules
@with_logs
def extract(events: Iterable[Event], rules: Rules, output: Path | None) -> None:
    """Write the jump-backs of logs, as JSON Lines on stdout. No servers are needed.

    A LOG is a file, a folder, or - for standard input.
    """
    from jumpback.logs.tally import counted
    from jumpback.logs.writing import write_jump_backs

    engine = Engine(rules)
    write_jump_backs(run_log(events, engine), output or sys.stdout.buffer)
    resent = f"; {counted(engine.resent, 'event')} repeated an id and counted once" if engine.resent else ""
    click.echo(f"Found {counted(engine.outcomes.endings[EMITTED], 'jump-back')}{resent}.", err=True)
