"""`jumpback report`."""

from collections.abc import Iterable
from pathlib import Path

import click

from jumpback.cli.log_options import with_optional_logs
from jumpback.cli.options import with_rules, with_settings
from jumpback.core.automaton import Rules
from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.service.settings import Settings


@click.command()
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to stdout."
)
@click.option("--title", default="Where students go back", help="The page's heading.")
@with_optional_logs
@with_rules
@with_settings
def report(
    events: Iterable[Event] | None, rules: Rules, settings: Settings, output: Path | None, title: str
) -> None:
    """Write one self-contained HTML page for the instructor, on where students go back.

    It is made from LOG, or without one from the training topic. It names no student, and leaves out
    whatever fewer than 5 students did.
    """
    from jumpback.service.training_topic import read_jump_backs
    from jumpback.web.report.page import render_report

    jump_backs = read_jump_backs(settings) if events is None else find_jump_backs(events, rules)
    page = render_report(jump_backs, title).encode()
    if output is None:
        click.echo(page)
        return
    try:
        output.write_bytes(page)
    except OSError as error:
        raise JumpbackError(f"cannot write {output}: {error.strerror}") from None
    click.echo(f"Wrote {output}", err=True)
