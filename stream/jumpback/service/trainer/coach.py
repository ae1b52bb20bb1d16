"""The trainer's care of the models: when to train, and what to do with the outcome."""

import logging
from dataclasses import dataclass
from time import monotonic

from prometheus_client import Counter, Gauge

from jumpback.core.errors import JumpbackError
from jumpback.service.control import Control
from jumpback.service.registry import Registry, is_tainted
from jumpback.service.trainer.contest import MIN_ENTRIES, Contest
from jumpback.service.training_topic import TrainingSet
from jumpback_model.files import load_model
from jumpback_model.models import FALLBACK, Model

RETRY_SECONDS = 60

TRAININGS = Counter("jumpback_trainer_trainings", "Trainings that ended, by outcome.", ["outcome"])
PROMOTED, REJECTED, DISCARDED, FAILED = map(TRAININGS.labels, ("promoted", "rejected", "discarded", "failed"))
TRAINING = Gauge("jumpback_trainer_training", "1 while a model is being trained.")
LOG_LOSS = Gauge("jumpback_trainer_log_loss", "The latest candidate's log-loss on held-out jump-backs.")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    every_seconds: float = 600
    growth: float = 0.1

    def is_due(self, size: int, size_then: int, seconds_since: float) -> bool:
        """Any change of size counts after a while, and a large one at once."""
        change = abs(size - size_then)
        return change > 0 and (change >= self.growth * size_then or seconds_since >= self.every_seconds)


class Coach:
    """Runs one contest at a time, and promotes its winner."""

    def __init__(self, registry: Registry, kind: str, schedule: Schedule) -> None:
        self.outcome = ""  # what was last done, or why nothing was
        self.failure: JumpbackError | None = None  # of the last contest
        self._registry = registry
        self._kind = kind
        self._schedule = schedule
        self._contest: Contest | None = None
        self._incumbent = FALLBACK
        self._size_then, self._began = 0, monotonic()
        self._not_before = 0.0
        TRAINING.set_function(lambda: self.busy)

    @property
    def busy(self) -> bool:
        return self._contest is not None

    def take_stock(self, control: Control) -> None:
        """After a change that someone else made. If Redis lost the model in service, put it back."""
        choice, last = self._registry.choice(), self._incumbent
        model = self._registry.find(choice.in_service) if any(choice) else None
        if model is None and last is not FALLBACK and not is_tainted(last, control.erased):
            self._promote(last)
            log.warning("Redis had lost the model in service; %s is back", last.name)
        elif (model := model or FALLBACK).name != last.name:
            self.stop()  # its rival is no longer the one to beat
            self._incumbent = model
            seen = {entry.name: entry.seen for entry in self._registry.entries() if entry.kind == self._kind}
            self._size_then = seen.get(model.name, 0)

    def step(self, training_set: TrainingSet, control: Control) -> None:
        """Conclude the contest that is over, or begin one that is due. Never waits for training."""
        size = len(training_set)
        if control.pinned:
            self.stop()
            self._say(f"{control.pinned} is pinned, so nothing is trained until `jumpback models release`")
        elif self._contest:
            if self._contest.over:
                self._conclude(self._contest, control)
        elif size < MIN_ENTRIES:
            self._say(f"too little data to train: it takes {MIN_ENTRIES} jump-backs")
        elif monotonic() >= self._not_before and self._schedule.is_due(
            size, self._size_then, monotonic() - self._began
        ):
            log.info("training %s on %s jump-backs", self._kind, f"{size:,}")
            self._contest = Contest(self._kind, training_set.in_order(), self._incumbent)
            self._size_then, self._began = size, monotonic()

    def stop(self) -> None:
        """Abandon the contest, if there is one; it will be due again."""
        if self._contest:
            self._contest.stop()
            self._contest, self._size_then = None, 0
            DISCARDED.inc()

    def _conclude(self, contest: Contest, control: Control) -> None:
        try:
            verdict, self.failure = contest.verdict(), None
            winner = load_model(verdict.winner) if verdict.winner else None
        except JumpbackError as error:
            FAILED.inc()
            log.error("%s", error)
            self.failure, self._not_before = error, monotonic() + RETRY_SECONDS
            self._contest, self._size_then = None, 0
            return
        if verdict.log_loss is not None:
            LOG_LOSS.set(verdict.log_loss)
        if not winner:
            REJECTED.inc()
            self._say(f"not promoted: {verdict.summary}")
        elif is_tainted(winner, control.erased):
            self.stop()
        else:
            self._promote(winner, verdict.log_loss)
            PROMOTED.inc()
            self._say(f"promoted: {verdict.summary}")
        self._contest = None

    def _promote(self, model: Model, log_loss: float | None = None) -> None:
        self._registry.add(model, self._size_then, log_loss)
        self._registry.promote(model.name)
        self._incumbent = model

    def _say(self, outcome: str) -> None:
        if outcome != self.outcome:
            self.outcome = outcome
            log.info("%s", outcome)
