"""What a worker sends: answers at once, and durable records in batches that a checkpoint confirms."""

import asyncio
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import orjson
from aiokafka import AIOKafkaProducer

from jumpback.core.errors import JumpbackError
from jumpback.core.jump_backs import JumpBack, encode_jump_back
from jumpback.core.recommendations import Recommendation, encode_recommendation
from jumpback.core.times import format_time
from jumpback.service.kafka_clients import kafka_options
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, JUMP_BACKS, RECOMMENDATIONS, REJECTED, jump_back_partition
from jumpback.service.worker import metrics

_BATCH_BYTES = 512 * 1024
_REJECTED_BYTES = 128 * 1024  # kept of a bad record, which may be as large as Kafka allows


class Outbox:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        options = kafka_options(settings) | {"request_timeout_ms": 15_000}
        # Two connections, so that an answer never queues behind a batch that waits for every replica.
        self.quick = AIOKafkaProducer(**options, acks=1, max_batch_size=_BATCH_BYTES)
        self.durable = AIOKafkaProducer(**options, acks="all", max_batch_size=_BATCH_BYTES)
        self._batches: dict[tuple[str, int], list[Any]] = {}
        self._deliveries: list[asyncio.Future[Any]] = []
        self._sending = asyncio.Lock()
        self._interrupted = False
        self._partitions = 0
        self.backed_up = False

    async def count_partitions(self) -> None:
        self._partitions = len(await self.durable.partitions_for(self._settings.name(JUMP_BACKS)))

    async def answer(self, recommendations: Iterable[Recommendation]) -> None:
        """Send without waiting. A lost answer is only counted: a second try would come too late."""
        topic = self._settings.name(RECOMMENDATIONS)
        for recommendation in recommendations:
            value, key = encode_recommendation(recommendation), recommendation.student.encode()
            (await self.quick.send(topic, value, key)).add_done_callback(_count_if_lost)

    def add_jump_backs(self, jump_backs: Iterable[JumpBack]) -> None:
        for jump_back in jump_backs:
            key = jump_back.id.encode()
            partition = jump_back_partition(key, self._partitions)
            self._add(JUMP_BACKS, partition, key, encode_jump_back(jump_back))

    def add_rejected(self, partition: int, record: Any, reason: str) -> None:
        key, value = (record.key or b"")[:1024], record.value or b""
        rejected = {
            "reason": reason,
            "topic": self._settings.name(EVENTS),
            "partition": partition,
            "offset": record.offset,
            "time": format_time(metrics.now()),
            "size": len(value),
            "text": value[:1024].decode(errors="replace"),
            "base64": b64encode(value[:_REJECTED_BYTES]).decode(),
        }
        self._add(REJECTED, 0, key or None, orjson.dumps(rejected))

    async def send(self) -> None:
        """Hand all that was added to the producer. Blocks while Kafka is behind."""
        async with self._sending:
            if self._interrupted:
                raise JumpbackError("an earlier send failed halfway, so its records cannot be confirmed")
            waiting, self._batches, self.backed_up = self._batches, {}, False
            self._interrupted = True
            for (topic, partition), batches in waiting.items():
                for batch in batches:
                    name = self._settings.name(topic)
                    self._deliveries.append(await self.durable.send_batch(batch, name, partition=partition))
            self._interrupted = False

    async def confirm(self) -> None:
        """Return once Kafka has acknowledged all that was added before the call; otherwise raise."""
        await self.send()
        deliveries = self._deliveries[:]
        await asyncio.gather(*deliveries)
        del self._deliveries[: len(deliveries)]  # not before: a failure must fail every later call

    def _add(self, topic: str, partition: int, key: bytes | None, value: bytes) -> None:
        batches = self._batches.setdefault((topic, partition), [])
        while not batches or batches[-1].append(key=key, value=value, timestamp=None) is None:
            self.backed_up |= bool(batches)
            batches.append(self.durable.create_batch())


def _count_if_lost(delivery: asyncio.Future[Any]) -> None:
    if delivery.cancelled() or delivery.exception():
        metrics.ANSWERS_LOST.inc()
