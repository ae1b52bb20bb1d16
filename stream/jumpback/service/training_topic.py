"""The training topic as compaction will leave it: the latest record of each jump-back."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import closing, suppress
from time import time
from typing import Any, NamedTuple

import msgspec

from jumpback.core.errors import InvalidMessage
from jumpback.core.events import MAX_PAGE
from jumpback.core.jump_backs import JumpBack, decode_jump_back
from jumpback.core.times import END_OF_TIME, HOUR, SECOND
from jumpback.service.control import read_control
from jumpback.service.kafka_clients import kafka_errors, new_producer
from jumpback.service.settings import Settings
from jumpback.service.topics import JUMP_BACKS, read_topic

MAX_RECORD_BYTES = 65_536
CLOCK_TOLERANCE = HOUR


class Place(NamedTuple):
    """What a tombstone deletes. It does not reach the same key on another partition."""

    partition: int
    key: str

    @classmethod
    def of(cls, record: Any) -> "Place":
        return cls(record.partition, (record.key or b"").decode(errors="replace"))


class Stored(msgspec.Struct, gc=False, array_like=True):
    """A valid record, kept as its bytes: decoded, its context takes several times the memory."""

    raw: bytes
    student: str
    completed: int  # by the student's clock, unless that was ahead of the log's

    def jump_back(self) -> JumpBack:
        """Dated by `completed`. Left in 2099, it would be the latest data for good."""
        jump_back = decode_jump_back(self.raw)
        jump_back.time -= jump_back.completed - self.completed
        jump_back.completed = self.completed
        return jump_back


class TrainingSet:
    """Each jump-back once, and none of an erased student."""

    def __init__(self) -> None:
        self.by_id: dict[str, Stored] = {}
        self.to_delete: set[Place] = set()  # erased students' records that have no tombstone yet
        self.revisions = 0  # how often a jump-back was replaced or removed
        self._erased: set[str] = set()
        # Another producer's rule, or added partitions, can leave one id on several partitions.
        self._by_partition: defaultdict[int, dict[str, Stored]] = defaultdict(dict)

    def __len__(self) -> int:
        return len(self.by_id)

    def in_order(self) -> list[Stored]:
        """The earliest first, whichever way the partitions were interleaved."""
        return sorted(self.by_id.values(), key=lambda stored: (stored.completed, stored.raw))

    def apply(self, record: Any) -> Stored | None:
        """Take in a Kafka record, and return it if its jump-back is new. Raises InvalidMessage."""
        _, key = place = Place.of(record)
        if record.value is None:
            self.to_delete.discard(place)
            self._remove(place)
            return None
        known = self.by_id.get(key)
        is_repeat = known and known.raw == record.value
        stored = known if known and is_repeat else _validate(key, record.value, record.timestamp)
        if stored.student in self._erased:
            self.to_delete.add(place)
            return None
        self.by_id[key] = self._by_partition[place.partition][key] = stored
        self.revisions += known is not None and not is_repeat
        return None if known else stored

    def erase(self, students: Collection[str]) -> None:
        """Drop these students' jump-backs, now and whenever they come again."""
        self._erased.update(students)
        for partition, held in self._by_partition.items():
            for key in [key for key, stored in held.items() if stored.student in self._erased]:
                self.to_delete.add(place := Place(partition, key))
                self._remove(place)

    def _remove(self, place: Place) -> None:
        """A copy on another partition takes over, if there is one."""
        partition, key = place
        removed = self._by_partition[partition].pop(key, None)
        if removed and removed is self.by_id[key]:
            if copies := [held[key] for held in self._by_partition.values() if key in held]:
                self.by_id[key] = copies[0]
            else:
                del self.by_id[key]
            self.revisions += 1


def _validate(key: str, raw: bytes, sent: int) -> Stored:
    if len(raw) > MAX_RECORD_BYTES:
        raise InvalidMessage(f"it has {len(raw):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
    jump_back = decode_jump_back(raw)
    if jump_back.id != key:
        raise InvalidMessage("its key is not its id")
    pages = [jump_back.pages or 1, *(page for page, _, _ in jump_back.context)]
    amounts = [jump_back.stay_ms, jump_back.flips, *(ms for _, *times in jump_back.context for ms in times)]
    if not (1 <= min(pages) <= max(pages) <= MAX_PAGE and max(map(abs, amounts)) <= END_OF_TIME):
        raise InvalidMessage("it has a page or a duration that no event could give")
    now = round(time() * SECOND)
    sent = sent if 0 < sent < now else now
    ahead = jump_back.completed > sent + CLOCK_TOLERANCE
    return Stored(raw, jump_back.student, sent if ahead else jump_back.completed)


def read_training_set(settings: Settings, erased: Collection[str] = ()) -> TrainingSet:
    """The whole topic, without its bad records. Blocks; raises JumpbackError."""
    training_set = TrainingSet()
    training_set.erase(erased)
    for record in read_topic(settings, JUMP_BACKS):
        with suppress(InvalidMessage):
            training_set.apply(record)
    return training_set


def read_jump_backs(settings: Settings) -> list[JumpBack]:
    """What the trainer learns from, the earliest first. Blocks; raises JumpbackError."""
    training_set = read_training_set(settings, read_control(settings).erased)
    return [stored.jump_back() for stored in training_set.in_order()]


def delete_records(settings: Settings, topic: str, places: Collection[Place]) -> None:
    """Send tombstones, and wait for them."""
    name = settings.name(topic)
    with closing(new_producer(settings)) as producer, kafka_errors(settings):
        sent = [producer.send(name, None, key.encode(), partition=partition) for partition, key in places]
        for tombstone in sent:
            tombstone.get(timeout=30)
