"""`jumpback train`."""

from collections.abc import Iterable
from pathlib import Path

import click

from jumpback.cli.log_options import FILE, with_logs
from jumpback.cli.options import with_rules
from jumpback.core.automaton import Rules
from jumpback.core.engine import find_jump_backs
from jumpback.core.events import Event


@click.command()
@click.option("-o", "--output", type=FILE, required=True, help="The model file to write, as safetensors.")
@click.option(
    "--kind", type=click.Choice(["npr+", "npr"]), default="npr+", help="npr is the paper's network."
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="The same seed gives the same model.")
@with_rules
@with_logs
def train(events: Iterable[Event], rules: Rules, output: Path, kind: str, seed: int) -> None:
    """Train a model on logs, and print its name. No servers are needed.

    Try it with `jumpback backtest`, or put it in service with `jumpback models load`.
    """
    from jumpback.logs.writing import replacing
    from jumpback_model import training
    from jumpback_model.files import dump_model

    model = training.train(find_jump_backs(events, rules), kind, seed)
    with replacing(output) as file:
        file.write(dump_model(model))
    click.echo(f"Trained on {model.trained_on:,} jump-backs, and wrote {output}.", err=True)
    click.echo(model.name)
