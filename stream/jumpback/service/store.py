"""Students' state in Redis: one hash for each partition of the events topic.

A hash holds its students and, under the empty name, the checkpoint that they belong to. So one HSET changes
both or neither, and whatever befalls Redis (a rollback, a flush, an eviction) leaves them in step.
"""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import redis
import redis.asyncio

from jumpback.core.engine import Student
from jumpback.core.errors import JumpbackError
from jumpback.service.settings import Settings

VERSION = 1
_CHECKPOINT = b""  # no student has this name

encode_student = msgspec.msgpack.Encoder().encode
decode_student = msgspec.msgpack.Decoder(Student).decode


class Checkpoint(msgspec.Struct, frozen=True):
    offset: int  # of the next event
    partitions: int  # how many the topic had; when that changes, students move
    log_time: int = 0  # when the broker appended the event before it
    cut: bool = False  # whether the next event may lack the earlier ones of its session
    unsure_until: int = 0  # follows from a cut; see Engine
    swept: float = 0  # when idle students were last looked for
    token: str = ""  # random and new each time: an owner or a counter could repeat after a rollback
    version: int = VERSION


class Overtaken(JumpbackError):
    """Redis does not hold the checkpoint that this worker last saw."""


class Store:
    """One partition's hash. Every call but `read_checkpoint` raises Overtaken unless it holds `expected`."""

    def __init__(self, client: redis.asyncio.Redis, settings: Settings, partition: int) -> None:
        self._client: Any = client
        self._key = settings.key("state", partition)

    async def read_checkpoint(self) -> Checkpoint | None:
        return _decode_checkpoint(await self._client.hget(self._key, _CHECKPOINT))

    async def load(self, expected: Checkpoint | None, keys: Sequence[bytes]) -> list[Student]:
        """These students, new where unknown. One command reads them with their checkpoint."""
        stored, *states = await self._client.hmget(self._key, [_CHECKPOINT, *keys])
        self._check(stored, expected)
        return [decode_student(state) if state else Student() for state in states]

    async def write(
        self,
        expected: Checkpoint | None,
        new: Checkpoint,
        states: Mapping[bytes, bytes],
        gone: Collection[bytes],
    ) -> None:
        async with self._compare_and_set(expected) as transaction:
            transaction.hset(self._key, mapping={**states, _CHECKPOINT: msgspec.json.encode(new)})
            if gone:
                transaction.hdel(self._key, *gone)

    async def clear(self, expected: Checkpoint) -> None:
        async with self._compare_and_set(expected) as transaction:
            transaction.unlink(self._key)

    async def idle_students(self, before: int) -> list[bytes]:
        """Those last seen before a time. It scans in small steps, and compares no checkpoint."""
        return [
            key
            async for key, state in self._client.hscan_iter(self._key, count=200)
            if key != _CHECKPOINT and decode_student(state).seen < before
        ]

    @asynccontextmanager
    async def _compare_and_set(self, expected: Checkpoint | None) -> AsyncIterator[Any]:
        async with self._client.pipeline() as transaction:
            await transaction.watch(self._key)
            self._check(await transaction.hget(self._key, _CHECKPOINT), expected)
            transaction.multi()
            yield transaction
            await transaction.execute()

    def _check(self, stored: bytes | None, expected: Checkpoint | None) -> None:
        if _decode_checkpoint(stored) != expected:
            raise Overtaken(f"{self._key} changed: another worker wrote it, or Redis lost data")


def _decode_checkpoint(raw: bytes | None) -> Checkpoint | None:
    if raw is None:
        return None
    fields = msgspec.json.decode(raw)
    if fields["version"] != VERSION:
        raise JumpbackError(f"Redis holds state in format {fields['version']}; this release reads {VERSION}")
    return msgspec.convert(fields, Checkpoint)


async def first_partition_count(client: redis.asyncio.Redis, settings: Settings, current: int) -> int:
    """How many partitions the events topic had when a worker first saw it."""
    key = settings.key("first-partition-count")
    await client.setnx(key, current)
    return int(await client.get(key) or current)


async def find_students(
    client: redis.asyncio.Redis, settings: Settings, partitions: Collection[int], keys: Sequence[bytes]
) -> list[tuple[bytes, int, Student]]:
    """The key, partition and state of these students, wherever they are stored."""
    async with client.pipeline(transaction=False) as pipeline:
        for partition in partitions:
            pipeline.hmget(settings.key("state", partition), list(keys))
        replies = await pipeline.execute()
    return [
        (key, partition, decode_student(state))
        for partition, states in zip(partitions, replies, strict=True)
        for key, state in zip(keys, states, strict=True)
        if state
    ]


def stored_partitions(client: redis.Redis, settings: Settings) -> list[int]:
    keys = client.scan_iter(settings.key("state", "*"), count=1000)
    return sorted({int(key.rpartition(b":")[2]) for key in keys})


def delete_student(client: redis.Redis, settings: Settings, student: str) -> int:
    """Delete a student's state from every partition. Returns how many held some."""
    partitions = stored_partitions(client, settings) if student else []
    return sum(client.hdel(settings.key("state", partition), student) for partition in partitions)
