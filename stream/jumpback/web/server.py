"""Runs the gateway: connect to Kafka, listen, and on a signal finish what was accepted."""

import gc
import ipaddress
import logging
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
import uvloop

from jumpback.core.errors import JumpbackError
from jumpback.service.settings import Settings
from jumpback.service.topics import create_topics
from jumpback.web.app import Access, create_app
from jumpback.web.relay import PATIENCE_SECONDS, Relay
from jumpback.web.streams import Streams

log = logging.getLogger(__name__)

Monitor = Callable[[Callable[[], str | None]], None]


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, streams: Streams) -> None:
        super().__init__(config)
        self._streams = streams

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._streams.close()  # uvicorn waits for every response, and these would never end
        await super().shutdown(sockets)


def run_gateway(settings: Settings, access: Access, host: str, port: int, monitor: Monitor) -> None:
    """Block until SIGTERM or SIGINT. `monitor` is handed the health check. Raises JumpbackError."""
    if access.guests and not _is_loopback(host):
        raise JumpbackError("--guests lets anyone in, so --host must be a loopback address such as 127.0.0.1")
    create_topics(settings)
    _allow_many_connections()
    uvloop.run(_serve(settings, access, host, port, monitor))


async def _serve(settings: Settings, access: Access, host: str, port: int, monitor: Monitor) -> None:
    relay = Relay(settings)
    config = uvicorn.Config(
        create_app(relay, access),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=120,  # longer than most stays on a page, and than a load balancer's idle time
        timeout_graceful_shutdown=PATIENCE_SECONDS + 1,
    )
    server = _Server(config, relay.streams)
    monitor(relay.problem)
    async with relay.connected():
        # Uvicorn raises the signal again once it has stopped, which by default would kill us there.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, server.handle_exit)
        # When a hall flips together, the collector would keep walking requests that are all still alive.
        gc.freeze()
        gc.set_threshold(50_000)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=config.backlog)
        except OSError as error:
            place = f"{host}:{port} (--host and --port, or JUMPBACK_HOST and JUMPBACK_PORT)"
            raise JumpbackError(f"cannot listen on {place}: {error.strerror}") from None
        log.info("listening on http://%s:%d/", f"[{host}]" if ":" in host else host, port)
        await server.serve([listener])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _allow_many_connections() -> None:
    """A student holds two sockets, so the usual soft limit of 1,024 files would seat half a lecture hall."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65_536 if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError):  # macOS may have a lower ceiling than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
