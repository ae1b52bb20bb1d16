"""From requests to recommendations. Imports neither PyTorch nor scikit-learn."""

from collections.abc import Sequence

from jumpback.core.recommendations import RankedPage, Recommendation, Request, Shortcut, answer
from jumpback_model.cases import Case, batches, case_of
from jumpback_model.history import History
from jumpback_model.models import FALLBACK, Model, likeliest_first, probabilities
from jumpback_model.reasons import reason
from jumpback_model.shortcuts import best_spans

__all__ = ["FALLBACK", "answer_cases", "recommend"]

RANKED = 5


def recommend(model: Model, requests: Sequence[Request], history: History) -> list[Recommendation]:
    """One answer for each request, in order. Its lists are empty where there is no earlier page."""
    return answer_cases(model, requests, [case_of(request, history) for request in requests])


def answer_cases(model: Model, requests: Sequence[Request], known: Sequence[Case]) -> list[Recommendation]:
    answers = [answer(request, model.name, [], []) for request in requests]
    for positions, cases in batches(enumerate(known)):
        chances = probabilities(model, cases)
        likeliest = likeliest_first(chances)[:, :RANKED].tolist()
        shortcuts = best_spans(chances, [case.reach for case in cases])
        for row, case in enumerate(cases):
            reach, reply = case.reach, answers[positions[row]]
            reply.ranked = [RankedPage(reach - i, chances.item(row, i)) for i in likeliest[row][:reach]]
            pages = [reach + 1 - span for span in shortcuts[row]]
            reply.shortcuts = [Shortcut(page, reason(case, page)) for page in pages]
    return answers
