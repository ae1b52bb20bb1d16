"""How fast a build works off a backlog."""

from collections.abc import Iterable
from dataclasses import dataclass
from time import monotonic, sleep

from benchmarks import builds
from benchmarks.builds import Build, Running
from benchmarks.courses import course, fill
from benchmarks.peers.job import MAX_REQUEST_AGE
from benchmarks.results import MB, Figures, alternate, compare
from benchmarks.stage import Failure, Stage, polling, total
from jumpback.service.topics import EVENTS, JUMP_BACKS, RECOMMENDATIONS

BUILDS = (
    builds.JUMPBACK,
    builds.TWO_WORKERS,
    builds.QUIX,
    builds.QUIX_IN_MEMORY,
    builds.BYTEWAX,
    builds.PATHWAY,
    builds.FAUST,
    builds.CEILING,
)
SLOW = (builds.QUIX, builds.QUIX_IN_MEMORY, builds.FAUST)  # far behind, so one round is enough
CUT_SHORT = (*SLOW, builds.PATHWAY)
TO_THE_END = 150  # seconds

_FIRST_FETCH_BYTES = 250_000  # more than any build's start-up makes the broker write


@dataclass
class Drained:
    events: float
    seconds: float
    cpu: float
    redis_cpu: float
    memory: list[tuple[float, int]]  # events done, and resident bytes then


class Backlog:
    """A topic that is filled once, and that each build then drains from its beginning."""

    def __init__(self, stage: Stage, values: Iterable[bytes]) -> None:
        self._stage, self._servers, self._settings = stage, stage.servers, stage.install()
        self._expected = fill(stage, self._settings, values)
        self.events = self._servers.size(self._settings.name(EVENTS))
        sleep(MAX_REQUEST_AGE)  # so that every request is stale for every build

    def drain(self, build: Build, limit: float) -> Drained:
        """Run a build until it has written every jump-back or `limit` seconds pass, and check its output."""
        servers, name = self._servers, self._settings.name
        starts, answers = servers.ends(name(JUMP_BACKS)), servers.size(name(RECOMMENDATIONS))
        running = Running(build, self._settings, self._stage.folder(build.name))
        try:
            with running:
                drained = self._watch(running, total(starts), limit)
        finally:
            servers.redis.flushall()
            if not build.peer:  # the next worker has the same group, and must not resume
                servers.groups.delete_groups([running.group])
        if build is not builds.CEILING:
            written = set(map(hash, servers.values_since(starts)))
            if wrong := len(written - self._expected):
                raise Failure(f"{wrong} jump-backs differ from the offline result")
            if drained.events >= self.events and (missing := len(self._expected - written)):
                raise Failure(f"{missing} jump-backs are missing")
            if servers.size(name(RECOMMENDATIONS)) != answers:
                raise Failure("it answered stale requests")
        return drained

    def _watch(self, running: Running, written_before: int, limit: float) -> Drained:
        servers, served = self._servers, self._servers.bytes_served()
        for _ in polling("the first fetch", every=0.002):
            running.check()
            if servers.bytes_served() - served > _FIRST_FETCH_BYTES:
                break
        started, cpu, redis_cpu, memory = (
            monotonic(),
            running.cpu(),
            servers.redis_cpu(),
            [(0, running.memory())],
        )
        outputs = 1 if running.build is builds.CEILING else len(self._expected)
        for _ in polling("more output", patience=limit + 30):
            running.check()
            share = min(1, (servers.size(self._settings.name(JUMP_BACKS)) - written_before) / outputs)
            seconds = monotonic() - started
            memory.append((share * self.events, running.memory()))
            # A build that is cut short is timed to a moment when it has just written, not in mid-batch.
            if share == 1 or (seconds > limit and memory[-1][0] > memory[-2][0]):
                break
        if share == 1 and running.build.checkpoints:
            running.wait_for_checkpoint(servers)
            memory.append((self.events, running.memory()))
        return Drained(
            share * self.events, seconds, running.cpu() - cpu, servers.redis_cpu() - redis_cpu, memory
        )


def drain(stage: Stage) -> None:
    for students in (2_000, 100_000):
        _drain_course(stage, stage.scaled(students), stage.scaled(2_000_000))


def _drain_course(stage: Stage, students: int, events: int) -> None:
    backlog = Backlog(stage, course(students, events))

    def measure(build: Build) -> Figures:
        drained = backlog.drain(build, stage.limit if build in CUT_SHORT else max(stage.limit, TO_THE_END))
        return {
            "events/s": drained.events / drained.seconds,
            "events/CPU-s": drained.events / drained.cpu,
            "peak MB": max(resident for _, resident in drained.memory) / MB,
            "Redis CPU-s": drained.redis_cpu,
            "% of backlog timed": 100 * drained.events / events,
        }

    title = f"Drain {events:,} simulated events of {students:,} students"
    compare(title, alternate(stage, BUILDS, measure, once=SLOW), ratios=("events/s", "events/CPU-s"))
