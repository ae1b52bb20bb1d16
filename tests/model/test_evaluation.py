from statistics import fmean

import numpy as np
import pytest

from jumpback.core.engine import find_jump_backs
from jumpback.logs.reading import read_events
from jumpback_model.baselines import Frequency, Nearest
from jumpback_model.evaluation import evaluate
from jumpback_model.methods import METHODS, Method
from jumpback_model.service_protocol import estimates, outcomes
from jumpback_model.splits import split_by_time, with_students_held_out
from jumpback_model.training import TooLittleData
from tests.model.making import course_jumps, jump


def only(*names):
    return {name: METHODS[name] for name in names}


def test_each_split_trains_only_on_what_was_complete_before_its_tests():
    splits = split_by_time(course_jumps(), 0.5, 5)
    tested = [test.id for split in splits for test in split.tests]
    assert len(tested) == len(set(tested)) == (len(course_jumps()) + 1) // 2
    for training, tests, _ in splits:
        assert max(each.completed for each in training) < min(each.time for each in tests)


def test_held_out_students_are_in_no_training():
    splits = with_students_held_out(split_by_time(course_jumps(), 0.5, 5))
    assert splits
    for training, tests, _ in splits:
        assert not {each.student for each in training} & {each.student for each in tests}


def test_a_held_out_student_comes_to_the_tests_with_no_past():
    cases = []

    class Watching(Nearest):
        def scores(self, batch):
            cases.extend(batch)
            return super().scores(batch)

    # Each of the 8 students has a page of their own.
    jumps = [jump(20, 1 + i % 8, f"s{i % 8}", time=i * 10_000) for i in range(480)]
    outcomes(with_students_held_out(split_by_time(jumps, 0.5, 1)), Method("Watching", Watching), [0])
    assert [case.habits.jumps for case in cases if case.student == "s0"] == list(range(30))
    assert cases[0].crowd.visitors().tolist() == [0, 1] * 4


def test_frequency_keeps_counting_through_the_tests():
    jumps = [jump(20 if i < 400 else 30, 5, f"s{i % 7}", time=i * 10_000) for i in range(500)]
    results = evaluate(jumps, splits=1, methods=only("frequency"))
    # It misses only the first jump-back from page 30, which no training data holds.
    assert results.service["all"].methods["frequency"]["hits@1"].mean == pytest.approx(249 / 250)


def test_too_small_a_log_is_said_plainly():
    for size in (0, 1, 150):
        with pytest.raises(TooLittleData, match="too few jump-backs to evaluate"):
            evaluate(course_jumps()[:size])


def test_the_figures_of_nearest_are_those_worked_out_by_hand():
    jumps = [jump(20, 20 - (1, 1, 2, 10)[i % 4], f"s{i % 7}", time=i * 10_000) for i in range(400)]
    frozen = Method("Frequency", Frequency)  # in a cycle, running counts always lag on the page that is due
    results = evaluate(jumps, methods=only("nearest") | {"frequency": frozen})
    everything, far = results.service["all"], results.service["far"]
    means = {name: each and each.mean for name, each in everything.methods["nearest"].items()}
    assert means == pytest.approx(
        {
            "hits@1": 0.5,
            "hits@3": 0.75,
            "hits@5": 0.75,
            "mrr": fmean([1, 1, 1 / 2, 1 / 10]),
            "log_loss": None,
            "presses_top3": fmean([1, 1, 1, 8]),
            "presses_shortcuts": None,
        }
    )
    assert (everything.tests, far.tests, far.presses_unaided) == (200, 50, 10)
    assert far.methods["frequency"]["presses_top3"].mean == 1
    # The paper's protocol lists three end pages only, so the tenth page back comes third.
    assert [results.paper["nearest"][f"hits@{n}"] for n in (1, 2, 3)] == [0.5, 0.75, 1]
    assert results.paper["frequency"]["auc"] == pytest.approx(0.625, abs=0.07)


def test_intervals_are_wide_when_a_few_students_differ_however_many_jumps_they_make():
    values = np.repeat([0.0, 1.0], 500)[:, None]
    [few] = estimates(values, (f"s{i // 250}" for i in range(1000)))
    [many] = estimates(values, (f"s{i}" for i in range(1000)))
    assert few.high - few.low > 0.5
    assert many.high - many.low == pytest.approx(2 * 1.96 * 0.5 / 1000**0.5, rel=0.1)


@pytest.mark.parametrize("log", ["bookroll", "exam"])
def test_on_a_real_log_npr_plus_keeps_its_promises(real_logs, log):
    jumps = list(find_jump_backs(read_events([real_logs / f"{log}.csv"])))
    baselines = ["nearest", "frequency", "prior"]
    results = evaluate(jumps, splits=2, methods=only(*baselines, "npr+")).service
    everything, far = results["all"].methods, results["far"].methods
    ours = {measure: estimate.mean for measure, estimate in everything["npr+"].items()}

    assert ours["log_loss"] < everything["prior"]["log_loss"].mean - 0.03
    for name in baselines:
        assert ours["hits@1"] >= everything[name]["hits@1"].mean - 0.01
        assert ours["hits@3"] >= everything[name]["hits@3"].mean - 0.01
        assert ours["presses_shortcuts"] <= everything[name]["presses_top3"].mean
    if log == "bookroll":
        assert far["npr+"]["presses_shortcuts"].mean <= far["frequency"]["presses_top3"].mean / 2
