"""Erasing a student. Each step can be repeated, so an erasure that was interrupted is simply run again."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass

from jumpback.service.control import read_control, record_erasure
from jumpback.service.history_store import all_fields, history_key, stage_fields
from jumpback.service.pinning import enforce
from jumpback.service.redis_clients import new_redis, redis_errors
from jumpback.service.registry import Registry
from jumpback.service.settings import Settings
from jumpback.service.store import delete_student
from jumpback.service.topics import JUMP_BACKS, create_topics
from jumpback.service.trainer.lease import lease_key
from jumpback.service.trainer.live_history import LiveHistory
from jumpback.service.training_topic import delete_records, read_training_set


@dataclass(frozen=True)
class Erased:
    jump_backs: int
    retired_models: list[str]
    in_service: str


def erase_students(settings: Settings, students: Collection[str]) -> Erased:
    """Complete whether or not a worker or the trainer is running. Blocks; raises JumpbackError."""
    create_topics(settings)
    with closing(new_redis(settings)) as redis, redis_errors(settings):
        # Counted now, because a running trainer will race through the steps below.
        registry = Registry(settings, redis)
        models = [entry.name for entry in registry.entries()]
        count = sum(stored.student in students for stored in read_training_set(settings).by_id.values())

        # 1. The decision, first: from here on the services drop these students, whatever happens to Redis.
        for student in students:
            record_erasure(settings, student)
        control = read_control(settings)

        # 2. The models that learned from them.
        enforce(settings, registry, control)

        # 3. Their automata.
        for student in students:
            delete_student(redis, settings, student)

        # 4. Their history, and their share in the counts of each material.
        training_set = read_training_set(settings, control.erased)
        live = LiveHistory(training_set)
        live.settle()
        with redis.pipeline() as transaction:
            transaction.delete(history_key(settings))
            stage_fields(transaction, settings, live.history, all_fields(live.history))
            transaction.delete(lease_key(settings))  # a running trainer may be ahead, and must write again
            transaction.execute()

        # 5. Their training records.
        delete_records(settings, JUMP_BACKS, training_set.to_delete)
        retired = [name for name in models if not registry.find(name)]
        return Erased(count, retired, registry.choice().in_service)
