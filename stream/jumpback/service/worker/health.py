"""Whether a worker is doing its job. It outlives the worker's recoveries, which are no progress."""

from collections.abc import Mapping
from time import monotonic

from jumpback.service.worker import metrics
from jumpback.service.worker.partition import Partition


class Health:
    def __init__(self, stalled_after: float) -> None:
        self._stalled_after = stalled_after
        self._last_progress = monotonic()
        self._checkpoints: dict[int, tuple[int, float]] = {}  # by partition: stored offset, last progress

    def observe(self, backlogs: Mapping[Partition, int], in_group: bool) -> None:
        """A partition makes progress if it has nothing to do, or its stored offset has moved."""
        now, before, self._checkpoints = monotonic(), self._checkpoints, {}
        metrics.LAG.clear()
        for partition, backlog in backlogs.items():
            metrics.LAG.labels(partition.number).set(backlog)
            offset = partition.stored.offset if partition.stored else -1
            last_offset, progress = before.get(partition.number, (offset, now))
            if offset != last_offset or not (backlog or partition.unsaved):
                progress = now
            self._checkpoints[partition.number] = offset, progress
        if in_group:
            self._last_progress = min((progress for _, progress in self._checkpoints.values()), default=now)
        else:
            self._checkpoints = before

    def problem(self) -> str | None:
        waited = monotonic() - self._last_progress
        return f"no progress for {waited:.0f} s" if waited > self._stalled_after else None
