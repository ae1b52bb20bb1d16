"""The two pages that an operator's tools poll: /metrics and /healthz."""

from collections.abc import Callable
from http.server import ThreadingHTTPServer
from threading import Thread

from prometheus_client import MetricsHandler

from jumpback.core.errors import JumpbackError


def serve_monitoring(host: str, port: int, problem: Callable[[], str | None]) -> None:
    """Serve from a thread, which answers even when the service is stuck. `problem` gives None if healthy."""

    class Handler(MetricsHandler):
        def do_GET(self) -> None:
            if self.path != "/healthz":
                super().do_GET()
                return
            found = problem()
            self.send_response(503 if found else 200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{found or 'ok'}\n".encode())

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        place = f"{host}:{port} (--metrics-port or JUMPBACK_METRICS_PORT)"
        raise JumpbackError(f"cannot listen on {place}: {error.strerror}") from None
    Thread(target=server.serve_forever, name="monitoring", daemon=True).start()
