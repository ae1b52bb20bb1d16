"""The gateway's two endpoints: who may send and read what, and how each refusal is worded."""

import time
from collections.abc import AsyncIterator, Iterator
from secrets import token_hex
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.sse import EventSourceResponse

from jumpback.core.errors import InvalidMessage
from jumpback.core.events import Event, decode_event
from jumpback.web import openapi
from jumpback.web.limits import MAX_BATCH_EVENTS, MAX_STREAMS, RateLimit
from jumpback.web.relay import KafkaUnavailable, Relay
from jumpback.web.tokens import Caller, InvalidToken, sign_token, verify_token

GUEST_SECONDS = 24 * 3600

_bearer = HTTPBearer(bearerFormat="JWT", description="Signed with HS256; `sub` is the student; it has `exp`.")
_split_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


def api_router(relay: Relay, secret: bytes, rate: RateLimit, guests: bool) -> APIRouter:
    router = APIRouter(prefix="/v1")

    async def identify(bearer: Annotated[HTTPAuthorizationCredentials, Depends(_bearer)]) -> Caller:
        try:
            return verify_token(secret, bearer.credentials)
        except InvalidToken as error:
            raise HTTPException(401, str(error), {"WWW-Authenticate": "Bearer"}) from None

    def charge(caller: Caller, events: int) -> None:
        if wait := rate.take(caller.student, events, time.monotonic()):
            raise HTTPException(429, f"over {rate.per_minute} events a minute", {"Retry-After": str(wait)})

    @router.post("/events", status_code=202, openapi_extra=openapi.SEND_EVENTS)
    async def send_events(request: Request, caller: Annotated[Caller, Depends(identify)]) -> Response:
        """Takes one event or a list of the caller's own. If one is refused, none is sent."""
        charge(caller, 1)  # before any work, so that refused requests count too
        parts = _split(await request.body())
        charge(caller, max(len(parts) - 1, 0))
        events = list(_own_events(parts, caller.student, relay.is_erased(caller.student)))
        try:
            await relay.publish(events)
        except KafkaUnavailable as error:
            raise HTTPException(503, str(error), {"Retry-After": "1"}) from None
        return JSONResponse({"accepted": len(events)}, 202)

    async def open_stream(
        caller: Annotated[Caller, Depends(identify)],
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        if relay.streams.count(caller.student) >= MAX_STREAMS:
            raise HTTPException(429, f"{MAX_STREAMS} streams are open already", {"Retry-After": "5"})
        with relay.streams.open(caller) as stream:  # until the response ends, however it does
            yield stream

    @router.get("/recommendations", response_class=Response, openapi_extra=openapi.RECOMMENDATIONS)
    async def follow_recommendations(
        stream: Annotated[AsyncIterator[bytes], Depends(open_stream)],
    ) -> Response:
        """Streams the caller's own recommendations as server-sent events, until the token expires."""
        unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventSourceResponse(stream, headers=unbuffered)

    if guests:

        @router.post("/guests")
        async def admit_guest() -> dict[str, str]:
            """Gives a token for a new student. The caller cannot choose which."""
            return {"token": sign_token(secret, f"guest-{token_hex(6)}", GUEST_SECONDS)}

    return router


def _split(body: bytes) -> dict[str, bytes]:
    """The JSON of each event, still unchecked, by the words that name it in a refusal."""
    if not body.lstrip().startswith(b"["):
        return {"": body}
    try:
        parts = _split_list(body)
    except (msgspec.DecodeError, RecursionError) as error:
        raise HTTPException(422, f"not JSON: {error}") from None
    if len(parts) > MAX_BATCH_EVENTS:
        raise HTTPException(413, f"the list has {len(parts):,} events; the limit is {MAX_BATCH_EVENTS}")
    return {f"event {index}: ": bytes(part) for index, part in enumerate(parts)}


def _own_events(parts: dict[str, bytes], student: str, erased: bool) -> Iterator[Event]:
    for place, part in parts.items():
        try:
            event = decode_event(part)
        except InvalidMessage as error:
            raise HTTPException(422, f"{place}{error}") from None
        if event.student != student:
            raise HTTPException(403, f"{place}student: the token is another student's")
        if erased:
            raise HTTPException(403, f"{place}student: has been erased, so nothing more is recorded")
        yield event
