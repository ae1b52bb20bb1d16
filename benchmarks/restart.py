"""How soon a build that has many active students answers again after a restart."""

import shutil
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from time import monotonic, sleep

from benchmarks import builds
from benchmarks.builds import Build, Running
from benchmarks.courses import (
    course,
    fill,
    one_for_each_partition,
    put_in_service,
    requests_of,
)
from benchmarks.peers.job import MAX_REQUEST_AGE
from benchmarks.results import Figures, alternate, compare
from benchmarks.stage import Failure, Stage
from benchmarks.traffic import Traffic
from jumpback.core.events import Event, decode_event
from jumpback.service.settings import Settings

QUIX_MOVED = replace(builds.QUIX_LIVE, state="its changelog, as on another machine")
QUIX_IN_PLACE = replace(builds.QUIX_LIVE, name="quix-disk", state="its RocksDB files, still on disk")
BUILDS = (
    replace(builds.JUMPBACK, state="Redis, read when a student is next seen"),
    QUIX_MOVED,
    QUIX_IN_PLACE,
)
EVENTS_PER_STUDENT = 6


def restart(stage: Stage) -> None:
    students = stage.scaled(100_000)
    values = course(students, EVENTS_PER_STUDENT * students)
    latest = {event.student: event for event in map(decode_event, values)}
    flips = [latest[name] for name in one_for_each_partition(s for s, event in latest.items() if event.to)]
    # These seeks name no page, so only a build that has its state back can answer with the right one.
    seeks = [Event(f.student, f.material, "seek", f.time + 1, session=f.session, id=f.student) for f in flips]
    requests = requests_of(chain(map(decode_event, values), seeks))
    pages = {request.student: request.start_page for request in requests if request.trigger == "seek"}

    @cache
    def prepare(peer: str) -> tuple[Settings, Path]:
        build, settings = builds.QUIX if peer else builds.JUMPBACK, put_in_service(stage)
        fill(stage, settings, values)
        sleep(MAX_REQUEST_AGE)
        with Running(build, settings, folder := stage.folder(build.name)) as running:
            running.wait_for_checkpoint(stage.servers)
        return settings, folder

    def measure(build: Build) -> Figures:
        settings, folder = prepare(build.peer)
        if build is QUIX_MOVED:
            shutil.rmtree(folder / "state")
        running = Running(build, settings, folder)
        with Traffic(stage, running) as traffic:
            started = monotonic()
            with running:
                answers = list(traffic.probe(seeks))
        if {answer.fields["student"]: answer.fields["page"] for answer in answers} != pages:
            raise Failure("an answer names the wrong page, so state was lost")
        waits = [answer.heard - started for answer in answers]
        return {"first answer s": min(waits), "every partition s": max(waits)}

    compare(
        f"Restart with {len(latest):,} active students", alternate(stage, BUILDS, measure), ["first answer s"]
    )
