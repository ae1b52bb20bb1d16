"""`jumpback trainer`."""

import signal
from contextlib import closing, suppress

import click

from jumpback.cli.options import setting, with_monitoring, with_settings
from jumpback.service.monitoring import serve_monitoring
from jumpback.service.settings import Settings
from jumpback.service.trainer.coach import Schedule
from jumpback.service.trainer.trainer import Trainer


@click.command()
@setting("--kind", type=click.Choice(["npr+", "npr"]), default="npr+", help="The network to train.")
@setting(
    "--retrain-every",
    type=click.FloatRange(0),
    default=Schedule.every_seconds,
    metavar="SECONDS",
    help="How long a few new jump-backs wait. A tenth more are trained on at once.",
)
@click.option("--once", is_flag=True, help="Catch up, train if there is anything new, and exit.")
@with_monitoring
@with_settings
def trainer(
    settings: Settings,
    kind: str,
    retrain_every: float,
    once: bool,
    metrics_host: str,
    metrics_port: int | None,
) -> None:
    """Learn from jump-backs and publish models.

    Keeps the history of students and materials fresh in Redis, and retrains as jump-backs arrive. A new model
    goes into service only if it does no worse than the old one and the span prior on the latest data.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if once:
        with closing(Trainer(settings, kind, Schedule(every_seconds=0))) as service:
            click.echo(service.run_once())
        return
    with suppress(KeyboardInterrupt), closing(Trainer(settings, kind, Schedule(retrain_every))) as service:
        if metrics_port:
            serve_monitoring(metrics_host, metrics_port, service.problem)
        service.run()
