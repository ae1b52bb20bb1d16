"""Features use nothing later than the request, and are the same in training as in service."""

from operator import attrgetter
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from jumpback.core.automaton import Rules
from jumpback.core.engine import find_jump_backs
from jumpback_model.backtesting import requests_as_they_came
from jumpback_model.cases import case_of, cases_at_the_time
from jumpback_model.features import PAGE_FEATURES, describe
from jumpback_model.history import History
from tests.model.making import ask, course, course_jumps, fitted, history_of, jump


def inputs(case):
    """All that any network is given."""
    return [part.tolist() for part in (*describe([case]), *fitted("npr").vocabulary.identify([case]))]


def training_cases(events):
    jumps = list(find_jump_backs(events))
    return {(case.student, case.time): case for _, case in cases_at_the_time(jumps, jumps)}


def served_cases(events):
    return {(case.student, case.time): case for _, case in requests_as_they_came(events, Rules())}


def scrambled(events, random):
    """Other pages, other times, and some events gone."""
    changed = [
        replace(
            event,
            page=random.randint(1, 40),
            to=random.randint(1, 40),
            time=event.time + random.randrange(9000),
        )
        for event in events
        if random.random() < 0.8
    ]
    return sorted(changed, key=attrgetter("time"))


@pytest.mark.parametrize("seed", range(8))
def test_changing_every_later_event_of_every_student_changes_no_feature(seed):
    random = Random(seed)
    target = random.choice(course_jumps()[100:])
    key = target.student, target.time
    earlier = [event for event in course() if event.time < target.time]
    trigger = next(event for event in course() if (event.student, event.time) == key)
    later = [event for event in course() if event.time >= target.time and event is not trigger]
    # The search itself now ends elsewhere, after another stay.
    elsewhere = 1 if trigger.to > 1 else trigger.page - 1
    ending = [
        replace(trigger, to=elsewhere),
        replace(trigger, action="mark", page=elsewhere, time=target.time + 1),
    ]
    changed = [*earlier, *ending, *(each for each in scrambled(later, random) if each.time > target.time + 1)]

    before = inputs(training_cases(course())[key])
    assert inputs(training_cases(changed)[key]) == before
    assert inputs(served_cases(changed)[key]) == before
    alone = [event for event in changed if event.student == target.student]
    assert inputs(training_cases(alone)[key]) != before, "earlier events do count"


def test_training_sees_what_the_service_would_have_seen():
    served = served_cases(course())
    for key, case in training_cases(course()).items():
        assert case == served[key]


def test_a_jump_back_is_known_only_after_it_was_completed():
    first = jump(9, 4, time=0)
    later = [jump(9, 8, time=first.completed + wait) for wait in (-1, 0, 1)]
    assert [case.habits.jumps for _, case in cases_at_the_time(later, [first])] == [0, 0, 1]


def test_evidence_lands_on_the_page_it_is_about():
    history = history_of(jump(20, 5, f"s{i}") for i in range(9))
    [pages], _ = describe([case_of(ask(20, context=[(12, 90_000, 1000), (25, 99_000, 0)]), history)])
    strongest = {name: 19 - int(row.argmax()) for name, row in zip(PAGE_FEATURES, pages, strict=True)}
    assert strongest["first page"] == 1
    assert strongest["read lately"] == strongest["time read"] == 12
    assert strongest["visitors"] == strongest["routes"] == 5


def test_visits_to_the_start_page_and_beyond_are_evidence_for_no_page():
    earlier = [jump(300, 5), jump(300, 19)]
    later = [jump(300, 20), jump(300, 299)]
    with_later, without = (case_of(ask(20, "new"), history_of(each)) for each in (later + earlier, earlier))
    np.testing.assert_array_equal(describe([with_later]).pages, describe([without]).pages)


def test_a_nonsensical_context_gives_finite_features():
    context = [(0, 5, 5), (-4, 5, 5), (3, -(10**9), 0), (4, 10**18, -60_000), (5, 10**18, 0), (10**18, 0, 0)]
    for part in describe([case_of(ask(9, context=context * 3), History())]):
        assert np.isfinite(part).all()
