"""The Faust agent, and the loop that gives it a new worker after every failure.

Faust's own consumer hands an agent one event at a time, commits the offsets of events whose agent raised,
and checks no delivery. So the agent reads a channel of whole fetches, and the worker keeps the books.
"""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterable, Coroutine
from contextlib import aclosing
from time import monotonic
from typing import Any, Self

import faust
from aiokafka.errors import KafkaError
from redis import RedisError
from threadpoolctl import threadpool_limits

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
        await asyncio.shield(failure)
    finally:
        await automaton.stop()


async def run_worker(settings: Settings, tuning: Tuning, health: Health) -> None:
    """Work until SIGTERM or SIGINT. On any doubt, drop everything and resume from the checkpoints."""
    stop = asyncio.Event()
    for request in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(request, stop.set)
    app = faust.App(settings.prefix, web_enabled=False)
    _tune_interpreter()

    async with aclosing(new_async_redis(settings)) as redis:
        advisor = Advisor(settings, redis)
        await advisor.refresh()
        advising = asyncio.create_task(advisor.run())
        pause = 0.0
        while not stop.is_set():
            born = monotonic()
            try:
                async with aclosing(Worker(settings, tuning, redis, advisor, health)) as worker:
                    await _first_of(_stop_cleanly(worker, stop), _live(app, worker, settings, pause))
            except Exception as error:
                trace = None if isinstance(error, _EXPECTED) else error
                log.warning(
                    "resuming from the last checkpoint after %s: %s",
                    type(error).__name__,
                    error,
                    exc_info=trace,
                )
                metrics.RECOVERIES.inc()
                pause = min(2 * pause + 0.1, _LONGEST_PAUSE_SECONDS) if monotonic() - born < 30 else 0.1
        advising.cancel()
    log.info("stopped")


async def _live(app: faust.App, worker: Worker, settings: Settings, pause: float) -> None:
    if pause:
        await asyncio.sleep(pause)
        await asyncio.to_thread(create_topics, settings)  # a missing topic may have been the trouble
    await worker.connect()
    await _first_of(run_agent(app, worker), *worker.chores())


async def _stop_cleanly(worker: Worker, stop: asyncio.Event) -> None:
    await stop.wait()
    await asyncio.wait_for(worker.feed.release(), _LAST_CHECKPOINT_SECONDS)


async def _first_of(*coroutines: Coroutine[Any, Any, None]) -> None:
    """Run them until one ends, cancel the rest, and raise what it raised."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        [first, *_], _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        while running := [task for task in tasks if task.cancel()]:  # a library may swallow a cancellation
            await asyncio.wait(running, timeout=5)
        await asyncio.gather(*tasks, return_exceptions=True)
    if first.cancelled():
        raise JumpbackError("a Kafka or Redis client abandoned a call")
    first.result()


def _tune_interpreter() -> None:
    # A batch allocates by the thousand and makes no cycles: frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(200_000)
    # The model's matrices are small, and on busy cores BLAS's threads mostly wait for each other.
    threadpool_limits(1)
