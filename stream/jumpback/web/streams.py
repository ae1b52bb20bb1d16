"""The open streams of server-sent events, and which student each belongs to."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

from fastapi.sse import format_sse_event
from prometheus_client import Counter, Gauge

from jumpback.web.tokens import Caller

HEARTBEAT_SECONDS = 15  # keeps proxies from closing a quiet stream, and lets the client notice a dead one
BACKLOG = 1000  # messages kept for a browser that has stopped reading

_OPEN = Gauge("jumpback_gateway_streams", "Streams of recommendations that are open.")
_SENT = Counter("jumpback_gateway_recommendations", "Recommendations written to a stream.")

_Inbox = asyncio.Queue[bytes | None]  # None ends the stream


class Streams:
    def __init__(self) -> None:
        self._inboxes: dict[str, set[_Inbox]] = {}
        self._closed = False

    def count(self, student: str) -> int:
        return len(self._inboxes.get(student, ()))

    @contextmanager
    def open(self, caller: Caller) -> Iterator[AsyncIterator[bytes]]:
        """Gives the bytes of a stream that misses nothing from now until the token expires."""
        inbox = _Inbox(BACKLOG)
        inboxes = self._inboxes.setdefault(caller.student, set())
        inboxes.add(inbox)
        try:
            with _OPEN.track_inprogress():
                yield self._messages(inbox, caller.expires)
        finally:
            inboxes.remove(inbox)
            if not inboxes:
                del self._inboxes[caller.student]

    def deliver(self, student: str, recommendation: bytes | None) -> None:
        """Hand it to each of the student's streams. Never waits, so a slow browser holds up no other."""
        for inbox in self._inboxes.get(student, ()):
            if inbox.full():
                inbox.get_nowait()  # the oldest answer matters least
            inbox.put_nowait(recommendation)

    def close(self) -> None:
        """End every stream, and any that opens later."""
        self._closed = True
        for student in self._inboxes:
            self.deliver(student, None)

    async def _messages(self, inbox: _Inbox, expires: int) -> AsyncIterator[bytes]:
        yield format_sse_event(comment="connected")
        while not self._closed and (left := expires - int(time.time())) > 0:
            message = format_sse_event(comment="heartbeat")
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, HEARTBEAT_SECONDS)):
                    recommendation = await inbox.get()
                if recommendation is None:
                    return
                message = format_sse_event(data_str=recommendation.decode(errors="replace"))
                _SENT.inc()
            yield message
