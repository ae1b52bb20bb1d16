"""The Faust agent, and the loop that gives it a new worker after every failure.

Faust's own consumer hands an agent one event at a time, commits the offsets of events whose agent raised,
and checks no delivery. So the agent reads a channel of whole fetches, and the worker keeps the books.
"""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterable
from contextlib import AsyncExitStack, aclosing
from time import monotonic
from typing import Any, Self

import faust
from aiokafka.errors import KafkaError
from redis import RedisError

from jumpback.core.errors import JumpbackError
from jumpback.service.advisor import Advisor
from jumpback.service.redis_clients import new_async_redis
from jumpback.service.settings import Settings
from jumpback.service.topics import create_topics
from jumpback.service.worker import metrics
from jumpback.service.worker.feed import Batch, Feed
from jumpback.service.worker.health import Health
from jumpback.service.worker.tuning import Tuning
from jumpback.service.worker.worker import Worker

log = logging.getLogger(__name__)

_EXPECTED = (JumpbackError, KafkaError, RedisError, OSError)
_LAST_CHECKPOINT_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 5


class Fetches(faust.Channel[Any]):
    """A channel with no queue: each value is fetched when the agent asks for it."""

    def __init__(self, app: faust.App, feed: Feed) -> None:
        super().__init__(app)
        self._feed = feed

    def clone(self, **_: Any) -> Self:
        return self

    async def __anext__(self) -> Any:
        return await self._feed.fetch()


async def run_agent(app: faust.App, worker: Worker) -> None:
    """Run until cancelled. Raises what the agent raises, since Faust would restart it on a stale cache."""
    failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @app.agent(Fetches(app, worker.feed), name="automaton")
    async def automaton(batches: AsyncIterable[Batch]) -> None:
        try:
            async for batch in batches:
                await worker.process(batch)
        except Exception as error:
            failure.set_exception(error)

    await automaton.start()
    try:
        await failure
    finally:
        await automaton.stop()


async def run_worker(settings: Settings, tuning: Tuning, health: Health) -> None:
    """Work until SIGTERM or SIGINT. On any doubt, drop everything and resume from the checkpoints."""
    stop = asyncio.Event()
    for request in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(request, stop.set)
    app = faust.App(settings.prefix, web_enabled=False)

    async with aclosing(new_async_redis(settings)) as redis:
        advisor = Advisor(settings, redis)
        await advisor.refresh()
        advising = asyncio.create_task(advisor.run())
        # A batch allocates by the thousand and makes no cycles: frequent collections would find nothing.
        gc.freeze()
        gc.set_threshold(200_000)
        pause = 0.0
        while not stop.is_set():
            born = monotonic()
            try:
                async with AsyncExitStack() as exits:
                    await _live(app, Worker(settings, tuning, redis, advisor, health), settings, exits, stop)
            except Exception as error:
                pause = min(2 * pause + 0.1, _LONGEST_PAUSE_SECONDS) if monotonic() - born < 30 else 0
                trace = None if isinstance(error, _EXPECTED) else error
                log.warning("resuming from the last checkpoint after %r", error, exc_info=trace)
                metrics.RECOVERIES.inc()
                await _first_of(stop.wait(), asyncio.sleep(pause))
        advising.cancel()
    log.info("stopped")


async def _live(
    app: faust.App, worker: Worker, settings: Settings, exits: AsyncExitStack, stop: asyncio.Event
) -> None:
    async def stop_cleanly() -> None:
        await stop.wait()
        await asyncio.wait_for(worker.feed.release(), _LAST_CHECKPOINT_SECONDS)

    async def work() -> None:
        await asyncio.to_thread(create_topics, settings)
        await worker.connect(exits)
        await _first_of(run_agent(app, worker), *worker.chores())

    await _first_of(stop_cleanly(), work())


async def _first_of(*coroutines: Any) -> None:
    """Run them until one ends, cancel the rest, and raise what it raised."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        await next(iter(asyncio.as_completed(tasks)))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
