"""`jumpback serve`."""

import os
import signal
import subprocess
from contextlib import ExitStack, suppress

import click

from jumpback.cli.options import setting, with_settings
from jumpback.core.errors import JumpbackError
from jumpback.local.process import jumpback_command
from jumpback.service.redis_clients import new_redis
from jumpback.service.settings import Settings
from jumpback.service.topics import create_topics
from jumpback.web.tokens import read_secret

SERVICES = ("worker", "trainer", "gateway")


@click.command()
@setting("--port", default=8000, type=click.IntRange(1, 65535), help="The gateway's port.")
@setting("--metrics-port", type=click.IntRange(1, 65533), help="The worker's; the others take the next two.")
@with_settings
def serve(settings: Settings, port: int, metrics_port: int | None) -> None:
    """Run a worker, the trainer and the gateway together. If one ends, all do.

    Their other settings come from the JUMPBACK_* variables.
    """
    read_secret()
    new_redis(settings).close()
    create_topics(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    env = os.environ | settings.to_env() | {"JUMPBACK_PORT": str(port)}
    with suppress(KeyboardInterrupt), ExitStack() as exits:
        names = {}
        for number, service in enumerate(SERVICES):
            metrics = ["--metrics-port", metrics_port + number] if metrics_port else []
            command = map(str, jumpback_command(service, *metrics))
            child = exits.enter_context(subprocess.Popen(list(command), env=env))
            exits.callback(child.terminate)
            names[child.pid] = service
        pid, status = os.wait()
        raise JumpbackError(f"the {names[pid]} ended with status {os.waitstatus_to_exitcode(status)}")
