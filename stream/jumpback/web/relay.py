"""The gateway's side of Kafka: events go in, and recommendations come out to the open streams."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from secrets import token_hex

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError
from prometheus_client import Counter, Histogram

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event, encode_event
from jumpback.service.erased import Erasures
from jumpback.service.kafka_clients import kafka_failure, kafka_options
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, RECOMMENDATIONS
from jumpback.web.streams import Streams

PATIENCE_SECONDS = 5

_EVENTS = Counter("jumpback_gateway_events", "Events that Kafka has acknowledged.")
_PUBLISH = Histogram("jumpback_gateway_publish_seconds", "How long a request waited for Kafka.")

log = logging.getLogger(__name__)


class KafkaUnavailable(JumpbackError):
    """Kafka did not acknowledge in time. It may have some of the events all the same."""


class Relay:
    """Create it in a running loop, and use it inside `connected()`."""

    def __init__(self, settings: Settings) -> None:
        self.streams = Streams()
        self._answering = True
        self._tasks: list[asyncio.Task[None]] = []
        self._settings = settings
        self._topic = settings.name(EVENTS)
        options = {**kafka_options(settings), "request_timeout_ms": PATIENCE_SECONDS * 1000}
        # Not idempotent: aiokafka would then retry for ever, and deliver a refused batch long after the
        # browser had sent it elsewhere. The copy that a retry can leave is dropped by the worker, by its id.
        self._producer = AIOKafkaProducer(**options, acks="all", max_batch_size=1 << 19)
        # In no group, so every gateway reads every answer, and a student may connect to any of them.
        self._consumer = AIOKafkaConsumer(
            settings.name(RECOMMENDATIONS), **options, auto_offset_reset="latest"
        )
        self._erasures = Erasures(settings)
        self._clients = (self._producer, self._consumer, self._erasures.consumer)

    def is_erased(self, student: str) -> bool:
        return student.encode() in self._erasures.keys

    def problem(self) -> str | None:
        """None if healthy. Any thread may ask."""
        if any(task.done() for task in self._tasks):
            return "Kafka is no longer read"
        return None if self._answering else "Kafka does not answer"

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """No recommendation sent after entering is missed. Raises JumpbackError."""
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._disconnect)
            try:
                for client in self._clients:
                    await client.start()
                await self._producer.partitions_for(self._topic)
                await self._consumer.seek_to_end()
                await self._erasures.catch_up()
            except (KafkaError, TimeoutError) as error:
                raise kafka_failure(self._settings, repr(error)) from None
            for job in (_keep_reading(self._forward), _keep_reading(self._erasures.follow), self._watch()):
                task = asyncio.create_task(job)
                self._tasks.append(task)
                stack.callback(task.cancel)
            yield

    async def publish(self, events: Sequence[Event]) -> None:
        """Return once every replica in sync has them all, in order. Raises KafkaUnavailable."""
        for event in events:
            event.id = event.id or token_hex(12)
        send = self._producer.send
        try:
            with _PUBLISH.time():
                async with asyncio.timeout(PATIENCE_SECONDS):
                    receipts = [await send(self._topic, encode_event(e), e.student.encode()) for e in events]
                    await asyncio.gather(*receipts)
        except (KafkaError, TimeoutError):
            raise KafkaUnavailable("Kafka has not confirmed the events; send them again") from None
        _EVENTS.inc(len(events))

    async def _forward(self) -> None:
        while True:
            for records in (await self._consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    if record.key and record.value:
                        self.streams.deliver(record.key.decode(errors="replace"), record.value)

    async def _watch(self) -> None:
        """Notice an outage even while no student is sending."""
        while True:
            await asyncio.sleep(2)
            answered = await self._producer.client.force_metadata_update()
            if self._answering and not answered:
                log.warning("Kafka at %s does not answer", self._settings.kafka)
            elif answered and not self._answering:
                log.info("Kafka answers again")
            self._answering = answered

    async def _disconnect(self) -> None:
        with suppress(TimeoutError):  # every event that got a 202 is in Kafka already
            async with asyncio.timeout(2):
                # While Kafka is down, aiokafka's `stop` lets its own tasks' cancellation escape.
                await asyncio.gather(*(client.stop() for client in self._clients), return_exceptions=True)
        for task in self._tasks:
            if task.done() and not task.cancelled():
                task.result()  # a bug ended it, and keeps its traceback


async def _keep_reading(read: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await read()
        except KafkaError as error:
            log.warning("cannot read from Kafka: %r", error)
            await asyncio.sleep(1)
