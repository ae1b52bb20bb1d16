"""Events in, jump-backs out."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpback.core.automaton import CONTEXT_READS, TRANSITIONS, Rules
from jumpback.core.engine import Engine, find_jump_backs, run_log
from jumpback.core.events import Event, decode_event
from jumpback.core.times import DAY, END_OF_TIME
from tests.core.reading import T0, logs, reading


def routes(events, rules=None):
    return [(j.start_page, j.end_page, j.stay_ms) for j in find_jump_backs(events, rules)]


def test_every_worked_case_gives_its_jump_backs(real_logs):
    cases = json.loads((real_logs.parent / "cases/automaton.json").read_text())
    found = {c["name"]: routes(decode_event(json.dumps(e).encode()) for e in c["events"]) for c in cases}
    expected = {
        c["name"]: [(j["start_page"], j["end_page"], j["stay_ms"]) for j in c["jump_backs"]] for c in cases
    }
    assert found
    assert found == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("0 open 9, 10 9>8, 11 8>7, 21 7>8", [(9, 7, 10_000)]),
        ("0 open 9, 10 9>2, 11 2>3, 13 3>4", [(9, 3, 2000)]),
        ("0 open 9, 10 9>8, 11.999 8>9, 30 9>10", []),
        ("0 open 9, 10 9>8, 1210 8>9", [(9, 8, 1_200_000)]),
        ("0 open 9, 10 9>8, 1210.001 8>9", []),
        ("0 open 9, 10 9>8, 1300 mark 8", []),
        ("0 open 9, 10 9>5, 20 5>2, 30 close 2", [(9, 5, 10_000), (5, 2, 10_000)]),
        ("0 open 9, 10 9>5, 10.5 mark 5", [(9, 5, 500)]),
        ("0 open 9, 10 9>5, 20 open 5, 30 5>6", []),
        ("0 open 9, 10 9>, 20 4>5", [(9, 4, 10_000)]),
        ("0 open 9, 10 9>, 20 12>13", []),
        ("0 open 9, 10 9>, 20 open 4, 30 4>5", []),
        ("0 open 9, 10 9>5, 11 5>, 20 mark", []),
        ("0 open 9, 10 >8, 20 >9", [(9, 8, 10_000)]),
        ("0 open 9, 10 9>1, 11 1>1, 12 1>2", [(9, 1, 2000)]),
        ("0 open 9, 10 close 9, 20 >8, 30 >9", []),
        ("0 open 9, 86400 >8, 86410 >9", [(9, 8, 10_000)]),
        ("0 open 9, 86400.001 >8, 86410 >9", []),
    ],
)
def test_script_gives_its_jump_backs(script, expected):
    assert routes(reading(script)) == expected


def test_the_thresholds_are_settings():
    events = reading("0 open 9, 10 9>8, 11 8>7, 21 7>8")
    assert routes(events, Rules(min_read_ms=1000, max_read_ms=5000)) == [(9, 8, 1000)]


def test_a_jump_back_tells_its_search_and_the_reads_before_it():
    events = reading("0 open 7, 30 7>8, 31 8>9, 41 9>2, 42 2>3, 50 3>4", pages=12)
    events[3].via = "shortcut"
    [jump] = find_jump_backs(events)
    assert (jump.time, jump.completed, jump.flips) == (T0 + 41_000, T0 + 50_000, 2)
    assert (jump.via, jump.pages) == ("shortcut", 12)
    assert jump.context == [(7, 30_000, 11_000), (9, 10_000, 0)]


def test_the_id_stays_what_released_data_holds():
    [jump] = find_jump_backs(reading("0 open 9, 10 9>8, 20 8>9"))
    assert jump.id == "e42b5794f3066af5afbfb8f41aebe7fa"


def by_the_paper(events):
    """The paper's own telling, with a stack of flips; for one session whose flips name both pages."""
    stack, found = [], []
    for event in events:
        stay = event.time - stack[-1].time if stack else 0
        if stack and stay >= 2000:
            if stay <= 1_200_000 and event.page < stack[0].page:
                found.append((stack[0].page, event.page, stay))
            stack = []
        if stack or event.to < event.page:
            stack.append(event)
    return found


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1999, 2000, 1_200_000, 1_200_001]), st.integers(1, 6)), max_size=40
    )
)
def test_constant_state_finds_what_a_stack_of_flips_finds(moves):
    events, time = [], T0
    for (_, page), (wait, to) in pairwise(moves):
        if to != page:
            time += wait
            events.append(Event("s", "m", "flip", time, page, to))
    assert routes(events) == by_the_paper(events)


@given(logs)
def test_any_events_give_only_sound_jump_backs(events):
    for jump in find_jump_backs(events):
        assert 1 <= jump.end_page < jump.start_page
        assert 0 <= jump.stay_ms <= 1_200_000
        assert jump.time <= jump.completed < END_OF_TIME
        assert len(jump.context) <= CONTEXT_READS


@given(logs)
def test_seeks_change_nothing(events):
    answered = run_log(events, Engine(Rules(), answer_from=0))
    assert list(answered) == list(find_jump_backs(e for e in events if e.action != "seek"))


@given(logs)
def test_sessions_do_not_mix(events):
    together = list(find_jump_backs(events))
    for who in {(e.student, e.session) for e in events}:
        alone = find_jump_backs(e for e in events if (e.student, e.session) == who)
        assert list(alone) == [j for j in together if (j.student, j.session) == who]


@given(logs, st.integers(0, 60))
def test_a_log_cut_anywhere_invents_nothing(events, cut):
    whole = {j.id for j in find_jump_backs(events)}
    unsure = Engine(Rules(), unsure_until=T0 + 1000 * DAY)
    assert {j.id for j in run_log(events[cut:], unsure)} <= whole


def test_the_docs_diagram_is_the_table():
    arrows = [f"    {a} --> {b}: {signal}" for a, row in TRANSITIONS.items() for signal, b in row.items()]
    diagram = "\n".join(["stateDiagram-v2", *arrows, "```"])
    assert diagram in (Path(__file__).parents[2] / "docs/architecture.md").read_text(), (
        f"it should be\n{diagram}"
    )
