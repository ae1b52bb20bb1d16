"""Sends a whole log's records from a synchronous program."""

import asyncio
from collections.abc import Callable, Iterable

from aiokafka.errors import KafkaError

from jumpback.service.batcher import Batcher
from jumpback.service.kafka_clients import kafka_failure
from jumpback.service.settings import Settings

Record = tuple[bytes, bytes]
"""A key and a value."""

Partitioner = Callable[[bytes, int], int]
"""A key's partition, given how many there are."""

PATIENCE_SECONDS = 60  # outlasts a broker's restart
_UNCONFIRMED = 20_000


def send_in_bulk(settings: Settings, topic: str, records: Iterable[Record], partition_of: Partitioner) -> int:
    """Block until Kafka has each record once and in order. Returns how many; raises JumpbackError."""
    try:
        return asyncio.run(_send(settings, topic, records, partition_of))
    except KafkaError as error:
        raise kafka_failure(settings, error) from None
    except TimeoutError:
        raise kafka_failure(settings, f"no acknowledgement in {PATIENCE_SECONDS} s") from None


async def _send(settings: Settings, topic: str, records: Iterable[Record], partition_of: Partitioner) -> int:
    batcher, sent = Batcher(settings, idempotent=True), 0
    try:
        await asyncio.wait_for(batcher.producer.start(), PATIENCE_SECONDS)
        partitions = await batcher.partitions_of(topic)
        for sent, (key, value) in enumerate(records, 1):
            batcher.add(topic, partition_of(key, partitions), key, value)
            if sent % _UNCONFIRMED == 0:
                await asyncio.wait_for(batcher.confirm(), PATIENCE_SECONDS)
            elif sent % 256 == 0:
                await asyncio.sleep(0)  # Ctrl-C arrives as a cancellation
        await asyncio.wait_for(batcher.confirm(), PATIENCE_SECONDS)
    finally:  # while Kafka is down, stopping hangs or raises, and would hide the cause
        await asyncio.gather(asyncio.wait_for(batcher.producer.stop(), 2), return_exceptions=True)
    return sent
