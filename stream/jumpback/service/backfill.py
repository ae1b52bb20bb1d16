"""Backfill: jump-backs found offline go straight to the training topic. Live state is never touched."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from kafka import KafkaProducer

from jumpback.core.jump_backs import JumpBack, encode_jump_back
from jumpback.service.control import read_control
from jumpback.service.kafka_clients import kafka_errors, new_producer
from jumpback.service.settings import Settings
from jumpback.service.topics import JUMP_BACKS, create_topics, jump_back_partition

_UNCONFIRMED = 20_000  # the producer itself buffers without limit


@dataclass
class Replayed:
    sent: int = 0
    erased: int = 0  # left out, as their students have been erased


def replay(settings: Settings, jump_backs: Iterable[JumpBack]) -> Replayed:
    """Block until Kafka has every jump-back, or raise JumpbackError. A repeat has the same keys."""
    create_topics(settings)
    erased, topic, replayed = read_control(settings).erased, settings.name(JUMP_BACKS), Replayed()
    failures: list[Exception] = []
    with (
        closing(new_producer(settings, batch_size=1 << 18, linger_ms=50)) as producer,
        kafka_errors(settings),
    ):
        partitions = len(producer.partitions_for(topic))
        for jump_back in jump_backs:
            if jump_back.student in erased:
                replayed.erased += 1
                continue
            key = jump_back.id.encode()
            partition = jump_back_partition(key, partitions)
            producer.send(topic, encode_jump_back(jump_back), key, partition=partition).add_errback(
                failures.append
            )
            replayed.sent += 1
            if replayed.sent % _UNCONFIRMED == 0:
                _confirm(producer, failures)
        _confirm(producer, failures)
    return replayed


def _confirm(producer: KafkaProducer, failures: list[Exception]) -> None:
    producer.flush()
    if failures:
        raise failures[0]
