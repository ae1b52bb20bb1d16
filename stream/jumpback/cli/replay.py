"""`jumpback replay`."""

from collections.abc import Iterable

import click

from jumpback.cli.log_options import with_logs
from jumpback.cli.options import with_rules, with_settings
from jumpback.core.automaton import Rules
from jumpback.core.engine import find_jump_backs
from jumpback.core.events import Event
from jumpback.service.settings import Settings


@click.command()
@with_settings
@with_rules
@with_logs
def replay(events: Iterable[Event], rules: Rules, settings: Settings) -> None:
    """Backfill: send the jump-backs of old logs to the trainer.

    A LOG is a file, a folder, or - for standard input. Give all of them in one run, in any order.
    It is safe beside live traffic, and to run again, as after an interruption.
    """
    from jumpback.logs.tally import counted
    from jumpback.service import backfill
    from jumpback.service.topics import JUMP_BACKS

    replayed = backfill.replay(settings, find_jump_backs(events, rules))
    erased = f"; left out {replayed.erased:,} of erased students" if replayed.erased else ""
    click.echo(
        f"Sent {counted(replayed.sent, 'jump-back')} to {settings.name(JUMP_BACKS)}{erased}.", err=True
    )
