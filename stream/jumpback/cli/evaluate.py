"""`jumpback evaluate`."""

from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from jumpback.cli.log_options import FILE, with_logs
from jumpback.cli.options import with_rules
from jumpback.core.automaton import Rules
from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event


def _picture(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
    """Checked at once, not after minutes of training."""
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("give a .png, .svg or .pdf file")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"{path.parent} is not a folder")
    return path


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Write JSON instead of tables.")
@click.option("--chart", type=FILE, callback=_picture, help="Also draw a chart: a .png, .svg or .pdf file.")
@click.option(
    "--method", "names", multiple=True, metavar="NAME", help="Only this one, such as npr+. Repeatable."
)
@click.option("--splits", type=click.IntRange(1, 20), default=5, help="Rolling splits of the later half.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="The first seed.")
@click.option("--seeds", type=click.IntRange(1, 20), default=1, help="How many seeds to average over.")
@with_rules
@with_logs
def evaluate(
    events: Iterable[Event],
    rules: Rules,
    as_json: bool,
    chart: Path | None,
    names: tuple[str, ...],
    splits: int,
    seed: int,
    seeds: int,
) -> None:
    """Compare every model and baseline, as the paper does and as in service. No servers are needed."""
    from jumpback_model import evaluation
    from jumpback_model.methods import methods_named
    from jumpback_model.tables import tables

    try:
        methods = methods_named(names)
    except JumpbackError as error:
        raise click.UsageError(str(error)) from None
    results = evaluation.evaluate(
        find_jump_backs(events, rules),
        range(seed, seed + seeds),
        splits,
        methods,
        lambda title: click.echo(f"Evaluating {title}", err=True),
    )
    click.echo(msgspec.json.format(msgspec.json.encode(results)) if as_json else tables(results))
    if chart:
        from jumpback.logs.writing import replacing
        from jumpback_model.chart import draw_chart

        with replacing(chart) as file:
            draw_chart(results, file, chart.suffix[1:])
