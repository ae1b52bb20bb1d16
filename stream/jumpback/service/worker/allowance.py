"""Keeps one student from taking the model's time from the rest: an answer costs more the later its page."""

from collections import Counter
from collections.abc import Iterable

from jumpback.core.recommendations import Request
from jumpback.service.worker import metrics

FREE_PAGES = 200  # up to here, an answer's cost hardly depends on the page
PAGES_PER_WINDOW = 300_000
WINDOW_SECONDS = 10


class Allowance:
    def __init__(self) -> None:
        self._spent: Counter[str] = Counter()
        self._window = 0.0

    def admit(self, requests: Iterable[Request], now: float) -> list[Request]:
        """The requests to answer; the others are counted."""
        if now - self._window > WINDOW_SECONDS:
            self._spent, self._window = Counter(), now
        admitted = []
        for request in requests:
            if (pages := request.start_page or 0) > FREE_PAGES:
                self._spent[request.student] += pages
                if self._spent[request.student] > PAGES_PER_WINDOW:
                    metrics.THROTTLED.inc()
                    continue
            admitted.append(request)
        return admitted
