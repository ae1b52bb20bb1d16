from collections import Counter
from random import Random

import numpy as np
import pytest

from jumpback.core.times import END_OF_TIME
from jumpback_model.cases import case_of
from jumpback_model.examples import (
    CANDIDATES,
    MIN_SHARE,
    choices,
    end_pages,
    fair_sample,
    negatives,
    wanted_span,
)
from jumpback_model.history import History
from jumpback_model.models import FALLBACK, probabilities
from jumpback_model.serving import recommend
from jumpback_model.training import TooLittleData, log_losses, train
from tests.model.making import ask, course_jumps, fitted, jump


def test_too_little_data_is_said_plainly():
    with pytest.raises(TooLittleData, match="too few jump-backs to train on: 99 of the 100 needed"):
        train(course_jumps()[:99])
    with pytest.raises(TooLittleData):
        log_losses([FALLBACK], [], course_jumps())


def test_a_model_is_named_by_its_content_and_knows_whom_it_learned_from():
    model = train([*course_jumps(), jump(9, 3, "rare")])
    assert model.name.startswith("npr+-")
    assert len({model.name, fitted("npr+").name, train(course_jumps(), seed=1).name}) == 3
    assert model.learned_from("rare")
    assert not fitted("npr+").learned_from("rare")
    assert model.learned_until == max(each.completed for each in course_jumps())


def test_npr_plus_learns_that_students_return_to_what_they_read_in_a_book_of_2000_pages():
    random, jumps = Random(0), []
    for i in range(600):
        start = random.randint(1000, 2000)
        studied = random.randrange(1, start)
        context = [(studied, 120_000, 30_000), (start, 5000, 0)]
        jumps.append(
            jump(start, random.choice([studied, start - 1]), f"s{i % 30}", time=i * 10**5, context=context)
        )
    model, prior = train(jumps[:400]), train(jumps[:400], "prior")

    with_context, by_distance = log_losses([model, prior], jumps[400:], jumps)
    assert with_context < by_distance / 3
    [answer] = recommend(
        model, [ask(1900, "new", context=[(333, 120_000, 30_000), (1900, 5000, 0)])], History()
    )
    assert {each.page: each.reason for each in answer.shortcuts}[333] == "you read this for 2 min"


def test_sampling_the_candidates_of_a_long_book_leaves_probabilities_calibrated():
    chances = np.arange(1, 2000) ** -1.1
    chances /= chances.sum()
    spans = np.random.default_rng(0).choice(1999, 3000, p=chances) + 1
    jumps = [jump(2000, 2000 - int(span), f"s{i % 50}", time=i) for i, span in enumerate(spans)]
    [learned] = probabilities(train(jumps, "prior"), [case_of(ask(2000), History())])
    assert abs(learned.cumsum() - chances.cumsum()).max() < 0.03


def test_log_loss_is_the_mean_over_the_tests_alone():
    jumps = [jump(50, 1, time=0), jump(3, 2, time=10_000), jump(3, 1, time=20_000)]
    near = 1 / (1 + 2**-1.7)
    assert log_losses([FALLBACK], jumps[1:], jumps) == [pytest.approx(-np.log(near * (1 - near)) / 2)]


def test_one_students_junk_from_the_future_takes_a_bounded_share_and_spoils_little():
    junk = [jump(10_000, 1 + i, "junk", f"junk-{i}", time=END_OF_TIME - 10**8 + i) for i in range(5000)]
    known = [*course_jumps(), *junk]
    sample = fair_sample(known)
    assert len(sample) == len(course_jumps()) + MIN_SHARE
    assert choices(sample, known, np.random.default_rng(0)).offsets.shape == (len(sample), CANDIDATES)
    spoiled, clean = log_losses([train(known), fitted("npr+")], course_jumps(), course_jumps())
    assert spoiled < clean + 0.05


def test_a_shortcut_that_was_taken_teaches_its_distance_but_not_its_page():
    taught = Counter(wanted_span(jump(50, 30, via="shortcut", time=time)) for time in range(70))
    assert taught == dict.fromkeys(range(17, 24), 10)
    assert {wanted_span(jump(50, 30, via="shortcut", flips=2, time=time)) for time in range(7)} == set(taught)
    assert max(wanted_span(jump(50, 1, via="shortcut", time=time)) for time in range(7)) == 49


def test_negatives_are_two_other_end_pages_from_the_same_start():
    listed = end_pages(
        [jump(9, 8), jump(9, 5), jump(9, 2), jump(9, 1), jump(8, 3), jump(9, 4, material="other")]
    )
    random = np.random.default_rng(0)
    drawn = {frozenset(negatives(jump(9, 8), 1, listed, random)) for _ in range(50)}
    assert drawn == {frozenset(spans) for spans in ((4, 7), (4, 8), (7, 8))}
    assert negatives(jump(8, 3), 5, listed, random) == []
