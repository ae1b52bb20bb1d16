"""One life of a worker, from connecting until it stops or has a doubt.

The promise: each event changes stored state once, and each jump-back is published at least once, a repeat
having the same id and content. Nothing here tries to mend a failure; `agent` starts a new life from Redis.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Coroutine, Sequence
from itertools import count
from operator import attrgetter
from time import monotonic
from typing import Any

from redis.asyncio import Redis

from jumpback.core.engine import Engine, Student
from jumpback.core.recommendations import Request
from jumpback.core.times import SECOND
from jumpback.service.advisor import Advisor
from jumpback.service.erased import Erasures
from jumpback.service.settings import Settings
from jumpback.service.store import find_students
from jumpback.service.worker import metrics
from jumpback.service.worker.allowance import Allowance
from jumpback.service.worker.feed import Batch, Feed
from jumpback.service.worker.health import Health
from jumpback.service.worker.outbox import Outbox
from jumpback.service.worker.partition import Partition, Stray
from jumpback.service.worker.scorecard import Scorecard
from jumpback.service.worker.tuning import Tuning

_ANSWERS_AT_ONCE = 256
_TICK_SECONDS = 0.2
_TICKS_PER_SEND = 5  # each send delays the answers that meet it
_WATCH_SECONDS = 3
_DISCONNECT_SECONDS = 5


class Worker:
    def __init__(
        self, settings: Settings, tuning: Tuning, redis: Redis, advisor: Advisor, health: Health
    ) -> None:
        self._settings, self._tuning, self._redis = settings, tuning, redis
        self._advisor, self._health = advisor, health
        self._erasures = Erasures(settings)
        self._outbox = Outbox(settings)
        self._allowance = Allowance()
        self._scorecard = Scorecard()
        self._checkpointing = asyncio.Lock()
        self.feed = Feed(settings, tuning, redis, self._erasures.keys, hand_over=self.checkpoint)
        self._clients = (
            self._outbox.quick,
            self._outbox.producer,
            self._erasures.consumer,
            self.feed.consumer,
        )

    async def connect(self) -> None:
        for client in self._clients:
            await client.start()
        await self._outbox.count_partitions()
        await self._erasures.catch_up()
        self.feed.join()

    async def aclose(self) -> None:
        """Never raises: a client that waits for a dead broker must not hold up the next life."""
        stops = (asyncio.wait_for(client.stop(), _DISCONNECT_SECONDS) for client in self._clients)
        await asyncio.gather(*stops, return_exceptions=True)

    def chores(self) -> list[Coroutine[Any, Any, None]]:
        """What must run beside `process`. Each goes on until it fails."""
        return [
            self._keep_checkpointing(),
            self._keep_watch(),
            self._erasures.follow(self._forget),
            self.feed.raise_failure(),
        ]

    async def process(self, batch: Batch) -> None:
        """Fold a fetched batch and answer its requests. Answers wait for no checkpoint."""
        answer_from = metrics.now() - round(self._tuning.max_request_age * SECOND)
        engine, strays = Engine(self._tuning.rules, answer_from), []
        for partition, records in batch:
            for part in partition.split(records):
                strays += await partition.fold(part, engine, self._outbox)
        if strays:
            await self._ask_elsewhere(strays, engine)
        if engine.requests:
            oldest = max(answer_from, min(records[0].timestamp for _, records in batch))
            await self._answer(self._allowance.admit(engine.requests, monotonic()), oldest)
        self._scorecard.score(engine.outcomes.jump_backs)
        metrics.count_work(sum(len(records) for _, records in batch), engine)
        if self._outbox.backed_up:
            await self._outbox.send()

    async def checkpoint(self, partitions: Collection[Partition]) -> None:
        """Make durable all that these partitions have folded. A crash at any step costs only repeats."""
        async with self._checkpointing:
            for partition in filter(attrgetter("unsaved"), partitions):
                # 1. Freeze the changed states and the next offset. Folding goes on meanwhile.
                snapshot = partition.snapshot()
                # 2. Publish what those events gave, and check every acknowledgement.
                await self._outbox.confirm()
                # 3. Write the states and the offset in one compare-and-set.
                await partition.save(snapshot)
                metrics.CHECKPOINTS.inc()
            # 4. Tell Kafka.
            await self.feed.commit(partitions)

    async def _answer(self, requests: Sequence[Request], appended: int) -> None:
        sent = []
        for start in range(0, len(requests), _ANSWERS_AT_ONCE):
            recommendations = await self._advisor.answer(requests[start : start + _ANSWERS_AT_ONCE])
            await self._outbox.answer(recommendations)
            sent += recommendations
            await asyncio.sleep(0)  # lets them leave, and lets heartbeats through in a long burst
        self._scorecard.remember(sent)
        metrics.count_answers(requests, appended)

    async def _keep_checkpointing(self) -> None:
        for tick in count():
            await asyncio.sleep(_TICK_SECONDS)
            if tick % _TICKS_PER_SEND == 0:
                await self._outbox.send()
            if due := [p for p in self.feed.partitions.values() if p.is_due(self._tuning.checkpoint_every)]:
                await self.checkpoint(due)

    async def _keep_watch(self) -> None:
        """Measure the backlog over another connection than the feed's, which may be the very thing stuck."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            owned = self.feed.partitions
            ends = await self._erasures.consumer.end_offsets(list(owned)) if owned else {}
            backlogs = {}
            for tp, partition in owned.items():
                if owned is not self.feed.partitions:  # a rebalance has taken them
                    break
                backlogs[partition] = max(0, ends[tp] - await self.feed.position(tp))
                await partition.verify()
                await partition.sweep(caught_up=not backlogs[partition])
            else:
                self._health.observe(backlogs, self.feed.in_group)

    async def _ask_elsewhere(self, strays: Sequence[Stray], engine: Engine) -> None:
        """Producers partition differently, so a seek may land apart from its student's flips."""
        found: defaultdict[bytes, dict[int, Student]] = defaultdict(dict)
        if keys := list({stray.key for stray in strays if stray.appended >= engine.answer_from}):
            for key, number, student in await find_students(
                self._redis, self._settings, self.feed.all_partitions, keys
            ):
                found[key][number] = student
            for partition in self.feed.partitions.values():  # memory is ahead of Redis
                for key in partition.students.keys() & keys:
                    found[key][partition.number] = partition.students[key]
        for stray in strays:
            elsewhere = [student for number, student in found[stray.key].items() if number != stray.partition]
            engine.apply(
                max(elsewhere, key=attrgetter("seen"), default=Student()), stray.seek, stray.appended
            )

    def _forget(self, key: bytes) -> None:
        for partition in self.feed.partitions.values():
            partition.forget(key)
