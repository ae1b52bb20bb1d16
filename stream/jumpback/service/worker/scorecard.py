"""Scores live recommendations against where students then went."""

from collections import OrderedDict
from collections.abc import Iterable

from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import Recommendation
from jumpback.core.times import MINUTE
from jumpback.service.worker import metrics
from jumpback_model.shortcuts import presses

_REMEMBERED = 20_000


def presses_with(sent: Recommendation, jump: JumpBack) -> int:
    """What a jump-back needs, given a recommendation's shortcuts."""
    shown = [jump.start_page - shortcut.page for shortcut in sent.shortcuts]
    return presses(jump.start_page - jump.end_page, shown)


class Scorecard:
    """In memory only: a restart loses a few scores, which a rate can bear."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[tuple[object, ...], Recommendation] = OrderedDict()

    def remember(self, recommendations: Iterable[Recommendation]) -> None:
        for sent in recommendations:
            self._waiting[sent.student, sent.material, sent.session, sent.page] = sent
            if len(self._waiting) > _REMEMBERED:
                self._waiting.popitem(last=False)

    def score(self, jump_backs: Iterable[JumpBack]) -> None:
        for jump in jump_backs if self._waiting else ():
            sent = self._waiting.pop((jump.student, jump.material, jump.session, jump.start_page), None)
            if not sent or not jump.time - MINUTE <= sent.time <= jump.completed:
                continue
            ranked, span = [choice.page for choice in sent.ranked], jump.start_page - jump.end_page
            metrics.SCORED.inc()
            for k in (1, 3, 5):
                metrics.HITS.labels(k).inc(jump.end_page in ranked[:k])
            metrics.PRESSES.labels("none").inc(span)
            metrics.PRESSES.labels("shortcuts").inc(presses_with(sent, jump))
