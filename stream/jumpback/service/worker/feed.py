"""A worker's share of the events topic: which partitions it owns, where each resumes, and their records."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import Any

import redis.asyncio
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CommitFailedError, IllegalStateError, NoOffsetForPartitionError
from msgspec.structs import replace

from jumpback.service.kafka_clients import kafka_options
from jumpback.service.settings import Settings
from jumpback.service.store import Checkpoint, Store, first_partition_count
from jumpback.service.topics import EVENTS
from jumpback.service.worker.metrics import now
from jumpback.service.worker.partition import Partition, unsure_until
from jumpback.service.worker.tuning import Tuning

log = logging.getLogger(__name__)

Batch = list[tuple[Partition, Sequence[Any]]]


class Feed(ConsumerRebalanceListener):  # type: ignore[misc]
    """Kafka's group only shares out the partitions; the checkpoint in Redis says where each resumes."""

    def __init__(
        self,
        settings: Settings,
        tuning: Tuning,
        client: redis.asyncio.Redis,
        erased: set[bytes],
        hand_over: Callable[[Collection[Partition]], Awaitable[None]],
    ) -> None:
        self._settings, self._tuning, self._redis = settings, tuning, client
        self._erased, self._hand_over = erased, hand_over
        self._topic = settings.name(EVENTS)
        self._failures: asyncio.Queue[Exception] = asyncio.Queue()
        self.partitions: dict[TopicPartition, Partition] = {}
        self.in_group = False
        self.consumer = AIOKafkaConsumer(
            **kafka_options(settings),
            group_id=settings.name("workers"),
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=round(tuning.session_timeout * 1000),
            heartbeat_interval_ms=round(min(1, tuning.session_timeout / 3) * 1000),
            max_partition_fetch_bytes=512 * 1024,
            rebalance_timeout_ms=30_000,
            metadata_max_age_ms=10_000,  # how soon added partitions are noticed
        )

    def join(self) -> None:
        self.consumer.subscribe([self._topic], listener=self)

    @property
    def all_partitions(self) -> Collection[int]:
        return self.consumer.partitions_for_topic(self._topic) or ()

    async def fetch(self) -> Batch:
        """Block until there are records, and return all that have come, up to the batch size."""
        while True:
            try:
                fetched = await self.consumer.getmany(timeout_ms=10_000, max_records=self._tuning.batch_size)
            except NoOffsetForPartitionError:  # newly assigned, and about to get its position
                continue
            if batch := [(self.partitions[tp], fetched[tp]) for tp in fetched if tp in self.partitions]:
                return batch

    async def commit(self, partitions: Iterable[Partition]) -> None:
        """Tell Kafka the stored offsets, for lag tools and to spare a rebuild from sending all again."""
        offsets = {
            TopicPartition(self._topic, p.number): max(p.stored.offset, p.published)
            for p in partitions
            if p.stored
        }
        try:
            if offsets:
                await self.consumer.commit(offsets)
        except (CommitFailedError, IllegalStateError):
            log.info("a rebalance overtook a commit; the partitions' next owner will make it")

    async def position(self, tp: TopicPartition) -> int:
        """The next offset to fetch, which unlike a partition's own steps over transaction markers."""
        return int(await self.consumer.position(tp))

    async def release(self) -> None:
        """Take no more records, and leave the partitions saved for their next owner."""
        leaving, self.partitions, self.in_group = list(self.partitions.values()), {}, False
        await self._hand_over(leaving)

    async def raise_failure(self) -> None:
        """Wait for a failure of the two callbacks below, which aiokafka would only log."""
        raise await self._failures.get()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        try:
            await self.release()
        except Exception as error:
            self._failures.put_nowait(error)

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        try:
            for tp in assigned:  # hold still until Redis has said where to resume
                self.consumer.seek(tp, 0)
                self.consumer.pause(tp)
            opened = await self._open(assigned) if assigned else {}
        except Exception as error:
            self._failures.put_nowait(error)
            return
        for tp, partition in opened.items():
            self.consumer.seek(tp, partition.offset)
            self.consumer.resume(tp)
        self.partitions, self.in_group = opened, True
        log.info("working on partitions %s", sorted(tp.partition for tp in assigned))

    async def _open(self, assigned: Collection[TopicPartition]) -> dict[TopicPartition, Partition]:
        count = max(len(self.all_partitions), *(tp.partition + 1 for tp in assigned))
        first_count = await first_partition_count(self._redis, self._settings, count)
        stores = {tp: Store(self._redis, self._settings, tp.partition) for tp in assigned}
        # Checkpoints first: read later, one might be past the end that was read before it.
        checkpoints = {tp: await store.read_checkpoint() for tp, store in stores.items()}
        firsts = await self.consumer.beginning_offsets(list(assigned))
        ends = await self.consumer.end_offsets(list(assigned))
        opened = {}
        for tp, stored in checkpoints.items():
            published = await self.consumer.committed(tp) or 0
            in_log = stored and firsts[tp] <= stored.offset <= ends[tp]
            if stored and (not in_log or (not published and await self._was_recreated(tp, stored))):
                log.warning("partition %d has lost the stored offset, so it starts afresh", tp.partition)
                await stores[tp].clear(stored)
                stored = None
            elif published and not stored:
                log.warning("Redis has lost partition %d: rebuilding it from Kafka", tp.partition)
            start = stored or Checkpoint(firsts[tp], first_count, cut=firsts[tp] > 0)
            if start.partitions != count:  # students are moving, some in mid-search
                start = replace(start, partitions=count, unsure_until=unsure_until(now(), self._tuning.rules))
            published = published if published <= ends[tp] else 0
            opened[tp] = Partition(tp.partition, stores[tp], stored, start, published, self._erased)
        return opened

    async def _was_recreated(self, tp: TopicPartition, stored: Checkpoint) -> bool:
        """A deleted topic loses its commits, and made again it has later events at the same offsets."""
        later = stored.offset and (await self.consumer.offsets_for_times({tp: stored.log_time + 1}))[tp]
        return bool(later and later.offset < stored.offset)


# aiokafka copies each record that its C parser made into a Python dataclass, which costs as much as the
# automaton does. The parser's own has the same key, value, offset and timestamp. These names are private,
# which is safe only because aiokafka's version is pinned.
PartitionRecords._consumer_record = lambda _self, _partition, record: record
PartitionRecords.__iter__ = lambda self: self._records_iterator
