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
from jumpback.service.trainer import contest, live_history
from jumpback.service.trainer.coach import Schedule
from jumpback.service.trainer.contest import Contest, Task, hold_out, judge
from jumpback.service.trainer.live_history import LiveHistory
from jumpback.service.training_topic import TrainingSet
from jumpback_model.files import dump_model, load_model
from jumpback_model.history import History
from jumpback_model.models import FALLBACK
from jumpback_model.training import train
from tests.service.classroom import STUDENTS, TERM, fold, jump_backs, quick_model

FEW = jump_backs(12, STUDENTS[:3])


def record(jump_back, sent=None, deleted=False, partition=0):
    value = None if deleted else encode_jump_back(jump_back)
    sent = sent or int(time() * 1000)
    return SimpleNamespace(partition=partition, key=jump_back.id.encode(), value=value, timestamp=sent)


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


@given(st.lists(st.tuples(st.sampled_from(FEW[:2]), st.integers(0, 2), st.booleans())), st.integers(0, 9))
def test_a_tombstone_counts_on_its_own_partition_only(steps, erase_at):
    training_set, on_topic, (erased, other) = TrainingSet(), {}, FEW[:2]
    for number, (jump_back, partition, deleted) in enumerate(steps):
        if number == erase_at:
            training_set.erase([erased.student])
        training_set.apply(record(jump_back, deleted=deleted, partition=partition))
        on_topic[partition, jump_back.id] = not deleted
    training_set.erase([erased.student])
    left = {place for place, is_there in on_topic.items() if is_there}
    assert training_set.to_delete == {(partition, key) for partition, key in left if key == erased.id}
    assert training_set.by_id.keys() == {key for _, key in left if key == other.id}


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


def rig(monkeypatch, candidate, prior):
    """Make training give these models. Returns a list that gets the data of each training."""
    trained_on = []

    def train(earlier, kind):
        trained_on.append(earlier)
        return prior if kind == "prior" else candidate

    monkeypatch.setattr(contest, "train", train)
    return trained_on


def last_terms_model():
    return quick_model(300, since=TERM - 100 * DAY)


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
    models = {"good": last_terms_model(), "bad": FALLBACK}
    trained_on = rig(monkeypatch, models[candidate], models[prior])
    found = jump_backs(200)
    file = dump_model(models["good"]) if incumbent == "good" else None
    verdict = judge(Task(kind, in_order(map(record, found)), file))
    assert bool(verdict.winner) == promoted
    assert all(earlier == found[:160] for earlier in trained_on)
    if promoted:
        assert load_model(verdict.winner).name == models[candidate].name


def test_npr_must_do_no_worse_than_an_npr_in_service(monkeypatch):
    past = jump_backs(600, since=TERM - 100 * DAY)
    good = train(past, "npr")
    bad = train([replace(each, end_page=each.end_page % 20 + 1) for each in past], "npr")
    stored = in_order(map(record, jump_backs(200)))
    for candidate, incumbent in ((good, bad), (bad, good)):
        rig(monkeypatch, candidate, last_terms_model())
        verdict = judge(Task("npr", stored, dump_model(incumbent)))
        assert bool(verdict.winner) == (candidate is good)
        assert incumbent.name in verdict.summary
        assert "prior" not in verdict.summary


@pytest.mark.parametrize(
    ("learned", "prior_is_better", "promoted", "said"),
    [
        (190, False, False, "on the 10 new to it"),
        (200, False, True, "none is new to"),
        (200, True, False, "none is new to"),
    ],
)
def test_the_model_in_service_is_judged_only_on_what_it_has_not_learned(
    monkeypatch, learned, prior_is_better, promoted, said
):
    rig(monkeypatch, FALLBACK, last_terms_model() if prior_is_better else FALLBACK)
    verdict = judge(Task("npr+", in_order(map(record, jump_backs(200))), dump_model(quick_model(learned))))
    assert bool(verdict.winner) == promoted
    assert said in verdict.summary


def scripted(count):
    """One student, after all the others, who always goes back one page, as the fallback expects."""
    found = jump_backs(count, ["script"], since=TERM + DAY)
    return [replace(each, end_page=each.start_page - 1) for each in found]


@pytest.mark.parametrize("honest", [150, 500, 1400])
def test_one_students_burst_does_not_decide_a_promotion(monkeypatch, honest):
    found = [*jump_backs(honest), *scripted(2000)]
    held_out = [each.student for each in hold_out(found)]
    assert held_out.count("script") < len(held_out) / 7

    rig(monkeypatch, last_terms_model(), FALLBACK)
    assert judge(Task("npr+", in_order(map(record, found)), None)).winner


def test_one_students_burst_evicts_no_one_from_training(monkeypatch):
    monkeypatch.setattr(contest, "MAX_ENTRIES", 1000)
    stored = in_order(map(record, [*jump_backs(500), *scripted(1000)]))
    winner = load_model(Contest("npr", stored, FALLBACK).verdict().winner)
    assert winner.students == set(STUDENTS)


@pytest.mark.parametrize("students", [1, 2, 5])
def test_a_small_class_still_has_a_fifth_held_out(students):
    found = jump_backs(200, STUDENTS[:students])
    assert hold_out(found) == found[160:]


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
