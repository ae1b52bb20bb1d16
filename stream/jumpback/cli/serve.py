"""`jumpback serve`."""

import os
import signal
import subprocess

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
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for number, service in enumerate(SERVICES):
            metrics = ["--metrics-port", metrics_port + number] if metrics_port else []
            children[service] = subprocess.Popen(list(map(str, jumpback_command(service, *metrics))), env=env)
        pid, status = os.wait()
        [service] = (service for service, child in children.items() if child.pid == pid)
        raise JumpbackError(f"the {service} ended with status {os.waitstatus_to_exitcode(status)}")
    except KeyboardInterrupt:
        pass
    finally:
        for child in children.values():
            child.terminate()
        for child in children.values():
            child.wait()
