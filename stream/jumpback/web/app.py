"""The gateway as one web application: the API, its documentation, the browser client and the reader."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import Counter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from jumpback.core.errors import JumpbackError
from jumpback.web import openapi, vendor
from jumpback.web.api import api_router
from jumpback.web.limits import EVENTS_PER_MINUTE, MAX_BODY_BYTES, RateLimit
from jumpback.web.relay import Relay

STATIC = Path(__file__).with_name("static")

_REFUSALS = Counter("jumpback_gateway_refusals", "Requests that were refused.", ["status"])


@dataclass(frozen=True)
class Access:
    """Who may use the gateway, from where and how much."""

    secret: bytes = field(repr=False)
    origins: Sequence[str] = ()
    events_per_minute: int = EVENTS_PER_MINUTE
    guests: bool = False

    def __post_init__(self) -> None:
        for origin in self.origins:  # anything else would match no browser, and fail in silence
            if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9.:\[\]_-]+", origin):
                raise JumpbackError(
                    f"--origins or JUMPBACK_ORIGINS: {origin!r} is not like https://lms.example.edu "
                    "(lower case, with no path or final slash)"
                )


def create_app(relay: Relay, access: Access) -> FastAPI:
    app = FastAPI(
        title="Jumpback gateway",
        summary="Browsers send a student's events, and receive that student's recommendations.",
        version=version("jumpback"),
        docs_url=None,  # FastAPI's own pages load their scripts from the network
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
    )
    app.add_middleware(
        CORSMiddleware,
        allow_origins=access.origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
        expose_headers=["Retry-After"],
        max_age=7200,
    )
    app.include_router(api_router(relay, access.secret, RateLimit(access.events_per_minute), access.guests))

    @app.get("/healthz", response_class=PlainTextResponse)
    async def health() -> Response:
        """200 while Kafka answers, otherwise 503."""
        problem = relay.problem()
        return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, refusal: HTTPException) -> Response:
        _REFUSALS.labels(refusal.status_code).inc()
        return await http_exception_handler(request, refusal)

    @app.exception_handler(ClientDisconnect)
    async def forget(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)  # a phone lost its signal in mid-request: no fault of ours

    _add_pages(app)
    app.openapi()["components"]["schemas"] = openapi.SCHEMAS
    return app


def _add_pages(app: FastAPI) -> None:
    """Their links are all relative, so that a proxy can serve the gateway under any path."""

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("reader/")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        if vendor.missing():
            advice = "This page needs `python -m jumpback.web.vendor`. The same facts are in openapi.json.\n"
            return PlainTextResponse(advice)
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=app.title,
            swagger_js_url="vendor/swagger-ui-dist/swagger-ui-bundle.js",
            swagger_css_url="vendor/swagger-ui-dist/swagger-ui.css",
            swagger_favicon_url="reader/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    files = GZipMiddleware(_Files(directory=STATIC, html=True), compresslevel=1)
    for path in ("/client.js", "/reader/{file:path}", "/vendor/{file:path}"):
        app.router.routes.append(Route(path, files))


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"  # or an upgrade could mix old and new scripts
        return response
