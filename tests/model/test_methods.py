"""One suite that every model and baseline passes."""

import numpy as np
import pytest

from jumpback_model.cases import case_of
from jumpback_model.history import History
from jumpback_model.methods import METHODS
from jumpback_model.models import probabilities
from tests.model.making import ask, course_cases, course_jumps, fitted, jump

every_method = pytest.mark.parametrize("name", METHODS)


@every_method
def test_probability_is_spread_over_exactly_the_earlier_pages(name):
    strangers = [case_of(ask(start, "new", "unknown"), History()) for start in (2, 3, 2000, 10_000)]
    cases = [*course_cases()[:5], *strangers]
    for case, row in zip(cases, probabilities(fitted(name), cases), strict=True):
        assert row.sum() == pytest.approx(1)
        assert (row[: case.reach] > 0).all()
        assert not row[case.reach :].any()


@every_method
def test_a_case_gets_the_same_answer_alone_as_in_a_batch(name):
    together = probabilities(fitted(name), course_cases())
    for case, row in zip(course_cases(), together, strict=True):
        np.testing.assert_allclose(probabilities(fitted(name), [case])[0], row[: case.reach], rtol=1e-4)


@every_method
def test_the_same_data_in_any_order_and_the_same_seed_give_the_same_scores(name):
    again = METHODS[name].fit(course_jumps()[::-1], 0)
    np.testing.assert_array_equal(again.scores(course_cases()), fitted(name).scores(course_cases()))


@pytest.mark.parametrize("name", ["frequency", "lr", "svm", "npr", "npr-u", "npr-lm", "npr+"])
def test_it_learns_the_page_that_nearly_everyone_goes_back_to(name):
    jumps = [jump(20, 7 if i % 5 else 10 + i % 9, f"s{i % 100}", time=i * 10_000) for i in range(400)]
    history = History()
    for each in jumps:
        history.add(each)
    [chances] = probabilities(METHODS[name].fit(jumps, 0), [case_of(ask(20, "s1"), history)])
    assert max([7, *range(10, 19)], key=lambda page: chances[19 - page]) == 7


def test_frequency_counts_a_jump_back_only_after_it_was_completed():
    first = jump(9, 4)
    cases = [case_of(ask(9, time=first.completed + wait), History()) for wait in (-1, 0, 1)]
    assert (8 - METHODS["frequency"].fit([first], 0).scores(cases).argmax(1)).tolist() == [8, 8, 4]


@every_method
def test_a_log_in_which_every_jump_is_the_same_still_gives_answers(name):
    jumps = [jump(2, 1, time=i * 10_000) for i in range(100)]
    assert probabilities(METHODS[name].fit(jumps, 0), [case_of(ask(9), History())]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "sees_student", "sees_material"),
    [("npr", True, True), ("npr-u", False, True), ("npr-lm", True, False)],
)
def test_each_variant_of_npr_is_blind_to_what_the_paper_takes_out(name, sees_student, sees_material):
    known = course_jumps()[0]

    def scores(student, material):
        return fitted(name).scores([case_of(ask(20, student, material), History())]).tolist()

    usual = scores(known.student, known.material)
    assert (scores("other", known.material) != usual) == sees_student
    assert (scores(known.student, "other") != usual) == sees_material
