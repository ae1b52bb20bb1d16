"""The topics: how each is configured, and how to read one whole."""

from collections.abc import Iterator
from contextlib import closing, suppress
from time import monotonic
from typing import Any
from zlib import crc32

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import KafkaTimeoutError, TopicAlreadyExistsError
from kafka.partitioner import murmur2

from jumpback.core.engine import IDLE_LIMIT
from jumpback.core.errors import JumpbackError
from jumpback.core.times import DAY, HOUR, SECOND
from jumpback.service.kafka_clients import kafka_errors, new_admin, new_consumer
from jumpback.service.settings import Settings

EVENTS = "events"
JUMP_BACKS = "jumpbacks"
RECOMMENDATIONS = "recommendations"
REJECTED = "rejected"
CONTROL = "control"
PINNED = "pinned"

_PATIENCE = 20 * SECOND

# Kafka only deletes from closed segments, so `segment.ms` bounds how long erased data can linger.
_COMPACTED = {"cleanup.policy": "compact", "max.compaction.lag.ms": 7 * DAY, "segment.ms": DAY}
_CONFIGS: dict[str, dict[str, object]] = {
    EVENTS: {"message.timestamp.type": "LogAppendTime", "retention.ms": IDLE_LIMIT, "segment.ms": DAY},
    JUMP_BACKS: _COMPACTED,
    RECOMMENDATIONS: {"retention.ms": HOUR, "segment.ms": HOUR},
    REJECTED: {"retention.ms": 7 * DAY, "segment.ms": DAY},
    CONTROL: _COMPACTED,
    PINNED: _COMPACTED,
}
# A topic that the broker made itself would drop training data in a week, or trust senders' clocks.
_VITAL = {"cleanup.policy", "message.timestamp.type"}
VITAL_TOPICS = [topic for topic, configs in _CONFIGS.items() if configs.keys() & _VITAL]


def create_topics(settings: Settings) -> None:
    """Create those that are missing, with the broker's replication factor. Blocks; raises JumpbackError."""
    with closing(new_admin(settings)) as admin, kafka_errors(settings):
        existing = set(admin.list_topics())
        for topic, configs in _CONFIGS.items():
            if settings.name(topic) in existing:
                if topic in VITAL_TOPICS:
                    _correct(settings, admin, topic)
                continue
            options = {
                "num_partitions": 1 if topic in (REJECTED, CONTROL, PINNED) else settings.partitions,
                "configs": {name: str(value) for name, value in configs.items()},
            }
            with suppress(TopicAlreadyExistsError):  # another service is starting, too
                admin.create_topics({settings.name(topic): options})
        admin.wait_for_topics([settings.name(topic) for topic in _CONFIGS])


def missing_configs(settings: Settings, admin: KafkaAdminClient, topic: str) -> dict[str, str]:
    """The vital settings that an existing topic should have, and does not. Raises KafkaError."""
    name = settings.name(topic)
    found = admin.describe_configs([ConfigResource("topic", name)], config_filter="all")["topic"][name]
    vital = {setting: str(value) for setting, value in _CONFIGS[topic].items() if setting in _VITAL}
    return {key: value for key, value in vital.items() if key in found and found[key]["value"] != value}


def _correct(settings: Settings, admin: KafkaAdminClient, topic: str) -> None:
    name = settings.name(topic)
    for setting, value in missing_configs(settings, admin, topic).items():
        result = admin.alter_configs([ConfigResource("topic", name, {setting: value})])["topic"][name]
        if result != "OK":
            raise JumpbackError(f"topic {name} needs {setting}={value}, but Kafka says {result}")


def student_partition(key: bytes, partitions: int) -> int:
    """The default rule of Java, kafka-python and aiokafka, so of the client and the gateway too."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


def jump_back_partition(key: bytes, partitions: int) -> int:
    """Compaction needs an id's records side by side. This is librdkafka's rule; murmur2 is slow in Python."""
    return crc32(key) % partitions


def assign_all(consumer: KafkaConsumer, topic_name: str) -> list[TopicPartition]:
    """Give a consumer every partition of a topic."""
    partitions = [
        TopicPartition(topic_name, p) for p in sorted(consumer.partitions_for_topic(topic_name) or ())
    ]
    consumer.assign(partitions)
    return partitions


def read_to_end(consumer: KafkaConsumer, topic_name: str) -> Iterator[Any]:
    """Yield the records from the consumer's positions to the topic's present end. Raises KafkaError."""
    partitions = assign_all(consumer, topic_name)
    ends = consumer.end_offsets(partitions, _PATIENCE) if partitions else {}
    heard = monotonic()
    while any(consumer.position(partition, _PATIENCE) < end for partition, end in ends.items()):
        for records in consumer.poll(timeout_ms=200).values():
            yield from records
            heard = monotonic()
        if (monotonic() - heard) * SECOND > _PATIENCE:
            raise KafkaTimeoutError(f"no answer while reading {topic_name}")


def read_topic(settings: Settings, topic: str) -> Iterator[Any]:
    """Yield every record that a topic holds now. Blocks; raises JumpbackError rather than stop short."""
    consumer = new_consumer(settings, max_poll_records=10_000, fetch_max_wait_ms=50)
    with closing(consumer), kafka_errors(settings):
        yield from read_to_end(consumer, settings.name(topic))
