"""What a worker sends: answers at once, and durable records in batches that a checkpoint confirms."""

import asyncio
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import orjson

from jumpback.core.jump_backs import JumpBack, encode_jump_back
from jumpback.core.recommendations import Recommendation, encode_recommendation
from jumpback.core.times import format_time
from jumpback.service.batcher import Batcher, new_async_producer
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, JUMP_BACKS, RECOMMENDATIONS, REJECTED, jump_back_partition
from jumpback.service.worker import metrics

_REJECTED_BYTES = 128 * 1024  # kept of a bad record, which may be as large as Kafka allows


class Outbox(Batcher):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        # A second connection, so that an answer never queues behind a batch that waits for every replica.
        self.quick = new_async_producer(settings, acks=1)
        self._partitions = 0

    async def count_partitions(self) -> None:
        self._partitions = await self.partitions_of(JUMP_BACKS)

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
            self.add(JUMP_BACKS, partition, key, encode_jump_back(jump_back))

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
        self.add(REJECTED, 0, key or None, orjson.dumps(rejected))


def _count_if_lost(delivery: asyncio.Future[Any]) -> None:
    if delivery.cancelled() or delivery.exception():
        metrics.ANSWERS_LOST.inc()
