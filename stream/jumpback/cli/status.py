"""`jumpback status`."""

import sys
from http.client import HTTPException
from urllib.request import urlopen

import click
import orjson

from jumpback.cli.options import with_settings
from jumpback.service.settings import Settings
from jumpback.service.status import Finding, examine


@click.command()
@click.option(
    "--gateway", metavar="URL", help="Also ask the gateway there; Kafka and Redis know nothing of it."
)
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@with_settings
def status(settings: Settings, gateway: str | None, as_json: bool) -> None:
    """Say what is running and what is wrong.

    Exits with status 1 if anything is wrong.
    """
    if gateway and not gateway.startswith(("http://", "https://")):
        raise click.UsageError("--gateway must be an http:// or https:// URL")
    findings = examine(settings) + ([_ask_gateway(gateway)] if gateway else [])
    ok = all(finding.ok for finding in findings)
    if as_json:
        click.echo(orjson.dumps({"ok": ok, "findings": findings}))
    else:
        for finding in findings:
            mark = click.style("ok   ", fg="green") if finding.ok else click.style("WRONG", fg="red")
            click.echo(f"{mark}  {finding.part:<8}  {finding.detail}")
    sys.exit(0 if ok else 1)


def _ask_gateway(url: str) -> Finding:
    try:
        with urlopen(f"{url.rstrip('/')}/healthz", timeout=5):
            return Finding("gateway", True, "running")
    except (OSError, ValueError, HTTPException) as error:
        return Finding("gateway", False, f"its health check failed: {error}")
