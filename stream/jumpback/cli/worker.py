"""`jumpback worker`."""

from collections.abc import Callable
from typing import Any

import click
import uvloop

from jumpback.cli.options import Command, setting, with_monitoring, with_rules, with_settings
from jumpback.service.monitoring import serve_monitoring
from jumpback.service.redis_clients import new_redis
from jumpback.service.settings import Settings
from jumpback.service.topics import create_topics
from jumpback.service.worker.agent import run_worker
from jumpback.service.worker.health import Health
from jumpback.service.worker.tuning import Tuning


def seconds(flag: str, default: float, least: float, help: str) -> Callable[[Command], Command]:
    return setting(flag, default=default, type=click.FloatRange(least, 10**9), metavar="SECONDS", help=help)


@click.command()
@with_settings
@with_rules
@with_monitoring
@seconds("--max-request-age", Tuning.max_request_age, 0, "A request that waited longer gets no answer.")
@seconds("--checkpoint-every", Tuning.checkpoint_every, 0, "The most work that a crash repeats.")
@seconds("--session-timeout", Tuning.session_timeout, 1, "How long Kafka waits for a silent worker.")
@seconds("--stalled-after", Tuning.stalled_after, 5, "/healthz fails after this long with no progress.")
@setting("--batch-size", default=Tuning.batch_size, type=click.IntRange(1), help="The most events at a time.")
def worker(settings: Settings, metrics_host: str, metrics_port: int | None, **tuned: Any) -> None:
    """Turn events into jump-backs and recommendations. Workers share the partitions among themselves."""
    new_redis(settings).close()
    create_topics(settings)
    tuning = Tuning(**tuned)
    health = Health(tuning.stalled_after)
    if metrics_port:
        serve_monitoring(metrics_host, metrics_port, health.problem)
    uvloop.run(run_worker(settings, tuning, health))
