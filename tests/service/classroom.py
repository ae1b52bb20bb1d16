"""A made-up class whose habits any network can learn, and ways to watch the services that serve it."""

from contextlib import closing
from random import Random
from urllib.error import HTTPError
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from jumpback.core.engine import find_jump_backs
from jumpback.core.events import Event
from jumpback.core.times import MINUTE, SECOND, parse_time
from jumpback.local.process import free_port
from jumpback.service.history_store import decode_record, history_key
from jumpback.service.kafka_clients import new_producer
from jumpback.service.redis_clients import new_redis
from jumpback.service.registry import Registry
from jumpback_model.history import History, MaterialRecord, StudentRecord
from jumpback_model.training import train
from tests.support import eventually

KEY_PAGE = 7
TERM = parse_time("2026-04-06T09:00:00Z")
STUDENTS = [f"s{number}" for number in range(20)]


def searches(count, students=STUDENTS, first=0, since=TERM):
    """The events of `count` jump-backs, a minute apart. Four in five end on the key page."""
    for number in range(first, first + count):
        random, student, time = Random(number), students[number % len(students)], since + number * MINUTE
        start = random.randint(25, 30)
        end = KEY_PAGE if random.random() < 0.8 else random.randint(1, start - 1)
        yield Event(student, "book", "open", time, start, pages=30)
        yield Event(student, "book", "flip", time + 10 * SECOND, start, end)
        yield Event(student, "book", "close", time + 20 * SECOND, end)


def jump_backs(*arguments, **details):
    return list(find_jump_backs(searches(*arguments, **details)))


def quick_model(*arguments, **details):
    """A real model that trains in a moment."""
    return train(jump_backs(*arguments, **details), "prior")


class Folded(History):
    def __eq__(self, other):
        """Equal but for the order in which different students' jump-backs arrived."""
        return self.students == other.students and self._visitors() == other._visitors()

    def _visitors(self):
        return {name: record.visitors().tolist() for name, record in self.materials.items()}


def fold(found):
    history = Folded()
    for jump_back in sorted(found, key=lambda jump_back: jump_back.completed):
        history.add(jump_back)
    return history


def stored_history(settings):
    history = Folded()
    with new_redis(settings) as redis:
        for field, raw in redis.hgetall(history_key(settings)).items():
            kind, _, name = field.decode().partition(":")
            if kind == "s":
                history.students[name] = decode_record(raw, StudentRecord)
            else:
                history.materials[name] = decode_record(raw, MaterialRecord)
    return history


def students_with_state(settings):
    with new_redis(settings) as redis:
        hashes = redis.scan_iter(settings.key("state", "*"), count=1000)
        return {name.decode() for key in hashes for name in redis.hkeys(key) if name}


def registry(settings):
    return Registry(settings, new_redis(settings))


def promote(settings, model):
    registry(settings).add(model)
    registry(settings).promote(model.name)
    return model.name


def in_service(settings):
    return registry(settings).choice().in_service


def send_raw(settings, topic, records, partition=None):
    with closing(new_producer(settings)) as producer:
        for key, value in records:
            producer.send(settings.name(topic), value, key, partition=partition).get(timeout=30)


def ask(client, student="s1", page=28):
    seek = client.publish(student, "book", "seek", page=page)
    return next((answer for answer in client.recommendations(timeout=3) if answer.event_id == seek), None)


def wait_for_model(client, name):
    """Return the first answer that this model gives."""
    return eventually(lambda: (answer := ask(client)) and answer.model == name and answer)


class Watched:
    """A service started with its monitoring on."""

    def __init__(self, start, *arguments):
        self.port = free_port()
        self.process = start(*arguments, "--metrics-port", self.port, ports=[self.port])

    def metric(self, name, **labels):
        with urlopen(f"http://127.0.0.1:{self.port}/metrics") as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def health(self):
        try:
            with urlopen(f"http://127.0.0.1:{self.port}/healthz") as page:
                return page.read().decode().strip()
        except HTTPError as error:
            return error.read().decode().strip()
