"""One partition of the events topic while a worker owns it: its students in memory, and what Redis lacks."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from time import monotonic, time
from typing import Any, NamedTuple

from msgspec.structs import replace

from jumpback.core.automaton import Rules
from jumpback.core.engine import IDLE_LIMIT, Engine, Student
from jumpback.core.errors import InvalidMessage
from jumpback.core.events import MAX_NAME_LENGTH, Event, decode_event
from jumpback.core.times import HOUR, MINUTE
from jumpback.service.store import Checkpoint, Store, encode_student
from jumpback.service.worker import metrics
from jumpback.service.worker.outbox import Outbox

_QUIET_SECONDS = 0.3
_SWEEP_SECONDS = 3600
_CACHE_IDLE = 30 * MINUTE
_CACHE_SIZE = 200_000
_KEY = attrgetter("key")
_LONGEST_KEY = 4 * MAX_NAME_LENGTH  # in UTF-8


def unsure_until(cut: int, rules: Rules) -> int:
    """When every search that a cut went through is over. The hour allows for events that are sent late."""
    return cut + rules.max_read_ms + HOUR


class Stray(NamedTuple):
    """A seek by a student who has no session on the partition where it landed."""

    key: bytes
    partition: int
    seek: Event
    appended: int


@dataclass(frozen=True)
class Snapshot:
    checkpoint: Checkpoint
    states: dict[bytes, bytes]
    gone: set[bytes]


class Partition:
    """After any exception, drop it and open a new one: Redis has the truth."""

    def __init__(
        self,
        number: int,
        store: Store,
        stored: Checkpoint | None,
        start: Checkpoint,
        published: int,
        erased: set[bytes],
    ) -> None:
        self.number = number
        self.stored = stored
        self.offset = start.offset
        self.students: dict[bytes, Student] = {}
        self._store = store
        self._next = start  # what the next checkpoint will say, but for its offset and token
        self.published = published  # what events before this offset gave is already in Kafka
        self._erased = erased
        self._changed: set[bytes] = set()
        self._saving: set[bytes] = set()
        self._gone = set(erased)  # a rollback of Redis may have brought them back
        self._in_redis = asyncio.Lock()  # a load must not meet a checkpoint that is half known
        self._mid_fold = False
        self._log_time, self._evicted = start.log_time, 0
        self._last_fold = self._last_save = monotonic()

    async def fold(self, records: Sequence[Any], engine: Engine, outbox: Outbox) -> list[Stray]:
        """Run records through the engine. Stray seeks are left to the caller."""
        keys = {key for key in set(map(_KEY, records)) if key and len(key) <= _LONGEST_KEY}
        if missing := list(keys.difference(self.students)):
            async with self._in_redis:
                self.students.update(zip(missing, await self._store.load(self.stored, missing), strict=True))

        # No `await` from here on, so that a checkpoint sees the whole of a batch or none of it.
        self._mid_fold = True
        if self._next.cut:
            until = unsure_until(records[0].timestamp, engine.rules)
            self._next = replace(self._next, cut=False, unsure_until=until)
        engine.unsure_until = self._next.unsure_until
        found = len(engine.outcomes.jump_backs)
        strays, rejected = self._apply(records, engine)

        if records[-1].offset >= self.published:
            outbox.add_jump_backs(engine.outcomes.jump_backs[found:])
            for record, reason in rejected:
                outbox.add_rejected(self.number, record, reason)
                metrics.count_rejection(reason)
        self.offset, self._log_time = records[-1].offset + 1, records[-1].timestamp
        self._changed |= keys
        self._mid_fold, self._last_fold = False, monotonic()
        self._evict()
        return strays

    def split(self, records: Sequence[Any]) -> list[Sequence[Any]]:
        """Part the records whose results Kafka already has from the rest, so that none is sent again."""
        if not records[0].offset < self.published <= records[-1].offset:
            return [records]
        old = sum(record.offset < self.published for record in records)
        return [records[:old], records[old:]]

    def _apply(self, records: Sequence[Any], engine: Engine) -> tuple[list[Stray], list[tuple[Any, str]]]:
        """The worker's inner loop. Returns the stray seeks, and the bad records with their reasons."""
        students, erased, apply = self.students, self._erased, engine.apply
        strays, rejected = [], []
        for record in records:
            if (key := record.key) in erased:
                continue
            try:
                event = decode_event(record.value or b"")
            except InvalidMessage as error:
                rejected.append((record, str(error)))
                continue
            if event.student.encode() != key:
                if event.student.encode() not in erased:
                    rejected.append((record, "key: it must be the student, so that Kafka keeps their order"))
            elif (student := students[key]).sessions or event.action != "seek":
                apply(student, event, record.timestamp)
            else:
                strays.append(Stray(key, self.number, event, record.timestamp))
        return strays, rejected

    def forget(self, key: bytes) -> None:
        self.students[key] = Student()
        self._gone.add(key)

    def is_due(self, every: float) -> bool:
        """A busy partition is saved at intervals, and a quiet one at once."""
        now = monotonic()
        return self.unsaved and (now - self._last_save >= every or now - self._last_fold >= _QUIET_SECONDS)

    @property
    def unsaved(self) -> bool:
        return self.offset != self._next.offset or bool(self._gone)

    def snapshot(self) -> Snapshot:
        if self._mid_fold:
            raise RuntimeError("a batch failed halfway, so these states match no offset")
        self._saving, self._changed = (self._saving | self._changed) - self._erased, set()
        states = {
            key: encode_student(student) for key in self._saving if (student := self.students[key]).seen
        }
        gone, self._gone = self._gone.difference(states), set()
        self._next = replace(
            self._next, offset=self.offset, log_time=self._log_time, token=secrets.token_hex(8)
        )
        return Snapshot(self._next, states, gone)

    async def save(self, snapshot: Snapshot) -> None:
        async with self._in_redis:
            await self._store.write(self.stored, snapshot.checkpoint, snapshot.states, snapshot.gone)
            self.stored = snapshot.checkpoint
        self._saving, self._last_save = set(), monotonic()

    async def verify(self) -> None:
        """Raise Overtaken if Redis has lost the checkpoint, which an idle partition would not notice."""
        async with self._in_redis:
            await self._store.load(self.stored, [])

    async def sweep(self, caught_up: bool) -> None:
        """Once an hour, mark the students who have been idle for a week to go at the next checkpoint."""
        if time() - self._next.swept < _SWEEP_SECONDS:
            return
        # With no backlog, the next event will be stamped about now; the hour allows for the broker's clock.
        log_time = metrics.now() - HOUR if caught_up else min(self._log_time, metrics.now())
        idle = await self._store.idle_students(before=(horizon := log_time - IDLE_LIMIT))
        self._gone.update(
            key for key in idle if key not in self.students or self.students[key].seen < horizon
        )
        self._next = replace(self._next, swept=time())

    def _evict(self) -> None:
        """Memory follows the students who are reading now; the others are one HMGET away."""
        if self._log_time - self._evicted < _CACHE_IDLE and len(self.students) < _CACHE_SIZE:
            return
        horizon = self._log_time - (_CACHE_IDLE if len(self.students) < _CACHE_SIZE else 0)
        unsaved = self._changed | self._saving
        self.students = {k: s for k, s in self.students.items() if s.seen > horizon or k in unsaved}
        self._evicted = self._log_time
