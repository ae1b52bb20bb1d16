"""Servers that may be broken, workers on them, and a steady load."""

import signal
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from uuid import uuid4

from confluent_kafka import Producer
from kafka.admin import ConfigResource

from jumpback.core.events import encode_event
from jumpback.local.process import Process, free_port, jumpback_command
from jumpback.local.servers import apache_kafka, redis_server
from jumpback.logs.simulation import simulate
from jumpback.service.kafka_clients import new_admin
from jumpback.service.redis_clients import new_redis
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, create_topics
from tests.faults.proxy import RedisProxy
from tests.oracle import check, wait_until_stored
from tests.support import eventually

SESSION_TIMEOUT = 3


@contextmanager
def breakable_kafka(folder):
    # A killed broker may register again only when its session has run out.
    quick = {"broker.session.timeout.ms": 3000, "broker.heartbeat.interval.ms": 500}
    kafka = apache_kafka(folder, free_port(), quick).start()
    try:
        yield kafka
    finally:
        kafka.stop(signal.SIGKILL)


class Rig(ExitStack):
    def __init__(self, folder, kafka, seed=0):
        super().__init__()
        self.folder, self.kafka, self.workers, self.sent = folder, kafka, [], []
        self.redis = self.enter_context(redis_server(folder, free_port()))
        self.proxy = self.enter_context(closing(RedisProxy(self.redis.ports[0])))
        self.settings = Settings(
            kafka=f"127.0.0.1:{kafka.ports[0]}",
            redis=f"redis://127.0.0.1:{self.redis.ports[0]}",
            prefix=f"faults-{uuid4().hex[:8]}",
            partitions=4,
        )
        create_topics(self.settings)
        self._course = simulate(students=300, materials=20, events=5_000_000, seed=seed)
        self._enough = threading.Event()
        self._load = threading.Thread(target=self._keep_sending)
        self.callback(self.stop_load)

    def start(self, *arguments, through=("-m", "jumpback")):
        command = [jumpback_command()[0], *through, *arguments]
        env = replace(self.settings, redis=f"redis://127.0.0.1:{self.proxy.port}").to_env()
        process = Process(command, self.folder / f"{arguments[0]}-{uuid4().hex[:6]}.log", env=env).start()
        self.callback(process.stop, signal.SIGKILL)
        return process

    def add_worker(self, *options, sabotage=None):
        through = ("-m", "tests.faults.sabotage", sabotage) if sabotage else ("-m", "jumpback")
        timing = ("--checkpoint-every", 0.3, "--session-timeout", SESSION_TIMEOUT)
        self.workers.append(self.start("worker", *timing, *options, through=through))
        return self.workers[-1]

    def remove_worker(self, worker, how):
        self.workers.remove(worker)
        return worker.stop(how)

    def send(self, events):
        failures = []
        producer = Producer(
            {"bootstrap.servers": self.settings.kafka, "enable.idempotence": True, "log_level": 0}
        )
        for event in events:
            value, topic = encode_event(event), self.settings.name(EVENTS)
            producer.produce(
                topic, value, event.student, on_delivery=lambda error, _: error and failures.append(error)
            )
            producer.poll(0)
            self.sent.append(event)
        assert not producer.flush(120)
        assert not failures

    def next_events(self, count):
        return [next(self._course) for _ in range(count)]

    def start_load(self):
        self._load.start()

    def stop_load(self):
        self._enough.set()
        if self._load.is_alive():
            self._load.join()

    def _keep_sending(self):
        def paced():
            while not self._enough.is_set():
                yield from self.next_events(25)
                time.sleep(0.05)

        self.send(paced())

    def redis_command(self, *command):
        with new_redis(self.settings) as redis:
            return redis.execute_command(*command)

    def configure_topic(self, topic, configs):
        with closing(new_admin(self.settings)) as admin:
            admin.alter_configs([ConfigResource("topic", self.settings.name(topic), configs)])

    def recoveries(self):
        return sum(
            worker.log.read_text().count("resuming from the last checkpoint") for worker in self.workers
        )

    def wait_until_started(self):
        """A worker that finds no server at its start exits, by design."""
        eventually(
            lambda: all("jumpback.service.worker" in worker.log.read_text() for worker in self.workers)
        )

    def settle(self):
        """Wait until the workers, unaided, have caught up with the load."""
        wait_until_stored(self.settings)
        for worker in self.workers:
            worker.check()

    def check(self):
        self.stop_load()
        return check(self.settings, self.sent)
