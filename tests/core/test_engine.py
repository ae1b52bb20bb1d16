"""Requests, resends, and the bounds on a student's state."""

from collections import defaultdict

import pytest
from hypothesis import given

from jumpback.core.automaton import Rules
from jumpback.core.engine import (
    IDLE_LIMIT,
    MAX_SESSIONS,
    RECENT_IDS,
    Engine,
    Student,
    find_jump_backs,
    run_log,
)
from jumpback.core.events import MAX_NAME_LENGTH, Event
from jumpback.service.store import decode_student, encode_student
from tests.core.reading import T0, logs, reading


def requests(script):
    engine = Engine(Rules(), answer_from=0)
    list(run_log(reading(script), engine))
    return engine.requests


def state_after(events):
    engine, student = Engine(Rules()), Student()
    for event in events:
        engine.apply(student, event, event.time)
    return student


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("0 open 9, 5 seek", [("seek", 9)]),
        ("5 seek 7", [("seek", 7)]),
        ("5 seek", [("seek", None)]),
        ("0 open 9, 5 9>8, 5.5 8>7", [("back_flip", 9)]),
        ("0 open 9, 5 9>8, 6 seek 8", [("back_flip", 9), ("seek", 9)]),
        ("0 open 9, 5 9>8, 2000 seek 8", [("back_flip", 9), ("seek", 8)]),
        ("0 open 9, 5 9>5, 15 5>2", [("back_flip", 9), ("back_flip", 5)]),
        ("0 open 9, 5 9>, 6 4>3", []),
        ("0 open 9, 5 9>, 6 seek 4", [("seek", 9)]),
    ],
)
def test_a_request_names_the_page_that_the_search_began_on(script, expected):
    assert [(r.trigger, r.start_page) for r in requests(script)] == expected


def test_a_request_knows_just_what_its_jump_back_will_record():
    script = "0 open 7, 30 7>8, 40 8>9, 50 seek, 50 9>2, 51 seek, 60 2>3"
    [jump] = find_jump_backs(reading(script))
    assert [(r.time, r.context) for r in requests(script)] == [(jump.time, jump.context)] * 3


def test_an_old_request_is_only_counted():
    engine = Engine(Rules(), answer_from=T0 + 6000)
    list(run_log(reading("0 open 9, 5 seek, 6 seek"), engine))
    assert (engine.unanswered, len(engine.requests)) == (1, 1)


@given(logs)
def test_resent_events_count_once(events):
    for number, event in enumerate(events):
        event.id = str(number)
    resent = [e for start in range(0, len(events), 7) for e in events[start : start + 7] * 2]
    assert list(find_jump_backs(resent)) == list(find_jump_backs(events))


@pytest.mark.parametrize(("between", "resent"), [(RECENT_IDS - 1, 1), (RECENT_IDS, 0)])
def test_an_id_is_remembered_for_128_events(between, resent):
    engine = Engine(Rules())
    list(run_log([Event("s", "m", "mark", T0, id=str(n)) for n in [*range(between + 1), 0]], engine))
    assert engine.resent == resent


@given(logs)
def test_storing_the_state_after_every_event_changes_nothing(events):
    engine, stored = Engine(Rules()), defaultdict(lambda: encode_student(Student()))
    for event in events:
        student = decode_student(stored[event.student])
        engine.apply(student, event, event.time)
        stored[event.student] = encode_student(student)
    assert engine.outcomes.jump_backs == list(find_jump_backs(events))


def test_endless_materials_and_flips_leave_a_bounded_state():
    names = [str(n).rjust(MAX_NAME_LENGTH, "x") for n in range(200)]
    flips = [(name, page) for name in names for page in range(1, 50)]
    student = state_after(
        Event("s", name, "flip", T0 + 3000 * n, page, page + 1, name, str(n))
        for n, (name, page) in enumerate(flips)
    )
    assert [session.material for session in student.sessions] == names[::-1][:MAX_SESSIONS]
    assert len(encode_student(student)) < 36_000


def test_sessions_expire_by_the_logs_clock_and_not_the_students():
    engine, student = Engine(Rules()), Student()
    engine.apply(student, Event("s", "old", "open", T0, 1), T0)
    engine.apply(student, Event("s", "in 2099", "open", 4_080_000_000_000, 1), T0 + IDLE_LIMIT)
    assert [session.material for session in student.sessions] == ["in 2099", "old"]
    engine.apply(student, Event("s", "new", "open", T0, 1), T0 + IDLE_LIMIT + 1)
    assert [session.material for session in student.sessions] == ["new", "in 2099"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("0 8>7, 10 7>8", []),
        ("0 8>7, 10 7>3, 20 3>4", [(7, 3)]),
        ("0 open 8, 1 8>7, 10 7>8", [(8, 7)]),
    ],
)
def test_a_cut_session_emits_nothing_until_an_open_or_a_read(script, expected):
    found = run_log(reading(script), Engine(Rules(), unsure_until=T0 + 1))
    assert [(j.start_page, j.end_page) for j in found] == expected
