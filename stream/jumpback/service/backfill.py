"""Backfill: jump-backs found offline go straight to the training topic. Live state is never touched."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jumpback.core.jump_backs import JumpBack, encode_jump_back
from jumpback.service.bulk import Record, send_in_bulk
from jumpback.service.control import read_control
from jumpback.service.settings import Settings
from jumpback.service.topics import JUMP_BACKS, create_topics, jump_back_partition


@dataclass
class Replayed:
    sent: int = 0
    erased: int = 0  # left out, as their students have been erased


def replay(settings: Settings, jump_backs: Iterable[JumpBack]) -> Replayed:
    """Block until Kafka has every jump-back, or raise JumpbackError. A repeat has the same keys."""
    create_topics(settings)
    erased, replayed = read_control(settings).erased, Replayed()

    def records() -> Iterator[Record]:
        for jump_back in jump_backs:
            if jump_back.student in erased:
                replayed.erased += 1
            else:
                yield jump_back.id.encode(), encode_jump_back(jump_back)

    replayed.sent = send_in_bulk(settings, JUMP_BACKS, records(), jump_back_partition)
    return replayed
