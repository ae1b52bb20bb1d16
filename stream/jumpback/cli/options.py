"""Flags that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from jumpback.core.automaton import Rules
from jumpback.core.times import SECOND
from jumpback.service.settings import Settings

Command = Callable[..., None]


def setting(flag: str, **details: Any) -> Callable[[Command], Command]:
    """A flag that can also be given as its `JUMPBACK_*` variable."""
    variable = "JUMPBACK_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, **details)


def with_settings(command: Command) -> Command:
    """Adds the servers' flags, and passes `settings`."""

    @setting("--kafka", default=Settings.kafka, metavar="HOST:PORT", help="Kafka's bootstrap servers.")
    @setting("--redis", default=Settings.redis, metavar="URL", help="Redis's address.")
    @setting("--prefix", default=Settings.prefix, help="Names the topics, consumer groups and Redis keys.")
    @wraps(command)
    def run(kafka: str, redis: str, prefix: str, **others: Any) -> None:
        command(settings=Settings.from_env(kafka=kafka, redis=redis, prefix=prefix), **others)

    return run


def with_rules(command: Command) -> Command:
    """Adds the automaton's thresholds, and passes `rules`."""
    usual = Rules()
    seconds: dict[str, Any] = {"type": click.FloatRange(0, 86_400), "metavar": "SECONDS"}

    @setting("--min-read", default=usual.min_read_ms / SECOND, help="A shorter stay is a glance.", **seconds)
    @setting("--max-read", default=usual.max_read_ms / SECOND, help="A longer stay is time away.", **seconds)
    @wraps(command)
    def run(min_read: float, max_read: float, **others: Any) -> None:
        command(rules=Rules(round(min_read * SECOND), round(max_read * SECOND)), **others)

    return run


def with_monitoring(command: Command) -> Command:
    """Adds `metrics_host` and `metrics_port`. There is no default port: services may share a machine."""
    host = setting("--metrics-host", default="127.0.0.1", help="Where /metrics and /healthz listen.")
    port = setting("--metrics-port", type=click.IntRange(1, 65535), help="Serve /metrics and /healthz here.")
    return host(port(command))
