"""`jumpback gateway`."""

from collections.abc import Callable

import click

from jumpback.cli.options import setting, with_monitoring, with_settings
from jumpback.service.settings import Settings
from jumpback.web.limits import EVENTS_PER_MINUTE, MAX_BATCH_EVENTS


@click.command()
@setting("--host", default="127.0.0.1", help="The address to listen on.")
@setting("--port", default=8000, type=click.IntRange(1, 65535), help="The port to listen on.")
@setting("--origins", default="", metavar="URL,...", help="The other sites whose pages may call the gateway.")
@setting(
    "--rate-limit",
    default=EVENTS_PER_MINUTE,
    type=click.IntRange(MAX_BATCH_EVENTS),
    help="Events that one student may send in a minute.",
)
@click.option("--guests", is_flag=True, help="Let anyone read as a new student. For demos; loopback only.")
@with_settings
@with_monitoring
def gateway(
    settings: Settings,
    host: str,
    port: int,
    origins: str,
    rate_limit: int,
    guests: bool,
    metrics_host: str,
    metrics_port: int | None,
) -> None:
    """Let browsers send events and receive recommendations.

    Callers carry a token signed with JUMPBACK_SECRET, which must have at least 32 bytes.
    The reader page is at /, the browser client at /client.js and the API's documentation at /docs.
    """
    from jumpback.service.monitoring import serve_monitoring
    from jumpback.web.app import Access
    from jumpback.web.server import run_gateway
    from jumpback.web.tokens import read_secret

    def monitor(problem: Callable[[], str | None]) -> None:
        if metrics_port:
            serve_monitoring(metrics_host, metrics_port, problem)

    access = Access(read_secret(), origins.replace(",", " ").split(), rate_limit, guests)
    run_gateway(settings, access, host, port, monitor)
