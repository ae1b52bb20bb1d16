"""Follows the control topic, so that a worker or a gateway knows who has been erased."""

from collections.abc import Callable

from aiokafka import AIOKafkaConsumer, TopicPartition

from jumpback.service.control import Control
from jumpback.service.kafka_clients import kafka_options
from jumpback.service.settings import Settings
from jumpback.service.topics import CONTROL


class Erasures:
    def __init__(self, settings: Settings) -> None:
        self.keys: set[bytes] = set()
        self._partition = TopicPartition(settings.name(CONTROL), 0)
        self.consumer = AIOKafkaConsumer(
            **kafka_options(settings), auto_offset_reset="earliest", isolation_level="read_committed"
        )

    async def catch_up(self) -> None:
        """Read every erasure so far. No event may be processed before this returns."""
        self.consumer.assign([self._partition])
        [end] = (await self.consumer.end_offsets([self._partition])).values()
        while end and await self.consumer.position(self._partition) < end:
            await self._read()

    async def follow(self, forget: Callable[[bytes], None] = lambda key: None) -> None:
        """Keep `keys` up to date. Raises KafkaError."""
        while True:
            for key in await self._read():
                forget(key)

    async def _read(self) -> set[bytes]:
        news = Control()
        for records in (await self.consumer.getmany(timeout_ms=5000)).values():
            for record in records:
                news.apply(record.value)
        keys = {student.encode() for student in news.erased}
        self.keys |= keys
        return keys
