from itertools import islice, pairwise

import pytest

from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import decode_event, encode_event
from jumpback.core.times import DAY
from jumpback.logs.simulation import FIRST_CLASS, simulate


def share(truths):
    truths = list(truths)
    return sum(truths) / len(truths)


def test_the_course_has_the_figures_of_the_real_log():
    events = list(simulate(events=60_000))
    spans = [jump_back.start_page - jump_back.end_page for jump_back in find_jump_backs(events)]
    by_student = sorted(events, key=lambda event: event.student)
    assert len(events) / len(spans) == pytest.approx(20, abs=2)
    assert [share(span <= most for span in spans) for most in (1, 3, 10)] == pytest.approx(
        [0.6, 0.8, 0.9], abs=0.04
    )
    assert share(0 <= b.time - a.time <= 2000 for a, b in pairwise(by_student)) == pytest.approx(
        2 / 3, abs=0.04
    )
    assert share(event.time // DAY == FIRST_CLASS // DAY for event in events) == pytest.approx(0.27, abs=0.04)


@pytest.mark.parametrize(("students", "pages"), [(1, (2, 2)), (40, (7, 61)), (5000, (2000, 2000))])
def test_any_size_gives_that_many_valid_events_in_order(students, pages):
    events = list(simulate(students=students, events=3000, pages=pages))
    assert len(events) == 3000
    assert events == sorted((decode_event(encode_event(event)) for event in events), key=lambda e: e.time)
    assert max(max(event.page, event.to or 0) for event in events) <= pages[1]
    assert all(event.student.startswith("sim-") and event.material.startswith("sim-") for event in events)


def test_the_seed_decides_the_course():
    assert (
        list(simulate(events=500, seed=1)) == list(simulate(events=500, seed=1)) != list(simulate(events=500))
    )


def test_events_are_made_only_as_they_are_taken():
    assert len(list(islice(simulate(events=10**12), 100))) == 100


def test_an_impossible_course_is_refused_at_once():
    with pytest.raises(JumpbackError, match="lower number first"):
        simulate(pages=(30, 20))
