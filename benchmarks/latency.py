"""From a seek to its recommendation, under steady traffic and in a burst."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import quantiles

from msgspec.structs import replace

from benchmarks import builds
from benchmarks.builds import Build, Running
from benchmarks.courses import course, one_for_each_partition, put_in_service, requests_of
from benchmarks.peers.job import in_service
from benchmarks.results import Figures, alternate, compare
from benchmarks.stage import Failure, Stage
from benchmarks.traffic import Traffic, schedule
from jumpback.core.events import Event, decode_event
from jumpback.core.recommendations import Recommendation
from jumpback.core.times import SECOND
from jumpback_model.serving import recommend

BUILDS = (builds.JUMPBACK, builds.QUIX_LIVE, builds.ECHO)
EVENTS_PER_SEEK = 20
WARM_UP, MEASURED = 1, 6  # seconds; the second spans a checkpoint
BURST = 1_000

_PROBES = [Event(n, "probe", "seek", 0, 2, id=n) for n in one_for_each_partition(map(str, range(100)))]

Phase = list[tuple[float, Event]]
"""Events, each with the second at which it is due."""


class Trial:
    """Phases that are played one after another. Every run has empty topics and the same model and history."""

    def __init__(self, stage: Stage, phases: Sequence[Phase]) -> None:
        self._stage, self._schedules = stage, [schedule(phase) for phase in phases]
        model, history = in_service(put_in_service(stage))
        requests = requests_of(event for phase in phases for _, event in phase)
        self._offline = {answer.event_id: answer for answer in recommend(model, requests, history)}

    def waits(self, build: Build) -> list[list[float]]:
        """For each phase, the milliseconds that each answered seek waited. Raises if an answer is wrong."""
        running = Running(build, put_in_service(self._stage), self._stage.folder(build.name))
        with running, Traffic(self._stage, running) as traffic:
            list(traffic.probe(_PROBES))
            phases = [traffic.play(ticks) for ticks in self._schedules]
        for answer in (answer for phase in phases for _, answer in phase):
            if build is not builds.ECHO and not _agrees(answer, self._offline[answer["event_id"]]):
                raise Failure(f"the answer to {answer['event_id']} differs from the offline one")
        return [[wait * SECOND for wait, _ in phase] for phase in phases]


def latency(stage: Stage) -> None:
    _warm_broker(stage)
    for rate in (1_000, 10_000):
        _steady(stage, rate)


def _steady(stage: Stage, rate: int) -> None:
    events = _with_seeks(_reading(2_000, 100_000))
    phases = [
        _paced(islice(events, round(rate * seconds)), rate) for seconds in (WARM_UP, MEASURED * stage.scale)
    ]
    trial, seeks = Trial(stage, phases), sum(event.action == "seek" for _, event in phases[1])

    def measure(build: Build) -> Figures:
        _, waits = trial.waits(build)
        cuts = quantiles(waits, n=100, method="inclusive")
        return {"p50 ms": cuts[49], "p99 ms": cuts[98], "% answered": 100 * len(waits) / seeks}

    title = f"Seek to recommendation at {rate:,} events/s, {seeks:,} seeks a round"
    compare(title, alternate(stage, BUILDS, measure), ratios=("p50 ms", "p99 ms"))


def burst(stage: Stage) -> None:
    """After some reading, the same students seek at one instant, and then evenly over a second."""
    _warm_broker(stage)
    reading = list(_with_seeks(_reading(BURST * 11 // 10, 15_000)))
    flips = [event for event in {e.student: e for e in reading}.values() if event.action == "flip"][:BURST]
    at_once = [(0.0, _seek(flip, f"once-{number}")) for number, flip in enumerate(flips)]
    spread = _paced((_seek(flip, f"spread-{number}") for number, flip in enumerate(flips)), len(flips))
    trial = Trial(stage, [_paced(reading, 10_000), at_once, spread])

    def measure(build: Build) -> Figures:
        _, first, second = trial.waits(build)
        return {
            "at once, last ms": max(first),
            "over a second, slowest ms": max(second),
            "% answered": 100 * len(first + second) / len(at_once + spread),
        }

    title = f"{len(flips):,} students seek within a second"
    compare(
        title, alternate(stage, BUILDS, measure), ratios=("at once, last ms", "over a second, slowest ms")
    )


def _warm_broker(stage: Stage) -> None:
    """Java compiles code only once it is hot, which the first build would pay for."""
    phase = _paced(islice(_with_seeks(_reading(2_000, 100_000)), 50_000), 10_000)
    Trial(stage, [phase]).waits(builds.ECHO)


def _reading(students: int, events: int) -> Iterator[Event]:
    """Events with ids. Flips give no `to`, or those that go back would ask as well as the seeks."""
    for number, value in enumerate(course(students, events)):
        yield replace(decode_event(value), to=None, id=f"event-{number}")


def _with_seeks(events: Iterable[Event]) -> Iterator[Event]:
    """Now and then, a student touches the progress bar before a flip."""
    seeks = 0
    for number, event in enumerate(events, 1):
        if event.action == "flip" and seeks < number // (EVENTS_PER_SEEK - 1):
            seeks += 1
            yield _seek(event, f"seek-{seeks}")
        yield event


def _seek(flip: Event, event_id: str) -> Event:
    return replace(flip, action="seek", id=event_id)


def _paced(events: Iterable[Event], rate: int) -> Phase:
    return [(number / rate, event) for number, event in enumerate(events)]


def _agrees(answer: dict, offline: Recommendation) -> bool:
    """Batches round differently, which may swap pages that tie: so probabilities are compared, not pages."""
    shape = (answer["model"], answer["page"], len(answer["ranked"]), len(answer["shortcuts"]))
    return shape == (offline.model, offline.page, len(offline.ranked), len(offline.shortcuts)) and all(
        abs(live["probability"] - other.probability) < 0.001
        for live, other in zip(answer["ranked"], offline.ranked, strict=True)
    )
