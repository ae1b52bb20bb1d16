"""`jumpback publish`."""

from collections.abc import Iterable

import click

from jumpback.cli.log_options import with_logs_or_pipe
from jumpback.cli.options import with_settings
from jumpback.core.events import Event
from jumpback.service.settings import Settings


@click.command()
@click.option(
    "--speed",
    type=click.FloatRange(0.001),
    metavar="N",
    help="N times real time.  [default: as fast as possible]",
)
@with_settings
@with_logs_or_pipe
def publish(events: Iterable[Event], settings: Settings, speed: float | None) -> None:
    """Send logs to the events topic as live traffic.

    Files and folders are merged by time. With - alone, lines of standard input are sent as they arrive.
    """
    from jumpback.logs.tally import counted
    from jumpback.service import publishing
    from jumpback.service.topics import EVENTS

    sent = publishing.publish(settings, events, speed)
    click.echo(f"Sent {counted(sent, 'event')} to {settings.name(EVENTS)}.", err=True)
