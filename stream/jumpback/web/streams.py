"""The open streams of server-sent events, and which student each belongs to."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi.sse import format_sse_event
from prometheus_client import Counter, Gauge

from jumpback.web.tokens import Caller

HEARTBEAT_SECONDS = 15  # keeps proxies from closing a quiet stream, and lets the client notice a dead one
BACKLOG = 1000  # messages kept for a browser that has stopped reading

_OPEN = Gauge("jumpback_gateway_streams", "Streams of recommendations that are open.")
_SENT = Counter("jumpback_gateway_recommendations", "Recommendations written to a stream.")


class Streams:
    def __init__(self) -> None:
        self._queues: dict[str, set[asyncio.Queue[bytes | None]]] = {}
        self._closed = False

    def count(self, student: str) -> int:
        return len(self._queues.get(student, ()))

    def deliver(self, student: str, recommendation: bytes) -> None:
        """Hand it to each of the student's streams. Never waits, so a slow browser holds up no other."""
        for queue in self._queues.get(student, ()):
            _put(queue, recommendation)

    def close(self) -> None:
        """End every stream, and any that opens later."""
        self._closed = True
        for queues in self._queues.values():
            for queue in queues:
                _put(queue, None)

    async def follow(self, caller: Caller) -> AsyncIterator[bytes]:
        """Yield a stream's bytes until the token expires. Nothing is missed after the first."""
        queue: asyncio.Queue[bytes | None] = asyncio.Queue(BACKLOG)
        queues = self._queues.setdefault(caller.student, set())
        queues.add(queue)
        _OPEN.inc()
        try:
            yield format_sse_event(comment="connected")
            while not self._closed and (left := caller.expires - int(time.time())) > 0:
                message = format_sse_event(comment="heartbeat")
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, HEARTBEAT_SECONDS)):
                        recommendation = await queue.get()
                    if recommendation is None:
                        return
                    message = format_sse_event(data_str=recommendation.decode(errors="replace"))
                    _SENT.inc()
                yield message
        finally:
            _OPEN.dec()
            queues.remove(queue)
            if not queues:
                del self._queues[caller.student]


def _put(queue: asyncio.Queue[bytes | None], item: bytes | None) -> None:
    if queue.full():
        queue.get_nowait()  # the oldest answer matters least
    queue.put_nowait(item)
