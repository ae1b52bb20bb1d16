"""The paper's automaton, which tells a jump-back from mere flipping. One runs for each reading session."""

import struct
from dataclasses import dataclass
from enum import StrEnum

import msgspec

from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.core.jump_backs import JumpBack, Read, jump_back_id
from jumpback.core.times import DAY, MINUTE, SECOND


class State(StrEnum):
    READY = "Ready"
    RECORD = "Record"
    CHECK = "Check"
    DUMP = "Dump"
    UNSURE = "Unsure"  # not the paper's: earlier events are missing, so a search may be under way


class Signal(StrEnum):
    BACK = "flip back"
    GLANCE = "glance"
    READ = "read or mark"
    AWAY = "away"
    OPEN = "open"
    EARLIER = "before the start page"
    NOT_EARLIER = "any other page"
    EMITTED = "emitted"


READY, RECORD, CHECK, DUMP, UNSURE = State
BACK, GLANCE, READ, AWAY, OPEN, EARLIER, NOT_EARLIER, EMITTED = Signal

TRANSITIONS: dict[State, dict[Signal, State]] = {
    READY: {BACK: RECORD},
    RECORD: {GLANCE: RECORD, READ: CHECK, AWAY: READY, OPEN: READY},
    CHECK: {EARLIER: DUMP, NOT_EARLIER: READY},
    DUMP: {EMITTED: READY},
    UNSURE: {GLANCE: UNSURE, READ: READY, AWAY: READY, OPEN: READY},
}

CONTEXT_READS = 32
_READ = struct.Struct("<HIq")  # page, stay, time of leaving
_OLDER_READS = -(CONTEXT_READS - 1) * _READ.size


@dataclass(frozen=True, slots=True)
class Rules:
    """A stay within these bounds, inclusive, is a read; a shorter one a glance; a longer one time away."""

    min_read_ms: int = 2 * SECOND
    max_read_ms: int = 20 * MINUTE

    def __post_init__(self) -> None:
        if not 0 <= self.min_read_ms <= self.max_read_ms <= DAY:
            raise JumpbackError("the shortest read must be from 0 to the longest, and that at most a day")


class Session(msgspec.Struct, gc=False, array_like=True):
    """One material in one tab. Stored in Redis field by field, so a new field goes last, with a default."""

    material: str
    name: str
    since: int  # when the page on screen appeared
    flipped: int  # the last flip or open, even a flip that stayed on its page
    state: State = READY
    seen: int = 0  # when the log received its last event
    page: int | None = None
    pages: int | None = None
    # Of a search, only its first flip and the page on screen matter, so nothing here grows.
    start_page: int = 0  # set in Ready, too, by a flip whose direction the next event will show
    started: int = 0
    flips: int = 0
    via: str | None = None
    reads: bytes = b""  # packed, which keeps 100,000 sessions small and quick to store

    def context(self, time: int) -> list[Read]:
        """The reads so far, with their ages at `time`."""
        return [
            (page, stay, time - left if left < time else 0)
            for page, stay, left in _READ.iter_unpack(self.reads)
        ]

    def note_read(self, page: int, stay: int, left: int) -> None:
        self.reads = self.reads[_OLDER_READS:] + _READ.pack(page, stay, left)


class Outcomes(msgspec.Struct):
    """What ended searches leave behind."""

    jump_backs: list[JumpBack] = []
    endings: dict[Signal, int] = msgspec.field(
        default_factory=lambda: dict.fromkeys((EMITTED, NOT_EARLIER, AWAY, OPEN), 0)
    )


def step(session: Session, event: Event, rules: Rules, outcomes: Outcomes) -> bool:
    """Apply any event but a seek. Returns whether it is a flip whose `to` began a search."""
    action, time = event.action, event.time
    page = event.page or session.page
    stay = time - session.since
    if stay < 0:
        stay = 0
    was_read = rules.min_read_ms <= stay <= rules.max_read_ms

    # 1. The last flip gave no destination: this event shows whether it went back.
    if session.start_page and session.state is READY:
        if page and page < session.start_page and action != "open":
            session.state = TRANSITIONS[READY][BACK]
        else:
            session.start_page = 0

    # 2. The stay that this event measures may end a search.
    if session.state is not READY:
        if action == "open":
            signal = OPEN
        elif stay > rules.max_read_ms:
            signal = AWAY
        else:
            signal = READ if was_read or action == "mark" else GLANCE
        state = TRANSITIONS[session.state][signal]
        if state is CHECK:
            signal = EARLIER if page and page < session.start_page else NOT_EARLIER
            state = TRANSITIONS[state][signal]
        if state is DUMP:
            outcomes.jump_backs.append(_dump(session, event, page or 0, stay))
            signal = EMITTED
            state = TRANSITIONS[state][signal]
        if state is READY and session.start_page:
            outcomes.endings[signal] += 1
            session.start_page = 0
        session.state = state

    # 3. The event moves the page, and may begin the next search.
    if action != "flip":
        session.page = page
        if action == "open":
            session.since = session.flipped = time
        return False
    session.page = to = event.to
    session.flipped = time
    if to == page:
        return False
    session.since = time
    if was_read and page:
        session.note_read(page, stay, time)
    if session.state is not READY:
        session.flips += 1
        session.via = event.via or session.via
    elif page and (to is None or to < page):
        session.start_page, session.started, session.flips, session.via = page, time, 1, event.via
        if to:
            session.state = TRANSITIONS[READY][BACK]
            return True
    return False


def _dump(session: Session, event: Event, end_page: int, stay: int) -> JumpBack:
    identity = (event.student, event.material, event.session)
    return JumpBack(
        jump_back_id(*identity, session.started, session.start_page, end_page),
        *identity,
        session.start_page,
        end_page,
        session.started,
        max(event.time, session.started),
        stay,
        session.flips,
        session.via,
        session.pages,
        session.context(session.started),
    )
