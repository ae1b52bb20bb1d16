"""`jumpback backtest`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from jumpback.cli.log_options import FILE, with_logs
from jumpback.cli.options import with_rules
from jumpback.core.automaton import Rules
from jumpback.core.events import Event
from jumpback.core.recommendations import encode_recommendation


@click.command()
@click.option("--model", "path", type=FILE, help="From `jumpback train`. Without one, the fallback answers.")
@with_rules
@with_logs
def backtest(events: Iterable[Event], rules: Rules, path: Path | None) -> None:
    """Write the recommendations that the service would have sent, as JSON Lines. No servers are needed.

    Each knows only the jump-backs completed before it. For a fair test, train the model on an earlier log.
    """
    from jumpback_model import backtesting
    from jumpback_model.files import read_model
    from jumpback_model.models import FALLBACK

    model, count = read_model(path) if path else FALLBACK, 0
    for recommendation in backtesting.backtest(model, events, rules):
        sys.stdout.buffer.write(encode_recommendation(recommendation) + b"\n")
        count += 1
    click.echo(f"Recommendations from {model.name}: {count:,}.", err=True)
