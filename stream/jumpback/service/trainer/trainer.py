"""The trainer: follows the training topic, keeps history in Redis fresh, and has new models trained.

It keeps nothing of its own. Kafka is the truth, and whenever Redis is in doubt the trainer writes it afresh.
"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from time import monotonic, sleep
from typing import Any

from prometheus_client import Counter, Gauge

from jumpback.core.errors import InvalidMessage, JumpbackError
from jumpback.service.control import Control
from jumpback.service.history_store import all_fields, history_key, stage_fields
from jumpback.service.kafka_clients import kafka_errors, new_consumer
from jumpback.service.pinning import enforce
from jumpback.service.redis_clients import new_redis, redis_errors
from jumpback.service.registry import Registry
from jumpback.service.settings import Settings
from jumpback.service.topics import CONTROL, JUMP_BACKS, create_topics, read_to_end
from jumpback.service.trainer.coach import Coach, Schedule
from jumpback.service.trainer.lease import LEASE_SECONDS, Lease, LeaseLost
from jumpback.service.trainer.live_history import LiveHistory
from jumpback.service.training_topic import TrainingSet, delete_records

ROUND_SECONDS = 0.5
UNHEALTHY_SECONDS = 15
FIELDS_PER_WRITE = 1000
LOGGED_PER_ROUND = 10

JUMP_BACKS_KNOWN = Gauge("jumpback_trainer_jump_backs", "Distinct jump-backs on the training topic.")
BAD_RECORDS = Counter("jumpback_trainer_bad_records", "Records of the training topic that were skipped.")
ACTIVE = Gauge("jumpback_trainer_active", "1 for the trainer that writes, 0 for one that stands by.")
HISTORY_AGE = Gauge("jumpback_trainer_history_age_seconds", "Time since the trainer last completed a round.")
REWRITES = Counter("jumpback_trainer_rewrites", "Times that history was written afresh; once at each start.")

log = logging.getLogger(__name__)


class Trainer:
    """Connects at once, and raises JumpbackError if it cannot. Close it when done."""

    def __init__(self, settings: Settings, kind: str, schedule: Schedule) -> None:
        self._settings = settings
        with ExitStack() as resources:
            self._redis = resources.enter_context(new_redis(settings))
            create_topics(settings)
            tuning = {"max_poll_records": 10_000, "metadata_max_age_ms": 5000}
            self._consumers = {
                topic: resources.enter_context(closing(new_consumer(settings, **tuning)))
                for topic in (CONTROL, JUMP_BACKS)
            }
            self._resources = resources.pop_all()
        self._lease = Lease(settings, self._redis)
        self._registry = Registry(settings, self._redis)
        self._coach = Coach(self._registry, kind, schedule)
        self._control = Control()
        self._training_set = TrainingSet()
        self._live = LiveHistory(self._training_set)

        self._active = False  # it holds the lease, and knows what Redis holds
        self._enforced = False  # Redis agrees with the control topic
        self._trouble = ""
        self._last_round = self._last_progress = monotonic()
        JUMP_BACKS_KNOWN.set_function(lambda: len(self._training_set))
        ACTIVE.set_function(lambda: self._active)
        HISTORY_AGE.set_function(lambda: monotonic() - self._last_round)

    def problem(self) -> str | None:
        """For the health check, from any thread."""
        if (idle := monotonic() - self._last_progress) > UNHEALTHY_SECONDS:
            return f"no progress for {idle:.0f} s: {self._trouble or 'waiting for Kafka or Redis'}"
        return None

    def run(self) -> None:
        """Until interrupted. It outlasts any outage of Kafka or Redis."""
        while True:
            try:
                self._round()
            except JumpbackError as error:
                self._active = False
                self._report(str(error))
                sleep(1)

    def run_once(self) -> str:
        """Catch up, train if there is anything new, and return the outcome. Raises JumpbackError."""
        self._catch_up()
        deadline = monotonic() + LEASE_SECONDS + 1  # a trainer that was killed holds the lease until then
        while not self._active or self._coach.busy or not self._live.settled:
            self._round()
            if self._active:
                deadline = monotonic() + LEASE_SECONDS + 1
            elif monotonic() > deadline:
                raise JumpbackError("another trainer is running, and trains by itself")
        if self._coach.failure:
            raise self._coach.failure
        with redis_errors(self._settings):
            in_service = self._registry.choice().in_service
        return f"{in_service} is in service, with {len(self._training_set):,} jump-backs known"

    def close(self) -> None:
        self._coach.stop()
        self._lease.release()
        self._resources.close()

    def _round(self) -> None:
        try:
            with redis_errors(self._settings):
                self._hold_lease()
                self._catch_up()
                self._live.step()
                if self._active:
                    self._publish()
                    self._report("")
                else:
                    self._coach.stop()
                    self._report("another trainer has the lease, so this one stands by")
        except LeaseLost:
            self._active = False
            return
        self._last_round = self._last_progress = monotonic()
        if self._live.settled:
            sleep(ROUND_SECONDS)

    def _hold_lease(self) -> None:
        """On taking it, count every field as changed, Redis's too: those that history lacks get deleted."""
        if self._active:
            self._lease.renew()
        elif self._lease.acquire():
            found: list[Any] = self._redis.hkeys(history_key(self._settings))
            self._live.changed.update(all_fields(self._live.history), map(bytes.decode, found))
            self._active, self._enforced = True, False
            REWRITES.inc()
            log.info("took the lease, and writes history afresh")

    def _catch_up(self) -> None:
        for record in self._read(CONTROL):
            self._control.apply(record.value)
            self._enforced = False
        if not self._enforced:
            self._live.erase(self._control.erased)
        skipped = 0
        for record in self._read(JUMP_BACKS):
            try:
                if new := self._training_set.apply(record):
                    self._live.add(new)
            except InvalidMessage as error:
                BAD_RECORDS.inc()
                if (skipped := skipped + 1) <= LOGGED_PER_ROUND:
                    log.warning(
                        "skipped %s[%d] at %d: %s", record.topic, record.partition, record.offset, error
                    )

    def _read(self, topic: str) -> Iterator[Any]:
        with kafka_errors(self._settings):
            for record in read_to_end(self._consumers[topic], self._settings.name(topic)):
                self._last_progress = monotonic()
                yield record

    def _publish(self) -> None:
        while fields := list(islice(self._live.changed, FIELDS_PER_WRITE)):
            with self._lease.transaction() as transaction:
                stage_fields(transaction, self._settings, self._live.history, fields)
            self._live.changed.difference_update(fields)
        if unwanted := self._training_set.to_delete:  # sent by a worker or a replay as the erasure happened
            delete_records(self._settings, JUMP_BACKS, unwanted)
            unwanted.clear()
        if not self._enforced:
            for name in enforce(self._settings, self._registry, self._control):
                log.info("retired %s, which learned from an erased student", name)
            self._coach.take_stock(self._control)
            self._enforced = True
        self._coach.step(self._training_set, self._control)

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            log.log(logging.WARNING if trouble else logging.INFO, "%s", trouble or "working again")
