"""What training and answering cost, on simulated courses: `python -m benchmarks.models`."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from time import perf_counter, process_time
from timeit import repeat

import numpy as np

from jumpback.core.engine import find_jump_backs
from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import Request
from jumpback.logs.simulation import simulate
from jumpback_model.history import History
from jumpback_model.serving import recommend
from jumpback_model.shortcuts import best_spans
from jumpback_model.training import train

PAPER_SIZE = 45_000
BURST = 1000


def course(jump_backs: int, materials: int, pages: tuple[int, int]) -> list[JumpBack]:
    return list(islice(find_jump_backs(simulate(230, materials, 25 * jump_backs, pages=pages)), jump_backs))


def training_row(kind: str, jump_backs: int, pages: tuple[int, int]) -> str:
    """Runs in a process of its own, so that its time includes importing PyTorch and its peak is its own."""
    known = course(jump_backs, 23, pages)
    started, cpu = perf_counter(), process_time()
    train(known, kind)
    seconds, cpu = perf_counter() - started, process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"| {kind} | {len(known):,} | {pages[1]:,} | {seconds:.1f} | {cpu:.1f} | {peak:,.0f} |"


def serving_row(pages: int) -> str:
    known, history = course(3000, 1, (pages, pages)), History()
    for each in known:
        history.add(each)
    model = train(known)
    requests = [
        Request(
            each.student, each.material, "", each.start_page, each.time, pages, each.context, "seek", None, 0
        )
        for each in known[-BURST:]
    ]
    chances = np.arange(1.0, pages)[None] ** -1.2

    def alone() -> None:
        for request in requests:
            recommend(model, [request], history)

    jobs = [
        (alone, 1, BURST),
        (partial(recommend, model, requests, history), 1, BURST),
        (partial(best_spans, chances / chances.sum(), [pages - 1]), 50, 50),
    ]
    micros = (
        min(repeat(job, timer=process_time, number=runs, repeat=3)) / count * 1e6 for job, runs, count in jobs
    )
    return f"| {pages:,} | {' | '.join(f'{each:,.0f}' for each in micros)} |"


def main() -> None:
    print("| network | jump-backs | longest book, pages | seconds | CPU seconds | peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    runs = [
        ("npr+", 1000, (7, 61)),
        ("npr+", PAPER_SIZE, (7, 61)),
        ("npr", PAPER_SIZE, (7, 61)),
        ("npr+", PAPER_SIZE, (2000, 2000)),
    ]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for run in runs:
            print(pool.submit(training_row, *run).result(), flush=True)
    print("\nNPR+, in microseconds of CPU for each request. Requests start anywhere in the book.\n")
    print(
        f"| pages | alone | in a batch of {BURST:,} | shortcuts only, from the last page |\n|--:|--:|--:|--:|"
    )
    for pages in (60, 500, 2000, 10_000):
        print(serving_row(pages), flush=True)


if __name__ == "__main__":
    main()
