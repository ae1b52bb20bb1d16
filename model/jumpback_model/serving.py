"""From requests to recommendations, live or after the fact. Imports neither PyTorch nor scikit-learn."""

from collections.abc import Iterable, Sequence

from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import RankedPage, Recommendation, Request, Shortcut, answer
from jumpback_model.cases import Case, batches, case_of, cases_at_the_time
from jumpback_model.history import History
from jumpback_model.models import FALLBACK, Model, probabilities
from jumpback_model.reasons import reason
from jumpback_model.shortcuts import best_spans

__all__ = ["FALLBACK", "recommend", "recommend_at_the_time"]

RANKED = 5


def recommend(model: Model, requests: Sequence[Request], history: History) -> list[Recommendation]:
    """One answer for each request, in order. Its lists are empty where there is no earlier page."""
    return _answers(model, requests, enumerate([case_of(request, history) for request in requests]))


def recommend_at_the_time(
    model: Model, requests: Sequence[Request], jump_backs: Iterable[JumpBack]
) -> list[Recommendation]:
    """The same for old requests, each with the history of the jump-backs completed before it."""
    return _answers(model, requests, cases_at_the_time(requests, jump_backs))


def _answers(
    model: Model, requests: Sequence[Request], numbered: Iterable[tuple[int, Case]]
) -> list[Recommendation]:
    answers = [answer(request, model.name, [], []) for request in requests]
    for positions, cases in batches(numbered):
        chances = probabilities(model, cases)
        likeliest = (-chances).argsort(1, "stable")[:, :RANKED].tolist()  # ties go to the nearest
        shortcuts = best_spans(chances, [case.reach for case in cases])
        for row, case in enumerate(cases):
            reach, reply = case.reach, answers[positions[row]]
            reply.ranked = [RankedPage(reach - i, chances.item(row, i)) for i in likeliest[row][:reach]]
            pages = [reach + 1 - span for span in shortcuts[row]]
            reply.shortcuts = [Shortcut(page, reason(case, page)) for page in pages]
    return answers
