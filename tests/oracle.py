"""What a worker must have left in Kafka and Redis, whatever happened to it on the way."""

from collections import defaultdict
from contextlib import closing

import msgspec

from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, Student, find_jump_backs
from jumpback.core.events import decode_event
from jumpback.core.jump_backs import encode_jump_back
from jumpback.service.kafka_clients import new_consumer
from jumpback.service.redis_clients import new_redis
from jumpback.service.store import Checkpoint, decode_student, stored_partitions
from jumpback.service.topics import EVENTS, JUMP_BACKS, assign_all, read_topic
from tests.support import eventually


def log_ends(settings):
    with closing(new_consumer(settings)) as consumer:
        ends = consumer.end_offsets(assign_all(consumer, settings.name(EVENTS)))
    return {tp.partition: end for tp, end in ends.items()}


def stored_offset(redis, settings, partition):
    raw = redis.hget(settings.key("state", partition), "")
    return msgspec.json.decode(raw, type=Checkpoint).offset if raw else 0


def wait_until_stored(settings, timeout=90):
    """Until Redis has every event that Kafka has now."""
    ends = log_ends(settings)
    with new_redis(settings) as redis:
        eventually(lambda: all(stored_offset(redis, settings, p) >= end for p, end in ends.items()), timeout)


def stored_students(settings):
    with new_redis(settings) as redis:
        return {
            (partition, key.decode()): decode_student(state)
            for partition in stored_partitions(redis, settings)
            for key, state in redis.hgetall(settings.key("state", partition)).items()
            if key
        }


def published_jump_backs(settings):
    """By id, having checked that no id has two contents."""
    found = {}
    for record in read_topic(settings, JUMP_BACKS):
        assert found.setdefault(record.key.decode(), record.value) == record.value, "an id has two contents"
    return found


def offline_jump_backs(events):
    return {jump.id: encode_jump_back(jump) for jump in find_jump_backs(events)}


def undisturbed_students(settings):
    """The state that one pass over the topic gives. It has to be the topic: state holds its append times."""
    engine, students = Engine(Rules()), defaultdict(Student)
    for record in read_topic(settings, EVENTS):
        event = decode_event(record.value)
        engine.apply(students[record.partition, event.student], event, record.timestamp)
    return {place: student for place, student in students.items() if student.seen}


def check(settings, events):
    """Wait for the workers, then check their work on these events. Returns the number of jump-backs."""
    wait_until_stored(settings)
    found, expected = published_jump_backs(settings), offline_jump_backs(events)
    assert expected, "the load held no jump-back"
    assert not expected.keys() - found.keys(), "jump-backs were lost"
    assert not found.keys() - expected.keys(), "jump-backs were invented"
    assert all(found[id] == expected[id] for id in found), "a jump-back differs from the offline one"
    assert stored_students(settings) == undisturbed_students(settings), "the final state differs"
    return len(found)
