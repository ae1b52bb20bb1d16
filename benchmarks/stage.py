"""What every benchmark runs on: the options, a scratch folder, and an Apache Kafka and a Redis of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from time import monotonic, sleep

import psutil
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from kafka.errors import KafkaError
from redis import Redis

from jumpback.local.process import LOOPBACK, free_port
from jumpback.local.servers import apache_kafka, redis_server
from jumpback.service.kafka_clients import new_admin
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, create_topics

ROOT = Path(__file__).parent.parent
CACHE = ROOT / ".cache" / "bench"
PATIENCE = 90  # seconds, after which a wait has failed


class Failure(Exception):
    """A build hung, or its output is wrong."""


def polling(what: str, every: float = 0.02, patience: float = PATIENCE) -> Iterator[None]:
    """Drive a loop that waits for something. Raises Failure unless the loop is left in time."""
    deadline = monotonic() + patience
    while monotonic() < deadline:
        yield
        sleep(every)
    raise Failure(f"waited {patience:.0f} s for {what}")


@dataclass
class Stage:
    """The servers start on first use, and stop when `exits` closes."""

    scratch: Path
    exits: ExitStack
    rounds: int
    scale: float
    limit: float
    builds: tuple[str, ...]
    _numbers: Iterator[int] = field(default_factory=count)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def folder(self, name: str) -> Path:
        (folder := self.scratch / f"{name}-{next(self._numbers)}").mkdir()
        return folder

    @cached_property
    def servers(self) -> "Servers":
        return Servers(self.scratch, self.exits)

    def install(self) -> Settings:
        """New, empty topics, under a prefix of their own."""
        settings = replace(self.servers.settings, prefix=f"bench{next(self._numbers)}")
        create_topics(settings)
        return settings


class Servers:
    def __init__(self, folder: Path, exits: ExitStack) -> None:
        kafka_port, redis_port = free_port(), free_port()
        exits.enter_context(redis_server(folder, redis_port))
        self._broker = psutil.Process(exits.enter_context(apache_kafka(folder, kafka_port)).child.pid)
        self.settings = Settings(f"{LOOPBACK}:{kafka_port}", f"redis://{LOOPBACK}:{redis_port}")
        self.redis = Redis.from_url(self.settings.redis)
        self.kafka = {"bootstrap.servers": self.settings.kafka, "log_level": 0}
        # librdkafka's client is the cheaper to poll, but it can crash while a group's coordinator loads.
        self._offsets = AdminClient(self.kafka)
        self.groups = exits.enter_context(closing(new_admin(self.settings)))
        for _ in polling("Kafka's group coordinator, which loads on first use", every=0.2):
            with suppress(KafkaError):
                self.groups.list_group_offsets("nobody")
                break

    def bytes_served(self) -> int:
        """What the broker has written, to sockets included."""
        return self._broker.io_counters().write_chars

    def redis_cpu(self) -> float:
        used = self.redis.info("cpu")
        return used["used_cpu_user"] + used["used_cpu_sys"]

    def ends(self, topic: str) -> list[TopicPartition]:
        wanted = {
            TopicPartition(topic, number): OffsetSpec.latest() for number in range(self.settings.partitions)
        }
        found = self._offsets.list_offsets(wanted)
        return [TopicPartition(topic, tp.partition, end.result().offset) for tp, end in found.items()]

    def size(self, topic: str) -> int:
        return total(self.ends(topic))

    def uncommitted(self, settings: Settings, group: str) -> int:
        """How many events a consumer group has yet to commit."""
        topic, committed = settings.name(EVENTS), self.groups.list_group_offsets(group)[group]
        return self.size(topic) - total([at for tp, at in committed.items() if tp.topic == topic])

    def reader(self, starts: list[TopicPartition]) -> Consumer:
        consumer = Consumer(
            {**self.kafka, "group.id": "reader", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
        )
        consumer.assign(starts)
        return consumer

    def values_since(self, starts: list[TopicPartition]) -> Iterator[bytes]:
        left, consumer = self.size(starts[0].topic) - total(starts), self.reader(starts)
        for _ in polling("the output", every=0):
            if left <= 0:
                break
            records = consumer.consume(min(left, 10_000), timeout=1)
            left -= len(records)
            yield from (record.value() for record in records)
        consumer.close()


def total(positions: list[TopicPartition]) -> int:
    return sum(max(0, position.offset) for position in positions)
