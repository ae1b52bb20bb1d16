"""The worker's Prometheus metrics."""

from collections.abc import Iterable
from time import time

from prometheus_client import Counter, Gauge, Histogram

from jumpback.core.automaton import AWAY, EMITTED, NOT_EARLIER, OPEN
from jumpback.core.engine import Engine
from jumpback.core.events import Event
from jumpback.core.recommendations import Request
from jumpback.core.times import SECOND

EVENTS = Counter("jumpback_events", "Records read from the events topic.")
RESENT = Counter("jumpback_events_resent", "Events ignored because their id was seen before.")
REJECTED = Counter("jumpback_events_rejected", "Records sent to the rejected topic.", ["field"])
SEARCHES = Counter("jumpback_searches", "Searches that ended.", ["outcome"])
SHORTCUTS_TAKEN = Counter("jumpback_shortcuts_taken", "Flips made by taking a shortcut.")
ANSWERS = Counter("jumpback_recommendations", "Recommendations sent.", ["trigger"])
ANSWERS_LOST = Counter("jumpback_recommendations_lost", "Recommendations that Kafka did not take.")
STALE = Counter("jumpback_requests_stale", "Requests skipped because they were too old to answer.")
THROTTLED = Counter("jumpback_requests_throttled", "Requests skipped because their student asked too much.")
LATENCY = Histogram(
    "jumpback_answer_seconds",
    "From the broker appending the oldest event of a request's batch to the worker sending the answer.",
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5),
)
LAG = Gauge("jumpback_lag_events", "Events that wait in a partition of this worker.", ["partition"])
CHECKPOINTS = Counter("jumpback_checkpoints", "Checkpoints written to Redis.")
RECOVERIES = Counter("jumpback_recoveries", "Times the worker dropped its memory and resumed from Redis.")
SCORED = Counter("jumpback_live_scored", "Jump-backs that followed a recommendation.")
HITS = Counter("jumpback_live_hits", "Scored jump-backs that ended within the first k ranked pages.", ["k"])
PRESSES = Counter("jumpback_live_presses", "Presses that scored jump-backs need.", ["help"])

_ANSWERS_TO = {trigger: ANSWERS.labels(trigger) for trigger in ("seek", "back_flip")}
_OUTCOMES = {EMITTED: "jump_back", NOT_EARLIER: "not_earlier", AWAY: "away", OPEN: "reopened"}


def now() -> int:
    """The wall clock, in the unit of Kafka's timestamps."""
    return int(time() * SECOND)


def count_rejection(reason: str) -> None:
    field = reason.partition(":")[0]
    REJECTED.labels(field if field in (*Event.__struct_fields__, "key") else "record").inc()


def count_work(records: int, engine: Engine) -> None:
    EVENTS.inc(records)
    for signal, count in engine.outcomes.endings.items():
        if count:
            SEARCHES.labels(_OUTCOMES[signal]).inc(count)
    for counter, count in (
        (STALE, engine.unanswered),
        (RESENT, engine.resent),
        (SHORTCUTS_TAKEN, engine.shortcuts_taken),
    ):
        if count:
            counter.inc(count)


def count_answers(requests: Iterable[Request], appended: int) -> None:
    waited = time() - appended / SECOND
    for request in requests:
        _ANSWERS_TO[request.trigger].inc()
        LATENCY.observe(waited)
