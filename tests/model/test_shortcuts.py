from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpback_model import shortcuts
from jumpback_model.shortcuts import best_spans, presses

weights = st.lists(st.sampled_from([0, 0, 1e-9, 1, 1, 2, 7, 100]), min_size=1, max_size=13).filter(any)


def expected(chances, shown):
    return sum(chance * presses(span, shown) for span, chance in enumerate(chances, 1))


@pytest.mark.parametrize(
    ("span", "shown", "cost"), [(1, [5], 1), (9, [], 9), (9, [9], 1), (9, [3, 11], 3), (3, [9], 3)]
)
def test_presses_are_the_fewer_of_flipping_and_taking_a_shortcut(span, shown, cost):
    assert presses(span, shown) == cost


@pytest.mark.parametrize("try_all_up_to", [0, 100])
@given(st.lists(weights, min_size=1, max_size=3))
def test_no_three_pages_leave_fewer_presses(try_all_up_to, books):
    padded = np.array([np.pad(book, (0, 13 - len(book))) / sum(book) for book in books])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortcuts, "_TRY_ALL_UP_TO", try_all_up_to)
        found = best_spans(padded, [len(book) for book in books])
    for book, chances, shown in zip(books, padded, found, strict=True):
        sets = list(combinations(range(1, len(book) + 1), min(3, len(book))))
        assert tuple(shown) in sets
        assert expected(chances, shown) == pytest.approx(min(expected(chances, each) for each in sets))


@pytest.mark.parametrize("seed", range(12))
def test_narrowing_down_a_long_book_does_as_well_as_trying_every_pair(seed, monkeypatch):
    random = np.random.default_rng(seed)
    pages = int(random.integers(300, 1200))
    chances = random.dirichlet(np.full(pages, [0.01, 0.3, 50][seed % 3])) / np.arange(1, pages + 1) ** (
        seed % 2
    )
    [narrowed] = best_spans(chances[None] / chances.sum(), [pages])
    monkeypatch.setattr(shortcuts, "_TRY_ALL_UP_TO", pages)
    [tried] = best_spans(chances[None] / chances.sum(), [pages])
    assert expected(chances, narrowed) == pytest.approx(expected(chances, tried))


def test_three_likely_pages_of_the_longest_book_are_found():
    chances = np.full((1, 9999), 1e-12)
    chances[0, [0, 40, 5000, 9998]] = 0.25
    assert best_spans(chances, [9999]) == [[41, 5001, 9999]]
