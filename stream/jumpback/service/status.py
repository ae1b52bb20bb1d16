"""What is running and what is wrong, as far as Kafka and Redis can tell."""

from contextlib import closing
from dataclasses import dataclass
from time import time
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer
from redis import Redis

from jumpback.core.errors import JumpbackError
from jumpback.core.times import HOUR, MINUTE, SECOND
from jumpback.service.control import Control, read_control
from jumpback.service.history_store import history_key, student_field
from jumpback.service.kafka_clients import kafka_errors, new_admin, new_consumer
from jumpback.service.redis_clients import new_redis, redis_address, redis_errors
from jumpback.service.registry import Registry, is_tainted
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, REJECTED, VITAL_TOPICS, assign_all, missing_configs
from jumpback.service.trainer.lease import lease_key

OVERDUE = MINUTE
MEMORY_ALARM = 0.9


@dataclass(frozen=True)
class Finding:
    part: str
    ok: bool
    detail: str


def examine(settings: Settings) -> list[Finding]:
    """Changes nothing. A server that cannot be used is a finding, and hides only what depends on it."""
    control = Control()
    findings: list[Finding] = []
    try:
        with closing(new_admin(settings)) as admin, kafka_errors(settings):
            findings.append(_topics(settings, admin))
            with closing(new_consumer(settings)) as consumer:
                findings += [_workers(settings, admin, consumer), _rejections(settings, consumer)]
        control = read_control(settings)
    except JumpbackError as error:
        findings.append(Finding("kafka", False, str(error)))
    try:
        with closing(new_redis(settings)) as redis, redis_errors(settings):
            findings += [_redis(settings, redis), _trainer(settings, redis), _model(settings, redis, control)]
            findings += _erasures(settings, redis, control)
    except JumpbackError as error:
        findings.append(Finding("redis", False, str(error)))
    return findings


def _topics(settings: Settings, admin: KafkaAdminClient) -> Finding:
    if missing := sorted(set(map(settings.name, VITAL_TOPICS)) - set(admin.list_topics())):
        raise JumpbackError(f"{settings.kafka} has no topic {missing[0]}: start a service, or check --prefix")
    wrong = [
        f"{settings.name(topic)} must have {setting}={value}"
        for topic in VITAL_TOPICS
        for setting, value in missing_configs(settings, admin, topic).items()
    ]
    return Finding("kafka", not wrong, "; ".join(wrong) or settings.kafka)


def _workers(settings: Settings, admin: KafkaAdminClient, consumer: KafkaConsumer) -> Finding:
    group = settings.name("workers")
    members = len(admin.describe_groups([group])[group]["members"])
    committed = admin.list_group_offsets(group)[group]
    partitions = assign_all(consumer, settings.name(EVENTS))
    firsts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
    done = {p: max(firsts[p], committed[p].offset if p in committed else 0) for p in partitions}
    recent = _offsets_since(consumer, ends, OVERDUE)
    waiting = sum(max(0, ends[p] - done[p]) for p in partitions)
    overdue = sum(max(0, recent[p] - done[p]) for p in partitions)

    detail = f"{members or 'none'} running; partitions: {len(partitions)}; events waiting: {waiting:,}"
    if overdue:
        detail += f", {overdue:,} of them for over a minute"
    return Finding(
        "workers", members > 0 and not overdue, detail if members else f"{detail}; start `jumpback worker`"
    )


def _rejections(settings: Settings, consumer: KafkaConsumer) -> Finding:
    """Never a fault of the service: they are the senders' mistakes."""
    ends = consumer.end_offsets(assign_all(consumer, settings.name(REJECTED)))
    count = sum(ends.values()) - sum(_offsets_since(consumer, ends, HOUR).values())
    where = f"; the reasons are on {settings.name(REJECTED)}" if count else ""
    return Finding("rejected", True, f"{count:,} in the last hour{where}")


def _offsets_since(consumer: KafkaConsumer, ends: dict[Any, int], age: int) -> dict[Any, int]:
    found = consumer.offsets_for_times(dict.fromkeys(ends, int(time() * SECOND) - age))
    return {
        partition: found[partition].offset if found[partition] else end for partition, end in ends.items()
    }


def _redis(settings: Settings, redis: Redis) -> Finding:
    info: Any = redis.info()
    used, limit = info.get("used_memory", 0), info.get("maxmemory", 0)
    alarms = {
        "it evicts keys: set maxmemory-policy to noeviction": limit
        and info["maxmemory_policy"] != "noeviction",
        "it is nearly out of memory: raise maxmemory": limit and used > MEMORY_ALARM * limit,
        "it is a read-only replica": info.get("role") == "slave",
        "it cannot write to its disk": "err"
        in map(info.get, ("rdb_last_bgsave_status", "aof_last_write_status")),
    }
    wrong = [alarm for alarm, raised in alarms.items() if raised]
    return Finding(
        "redis", not wrong, "; ".join([redis_address(settings), f"{used / 1e6:,.1f} MB used", *wrong])
    )


def _trainer(settings: Settings, redis: Redis) -> Finding:
    if redis.exists(lease_key(settings)):
        return Finding("trainer", True, "running")
    return Finding(
        "trainer", False, "not running, so history and the model grow stale; start `jumpback trainer`"
    )


def _model(settings: Settings, redis: Redis, control: Control) -> Finding:
    registry = Registry(settings, redis)
    choice = registry.choice()
    try:
        model = registry.load(choice.in_service)
    except JumpbackError as error:
        return Finding("model", False, f"{error}; see `jumpback models`")
    if control.pinned and control.pinned != choice.pinned:
        return Finding("model", False, f"Redis has lost the pin on {control.pinned}; the trainer restores it")
    if is_tainted(model, control.erased):
        return Finding("model", False, f"{model.name} learned from an erased student; the trainer retires it")
    origin = f"trained on {model.trained_on:,} jump-backs" if model.trained_on else "not trained"
    return Finding("model", True, f"{model.name}, {origin}{', pinned' if choice.pinned else ''}")


def _erasures(settings: Settings, redis: Redis, control: Control) -> list[Finding]:
    if not control.erased:
        return []
    back = sum(map(bool, redis.hmget(history_key(settings), list(map(student_field, control.erased)))))
    warning = f"; Redis holds history of {back:,} again, which the trainer deletes" if back else ""
    return [Finding("erased", not back, f"students: {len(control.erased):,}{warning}")]
