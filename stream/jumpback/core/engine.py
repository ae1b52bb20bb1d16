"""Routes each event to its session's automaton. Live traffic, backfill and backtests all run this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
from xxhash import xxh3_64_digest

from jumpback.core.automaton import CONTEXT_READS, READY, RECORD, UNSURE, Outcomes, Rules, Session, step
from jumpback.core.events import Event
from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import Request, Trigger
from jumpback.core.times import DAY, END_OF_TIME

SESSION_GAP = DAY  # by the student's clock: a session starts afresh
IDLE_LIMIT = 7 * DAY  # by the log's clock: state is forgotten
MAX_SESSIONS = 32
RECENT_IDS = 128
_OLDER_IDS = -(RECENT_IDS - 1) * 8


class Student(msgspec.Struct, gc=False, array_like=True):
    """All that is kept about a student. Stored in Redis field by field, like Session."""

    seen: int = 0  # when the log received their last event
    sessions: list[Session] = []  # the latest first
    recent_ids: bytes = b""  # 8 bytes of hash each


class Engine:
    """Applies events to students, and collects the jump-backs and requests that result.

    Its two times are on the log's clock, like `now`. A request from before `answer_from` is only counted;
    by default all are. Until `unsure_until`, a session first met without an open may be in mid-search.
    """

    def __init__(self, rules: Rules, answer_from: int = END_OF_TIME, unsure_until: int = 0) -> None:
        self.rules = rules
        self.answer_from = answer_from
        self.unsure_until = unsure_until
        self.outcomes = Outcomes()
        self.requests: list[Request] = []
        self.unanswered = 0
        self.resent = 0
        self.shortcuts_taken = 0

    def apply(self, student: Student, event: Event, now: int) -> None:
        """Apply one event, which the log received at `now`."""
        if event.action == "seek":
            self._ask(student, event, now, "seek")
            return
        if now - student.seen > IDLE_LIMIT:  # the store may have swept it by now, or not: same result
            student.sessions, student.recent_ids = [], b""
        student.seen = now

        if event.id:
            digest = xxh3_64_digest(event.id.encode())
            if digest in student.recent_ids:
                self.resent += 1
                return
            student.recent_ids = student.recent_ids[_OLDER_IDS:] + digest

        sessions = student.sessions
        if not (
            sessions
            and (session := sessions[0]).material == event.material
            and session.name == event.session
            and event.time - session.flipped <= SESSION_GAP
        ):
            session = self._switch_session(student, event, now)
        session.seen = now
        if event.pages:
            session.pages = event.pages
        if event.via == "shortcut":
            self.shortcuts_taken += 1

        if step(session, event, self.rules, self.outcomes):
            self._ask(student, event, now, "back_flip")
        elif event.action == "close":
            del student.sessions[0]

    def _switch_session(self, student: Student, event: Event, now: int) -> Session:
        """Put the event's session first, new if need be, and let idle ones and the surplus go."""
        others = [
            other
            for other in student.sessions
            if (other.material != event.material or other.name != event.session)
            and now - other.seen <= IDLE_LIMIT
        ]
        session = _live_session(student, event, now)
        if session is None:
            met_before = any(
                s.material == event.material and s.name == event.session for s in student.sessions
            )
            state = UNSURE if now < self.unsure_until and not met_before else READY
            session = Session(event.material, event.session, event.time, event.time, state)
        student.sessions = [session, *others[: MAX_SESSIONS - 1]]
        return session

    def _ask(self, student: Student, event: Event, now: int, trigger: Trigger) -> None:
        if now < self.answer_from:
            self.unanswered += 1
            return
        page, time, pages, context = event.page, event.time, event.pages, []
        if session := _live_session(student, event, now):
            page, pages, stay = page or session.page, pages or session.pages, time - session.since
            searching = session.state is RECORD or 0 < (page or 0) < session.start_page
            if searching and stay <= self.rules.max_read_ms:
                page, time = session.start_page, session.started
                context = session.context(time)
            else:
                context = session.context(time)
                # A jump-back's context ends with the read that its first flip ended; so must a seek's.
                if page and self.rules.min_read_ms <= stay <= self.rules.max_read_ms:
                    context = [*context[1 - CONTEXT_READS :], (page, stay, 0)]
        who = (event.student, event.material, event.session)
        self.requests.append(Request(*who, page, time, pages, context, trigger, event.id, event.time))


def _live_session(student: Student, event: Event, now: int) -> Session | None:
    for session in student.sessions:
        if session.material == event.material and session.name == event.session:
            fresh = event.time - session.flipped <= SESSION_GAP and now - session.seen <= IDLE_LIMIT
            return session if fresh else None
    return None


def run_log(events: Iterable[Event], engine: Engine) -> Iterator[JumpBack]:
    """Yield the jump-backs of a whole log, given in order of time; requests and counts stay on `engine`."""
    students: defaultdict[str, Student] = defaultdict(Student)
    apply, found, events = engine.apply, engine.outcomes.jump_backs, iter(events)
    while chunk := list(islice(events, 4096)):
        for event in chunk:
            apply(students[event.student], event, event.time)
        yield from found
        found.clear()


def find_jump_backs(events: Iterable[Event], rules: Rules | None = None) -> Iterator[JumpBack]:
    """Yield the jump-backs of a whole log, given in order of time."""
    return run_log(events, Engine(rules or Rules()))
