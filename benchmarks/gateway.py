"""A lecture hall through one gateway and one worker: `python -m benchmarks.gateway`.

Every student holds a stream open. In each round all flip forward twice and then back, which earns an answer.
The students are simulated by this one process, so their own work is part of every figure.
"""

import asyncio
import gc
import resource
import secrets
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import click
import numpy as np
import orjson
import psutil
import uvloop

from jumpback.local.process import LOOPBACK, Process, free_port, jumpback_command
from jumpback.local.servers import apache_kafka, redis_server
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, read_topic
from jumpback.web.tokens import sign_token

SECRET = secrets.token_hex(32)
PATIENCE = 10  # seconds, after which an answer counts as lost


class Student:
    def __init__(self, name: str, url: str) -> None:
        self.name, self.page, self.sent = name, 20, []
        self.answers: asyncio.Queue[tuple[str, float]] = asyncio.Queue()
        headers = {"Authorization": f"Bearer {sign_token(SECRET.encode(), name, 3600)}"}
        self.http = aiohttp.ClientSession(url, headers=headers, timeout=aiohttp.ClientTimeout())

    async def connect(self) -> None:
        stream = await self.http.get("/v1/recommendations", raise_for_status=True)
        await stream.content.readline()
        self.listener = asyncio.create_task(self._listen(stream))

    async def _listen(self, stream: aiohttp.ClientResponse) -> None:
        async for line in stream.content:
            if line.startswith(b"data:"):
                self.answers.put_nowait((orjson.loads(line[5:])["event_id"], time.monotonic()))

    async def flip(self, step: int, due: float, clock: int) -> tuple[float, float]:
        """Seconds from `due` until the 202, and until the answer (NaN if none was owed, inf if lost)."""
        await asyncio.sleep(due - time.monotonic())
        self.sent.append(event_id := f"{self.name}-{len(self.sent)}")
        event = {"student": self.name, "material": "lecture", "action": "flip", "id": event_id, "time": clock}
        body = orjson.dumps([event | {"page": self.page, "to": self.page + step}])
        self.page += step
        async with self.http.post("/v1/events", data=body, raise_for_status=True) as response:
            await response.read()
        accepted = time.monotonic() - due
        if step > 0:
            return accepted, np.nan
        try:
            async with asyncio.timeout(PATIENCE):
                while (answer := await self.answers.get())[0] != event_id:
                    pass  # a late one, already counted as lost
        except TimeoutError:
            return accepted, np.inf
        return accepted, answer[1] - due


async def lecture(hall: list[Student], spread: float, rounds: int) -> np.ndarray:
    """Each flip's two times. The students' clocks move 5 s a flip, so that every page counts as read."""
    times = []
    for step in (1, 1, -1) * rounds:
        start, clock = time.monotonic() + 0.3, 1_700_000_000_000 + 5000 * len(hall[0].sent)
        flips = (student.flip(step, start + spread * n / len(hall), clock) for n, student in enumerate(hall))
        times += await asyncio.gather(*flips)
    return np.array(times)


async def measure(port: int, gateway: psutil.Process, students: int, rounds: int) -> dict[str, list[str]]:
    """Prints the table's rows, and returns the ids that each student sent."""
    hall = [Student(f"s{n}", f"http://{LOOPBACK}:{port}") for n in range(students)]
    await asyncio.gather(*(student.connect() for student in hall))
    while np.isinf(await lecture(hall, 1, 1)).any():
        click.echo("waiting for the worker", err=True)
    gc.freeze()
    for spread in (2, 1, 0):
        cpu = sum(gateway.cpu_times()[:2])
        accepted, answered = (await lecture(hall, spread, rounds)).T * 1000
        cpu = sum(gateway.cpu_times()[:2]) - cpu
        answered = answered[~np.isnan(answered)]
        cells = [
            f"within {spread} s" if spread else "at one instant",
            *(f"{ms:,.0f}" for times in (accepted, answered) for ms in np.percentile(times, (50, 99))),
            f"{np.isinf(answered).sum()} of {len(answered):,}",
            f"{1000 * cpu / len(accepted):.2f}",
            f"{gateway.memory_info().rss / 1e6:.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    for student in hall:
        student.listener.cancel()
        await student.http.close()
    return {student.name: student.sent for student in hall}


@click.command(context_settings={"show_default": True})
@click.option("--students", default=1000, type=click.IntRange(1))
@click.option("--rounds", default=3, type=click.IntRange(1))
@click.option("--running", is_flag=True, help="Use the servers of `make servers` instead of starting others.")
def main(students: int, rounds: int, running: bool) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2 * students + 1000), hard))
    with ExitStack() as exits:
        folder = Path(exits.enter_context(TemporaryDirectory(prefix="jumpback-bench-")))
        settings, port = Settings(prefix=f"hall-{secrets.token_hex(4)}"), free_port()
        if not running:
            kafka, redis = free_port(), free_port()
            exits.enter_context(redis_server(folder, redis))
            exits.enter_context(apache_kafka(folder, kafka))
            settings = replace(settings, kafka=f"{LOOPBACK}:{kafka}", redis=f"redis://{LOOPBACK}:{redis}")
        env = settings.to_env() | {"JUMPBACK_SECRET": SECRET}
        exits.enter_context(Process(jumpback_command("worker"), folder / "worker.log", env=env))
        gateway = Process(jumpback_command("gateway", "--port", port), folder / "gateway.log", [port], env)
        exits.enter_context(gateway)

        print(
            f"| {students:,} simulated students flip | to 202, p50 ms | p99 | to answer, p50 ms | p99 "
            f"| answers lost | gateway CPU, ms a request | gateway MB |\n{'| --- ' * 8}|"
        )
        sent = uvloop.run(measure(port, psutil.Process(gateway.child.pid), students, rounds))
        stored = defaultdict(list)
        for record in read_topic(settings, EVENTS):
            stored[record.key.decode()].append(orjson.loads(record.value)["id"])
    if stored != sent:
        raise click.ClickException("Kafka's events differ from those sent")
    print(f"\nKafka holds all {sum(map(len, sent.values())):,} events, once each and in order.")


if __name__ == "__main__":
    main()
