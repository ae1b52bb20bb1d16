"""What the trainer learns from and what it promotes, with no servers."""

from time import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from jumpback.core.jump_backs import encode_jump_back
from jumpback.core.times import DAY, parse_time
from jumpback.service.history_store import differing_fields
from jumpback.service.trainer import live_history
from jumpback.service.trainer.coach import Schedule
from jumpback.service.trainer.contest import Task, judge
from jumpback.service.trainer.live_history import LiveHistory
from jumpback.service.training_topic import TrainingSet
from jumpback_model.files import dump_model, load_model
from jumpback_model.history import History
from jumpback_model.models import FALLBACK
from tests.service.classroom import STUDENTS, TERM, fold, jump_backs, quick_model

FEW = jump_backs(12, STUDENTS[:3])


def record(jump_back, sent=None, deleted=False):
    value = None if deleted else encode_jump_back(jump_back)
    return SimpleNamespace(key=jump_back.id.encode(), value=value, timestamp=sent or int(time() * 1000))


def in_order(records):
    training_set = TrainingSet()
    for one in records:
        training_set.apply(one)
    return training_set.in_order()


@given(
    st.lists(
        st.tuples(st.sampled_from(["send"] * 4 + ["revise", "delete", "erase", "step"]), st.sampled_from(FEW))
    )
)
def test_history_settles_on_the_latest_records_whatever_their_order(steps):
    training_set, expected, erased = TrainingSet(), {}, set()
    live = LiveHistory(training_set)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(live_history, "STEP", 2)
        for action, jump_back in steps:
            if action == "step":
                live.step()
            elif action == "erase":
                erased.add(jump_back.student)
                live.erase(erased)
            else:
                if action == "revise":
                    jump_back = replace(jump_back, stay_ms=99_000, end_page=2)
                expected[jump_back.id] = None if action == "delete" else jump_back
                if new := training_set.apply(record(jump_back, deleted=action == "delete")):
                    live.add(new)
            assert not erased & live.history.students.keys()
        live.settle()
    kept = [jump_back for jump_back in expected.values() if jump_back and jump_back.student not in erased]
    assert live.history.students == fold(kept).students
    assert live.history.materials.keys() == fold(kept).materials.keys()
    assert live.changed >= set(differing_fields(History(), live.history))


def test_a_clock_in_2099_or_1970_does_not_decide_what_is_latest():
    ahead = jump_backs(3, ["ahead"], since=parse_time("2099-01-01T00:00:00Z"))
    behind = jump_backs(3, ["behind"], since=0)
    later = jump_backs(3, ["later"], since=TERM + 2 * DAY)
    stored = in_order(
        [record(j, sent=TERM + DAY) for j in [*ahead, *behind, *FEW]]
        + [record(j, TERM + 3 * DAY) for j in later]
    )
    assert [one.student for one in stored[:3] + stored[-6:]] == ["behind"] * 3 + ["ahead"] * 3 + ["later"] * 3
    moved = stored[-4].jump_back()
    assert (moved.completed, moved.completed - moved.time) == (TERM + DAY, ahead[0].completed - ahead[0].time)


@pytest.mark.parametrize(
    ("kind", "candidate", "incumbent", "prior", "promoted"),
    [
        ("npr+", "good", "bad", "bad", True),
        ("npr+", "good", "good", "good", True),
        ("npr+", "bad", "good", "bad", False),
        ("npr+", "bad", "bad", "good", False),
        ("npr", "bad", "good", "good", True),  # a change of kind was asked for, and the prior has no say
    ],
)
def test_a_candidate_must_do_no_worse_than_its_rivals(
    monkeypatch, kind, candidate, incumbent, prior, promoted
):
    models, trained_on = {"good": quick_model(300), "bad": FALLBACK}, []

    def train(earlier, wanted):
        trained_on.append(earlier)
        return models[prior if wanted == "prior" else candidate]

    monkeypatch.setattr("jumpback.service.trainer.contest.train", train)
    found = jump_backs(200)
    file = dump_model(models["good"]) if incumbent == "good" else None
    verdict = judge(Task(kind, in_order(map(record, found)), file))
    assert bool(verdict.winner) == promoted
    assert all(earlier == found[:160] for earlier in trained_on)
    if promoted:
        assert load_model(verdict.winner).name == models[candidate].name


@pytest.mark.parametrize(
    ("size", "size_then", "seconds", "due"),
    [
        (200, 0, 0, True),
        (1101, 1000, 0, True),
        (1001, 1000, 599, False),
        (1001, 1000, 600, True),
        (1000, 1000, 9e9, False),
    ],
)
def test_much_new_data_is_trained_on_at_once_and_a_little_after_a_while(size, size_then, seconds, due):
    assert Schedule().is_due(size, size_then, seconds) == due
