import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch

from jumpback_model.cases import case_of
from jumpback_model.files import dump_model
from jumpback_model.fitting import Module
from jumpback_model.history import History
from jumpback_model.networks import NETWORKS
from jumpback_model.reasons import reason
from jumpback_model.serving import FALLBACK, recommend
from tests.model.making import ask, course_cases, fitted, history_of, jump


@pytest.mark.parametrize("kind", NETWORKS)
def test_numpy_gives_the_scores_of_the_pytorch_module(kind):
    model = fitted(kind)
    module = Module(kind, model.vocabulary, torch.nn.Dropout()).eval()
    module.weights.load_state_dict({name: torch.from_numpy(array) for name, array in model.weights.items()})
    inputs = NETWORKS[kind].inputs(model.vocabulary, course_cases())
    scores = module(type(inputs)(*map(torch.from_numpy, inputs))).detach().numpy()
    np.testing.assert_allclose(model.scores(course_cases()), scores, atol=1e-4)


@pytest.mark.parametrize("kind", ["npr+", "npr"])
def test_loading_serving_and_judging_import_no_training_library(kind):
    program = """if True:
        import sys
        from jumpback.core.recommendations import Request
        from jumpback_model import backtesting, files, history, serving, training
        request = Request("s", "m", "", 30, 0, None, [], "seek", None, 0)
        [answer] = serving.recommend(files.load_model(sys.stdin.buffer.read()), [request], history.History())
        print(len(answer.shortcuts), {"torch", "sklearn", "scipy"} & set(sys.modules))"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], input=dump_model(fitted(kind)))
        == b"3 set()\n"
    )


@pytest.mark.parametrize("kind", ["fallback", "npr+", "npr"])
def test_every_request_is_answered_in_order_with_earlier_pages_only(kind):
    model = FALLBACK if kind == "fallback" else fitted(kind)
    starts = [60, None, 2000, 1, 2, 10_000, 3, 4, 5, *range(70, 1, -1)] * 15
    answers = recommend(model, [ask(start) for start in starts], History())
    assert [answer.page for answer in answers] == starts
    for answer in answers:
        earlier = range(1, answer.page or 1)
        for offered, most in ((answer.ranked, 5), (answer.shortcuts, 3)):
            assert len({each.page for each in offered if each.page in earlier}) == len(offered)
            assert len(offered) == min(most, len(earlier))
        chances = [each.probability for each in answer.ranked]
        assert chances == sorted(chances, reverse=True)
        assert answer.model == model.name


def test_the_fallback_ranks_the_nearest_pages_but_spreads_its_shortcuts():
    [answer] = recommend(FALLBACK, [ask(60)], History())
    assert [each.page for each in answer.ranked] == [59, 58, 57, 56, 55]
    assert answer.shortcuts[-1].page < 35


def test_a_burst_on_the_longest_book_takes_little_memory():
    model, requests = fitted("npr+"), [ask(start) for start in (10_000, 200, 60) * 100]
    tracemalloc.start()
    recommend(model, requests, History())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


def classmates(count):
    return [jump(20, 7, f"s{i}") for i in range(count)]


@pytest.mark.parametrize(
    ("jumps", "context", "page", "words"),
    [
        (classmates(12), [(7, 100_000, 9), (8, 500_000, 5), (7, 50_000, 0)], 7, "you read this for 2 min"),
        (classmates(12), [(7, 4000, 0)], 7, "12 classmates went back here"),
        ([*classmates(5), jump(20, 7)], [], 7, "5 classmates went back here"),
        ([*classmates(4), jump(20, 7)], [], 7, "you went back here before"),
        (classmates(4) * 10, [], 7, "13 pages back"),
        ([jump(20, 7, material="other")], [], 7, "13 pages back"),
        ([], [(7, 4900, 0)], 7, "you read this for 4 s"),
        (classmates(9), [], 1, "the first page"),
        (classmates(9), [], 19, "the page before"),
    ],
)
def test_a_reason_is_true_and_counts_at_least_five_other_students(jumps, context, page, words):
    assert reason(case_of(ask(20, context=context), history_of(jumps)), page) == words
