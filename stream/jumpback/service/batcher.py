"""Records that must reach Kafka, packed into whole batches: many times quicker than sending each."""

import asyncio
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaTimeoutError

from jumpback.core.errors import JumpbackError
from jumpback.service.kafka_clients import kafka_options
from jumpback.service.settings import Settings

REQUEST_MS = 15_000


def new_async_producer(settings: Settings, **tuning: Any) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **kafka_options(settings), request_timeout_ms=REQUEST_MS, max_batch_size=512 * 1024, **tuning
    )


class Batcher:
    """Create it in a running loop, and start its producer. After any exception, drop it.

    An idempotent one doubles no record and never gives up on Kafka, so its caller must set a deadline.
    """

    def __init__(self, settings: Settings, idempotent: bool = False) -> None:
        self.producer = new_async_producer(settings, acks="all", enable_idempotence=idempotent)
        self.backed_up = False
        self._settings, self._idempotent = settings, idempotent
        self._batches: dict[tuple[str, int], list[Any]] = {}
        self._deliveries: list[asyncio.Future[Any]] = []
        self._sending = asyncio.Lock()
        self._interrupted = False

    async def partitions_of(self, topic: str) -> int:
        return len(await self.producer.partitions_for(self._settings.name(topic)))

    def add(self, topic: str, partition: int, key: bytes | None, value: bytes) -> None:
        batches = self._batches.setdefault((topic, partition), [])
        while not batches or batches[-1].append(key=key, value=value, timestamp=None) is None:
            self.backed_up |= bool(batches)
            batches.append(self.producer.create_batch())

    async def send(self) -> None:
        """Hand all that was added to the producer. Blocks while Kafka is behind."""
        async with self._sending:
            if self._interrupted:
                raise JumpbackError("an earlier send failed halfway, so its records cannot be confirmed")
            waiting, self._batches, self.backed_up = self._batches, {}, False
            self._interrupted = True
            for (topic, partition), batches in waiting.items():
                for batch in batches:
                    self._deliveries.append(await self._queue(batch, topic, partition))
            self._interrupted = False

    async def confirm(self) -> None:
        """Return once Kafka has acknowledged all that was added before the call; otherwise raise."""
        await self.send()
        deliveries = self._deliveries[:]
        await asyncio.gather(*deliveries)
        del self._deliveries[: len(deliveries)]  # not before: a failure must fail every later call

    async def _queue(self, batch: Any, topic: str, partition: int) -> Any:
        while True:
            try:
                return await self.producer.send_batch(batch, self._settings.name(topic), partition=partition)
            except KafkaTimeoutError:  # no room came free, so it was not queued
                if not self._idempotent:
                    raise
