"""What an answer costs as books grow."""

from collections.abc import Callable
from functools import partial
from statistics import median
from timeit import repeat

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.courses import trained_model
from benchmarks.results import number, print_table
from benchmarks.stage import Stage
from jumpback.core.recommendations import Request
from jumpback.core.times import SECOND
from jumpback_model.history import History
from jumpback_model.serving import recommend
from jumpback_model.shortcuts import best_spans

PAGES = (60, 500, 2_000)
BATCH = 32


def shortcuts(stage: Stage) -> None:
    """Each request starts from the book's last page, which leaves the most pages to choose from."""
    model, random, rows = trained_model(), np.random.default_rng(0), []
    for pages in PAGES:
        odds = random.lognormal(size=(1, pages - 1)) * np.arange(1, pages) ** -1.5
        context = [(page, 5 * SECOND, (pages - page) * 5 * SECOND) for page in range(pages - 32, pages)]
        request = Request("student", "book", "", pages, 0, pages, context, "seek", None, 0)
        choice = _microseconds(stage, partial(best_spans, odds / odds.sum(), [pages - 1]))
        alone = _microseconds(stage, partial(recommend, model, [request], History()))
        batched = _microseconds(stage, partial(recommend, model, [request] * BATCH, History())) / BATCH
        rows.append([f"{pages:,}", *map(number, (choice, choice / pages, alone, batched))])
    header = [
        "pages",
        "shortcuts µs",
        "µs a page",
        "whole NPR+ answer µs",
        f"the same, in a batch of {BATCH}",
    ]
    print_table("Shortcuts from the last page of a book", header, rows)


def _microseconds(stage: Stage, call: Callable[[], object]) -> float:
    with threadpool_limits(1):  # as in the worker
        return 1e6 * median(repeat(call, number=1, repeat=20 * stage.rounds))
