"""What one student may ask of one gateway. All are well above what a reader sends."""

from collections import Counter
from math import ceil

MAX_BODY_BYTES = 512 * 1024
MAX_BATCH_EVENTS = 500
MAX_STREAMS = 16
EVENTS_PER_MINUTE = 3000  # holding an arrow key down gives about 1,800


class RateLimit:
    """Counts by the minute and then forgets, so memory follows the students active now."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._minute = 0.0
        self._used: Counter[str] = Counter()

    def take(self, student: str, events: int, now: float) -> int:
        """Returns 0 if the events fit, and counts them; otherwise the seconds to wait."""
        minute, second = divmod(now, 60)
        if minute != self._minute:
            self._minute, self._used = minute, Counter()
        if self._used[student] + events > self.per_minute:
            return ceil(60 - second)
        self._used[student] += events
        return 0
