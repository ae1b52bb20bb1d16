"""What a build costs to keep: memory over a long run, CPU when idle, and bytes in Redis."""

import asyncio
from contextlib import aclosing
from time import monotonic, sleep, time
from uuid import uuid4

from benchmarks import builds
from benchmarks.builds import Build, Running
from benchmarks.courses import course, fill, terms
from benchmarks.drain import TO_THE_END, Backlog
from benchmarks.results import MB, Figures, alternate, compare, number, print_table
from benchmarks.stage import Stage, polling
from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, Student
from jumpback.core.events import Event
from jumpback.core.times import MINUTE, SECOND
from jumpback.logs.simulation import EVENTS_PER_SITTING
from jumpback.service.redis_clients import new_async_redis
from jumpback.service.store import Checkpoint, Store, encode_student
from jumpback.service.topics import JUMP_BACKS

BUILDS = (builds.JUMPBACK, builds.QUIX, builds.BYTEWAX, builds.PATHWAY)
TERMS = 5
IDLE_SECONDS = 6  # longer than any build's chores take to come round


def memory(stage: Stage) -> None:
    students = stage.scaled(100_000)
    backlog = Backlog(stage, terms(course(students, stage.scaled(2_000_000)), TERMS))

    def measure(build: Build) -> Figures:
        drained = backlog.drain(build, 3 * stage.limit if build.peer else TO_THE_END)
        figures = {"events done": drained.events}
        for percent in (20, 40, 60, 80, 100):
            so_far = [resident for done, resident in drained.memory if done <= drained.events * percent / 100]
            figures[f"MB at {percent}%"] = max(so_far) / MB
        return figures

    title = f"Peak memory so far, through a backlog of {backlog.events:,} events of {students:,} students"
    compare(title, alternate(stage, BUILDS, measure, once=BUILDS))


def idle(stage: Stage) -> None:
    def measure(build: Build) -> Figures:
        settings = stage.install()
        expected = fill(stage, settings, course(60, 2_000))
        with Running(build, settings, stage.folder(build.name)) as running:
            for _ in polling("the output"):
                running.check()
                if stage.servers.size(settings.name(JUMP_BACKS)) >= len(expected):
                    break
            sleep(1)
            cpu, started = running.cpu(), monotonic()
            sleep(IDLE_SECONDS)
            return {
                "% of a core": 100 * (running.cpu() - cpu) / (monotonic() - started),
                "MB": running.memory() / MB,
            }

    compare("Idle, after a few events", alternate(stage, BUILDS, measure, once=BUILDS))


def redis_bytes(stage: Stage) -> None:
    """The engine makes one student's state, and the worker's store saves it under many names."""
    tab = str(uuid4())
    student, engine, now = Student(), Engine(Rules()), round(time() * SECOND)
    for page in range(1, EVENTS_PER_SITTING + 1):
        flip = Event(
            "s",
            "course-101-week-03",
            "flip",
            now + page * MINUTE,
            page,
            page + 1,
            tab,
            f"id-{page}",
            100,
        )
        engine.apply(student, flip, now)
    state, servers, rows = encode_student(student), stage.servers, []

    async def save(students: int) -> None:
        async with aclosing(new_async_redis(settings := servers.settings)) as redis:
            for partition in range(settings.partitions):
                states = {b"student-%08d" % n: state for n in range(partition, students, settings.partitions)}
                await Store(redis, settings, partition).write(
                    None, Checkpoint(0, settings.partitions), states, ()
                )

    for students in (10_000, 100_000):
        servers.redis.flushall()
        empty = servers.redis.info("memory")["used_memory"]
        asyncio.run(save(students))
        used = servers.redis.info("memory")["used_memory"] - empty
        rows.append([f"{students:,}", number(used / MB), f"{used / students:,.0f}", f"{len(state):,}"])
    servers.redis.flushall()
    title = f"Redis memory, with one session of {EVENTS_PER_SITTING} events with ids for each student"
    print_table(title, ["students", "MB", "bytes a student", "of which state"], rows)
