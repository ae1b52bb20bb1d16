"""`jumpback demo`: the whole loop, on servers that are gone when it ends."""

import logging
import secrets
import signal
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

import click
from msgspec.structs import replace

from jumpback.cli.demo_summary import print_summary
from jumpback.cli.log_options import with_optional_logs
from jumpback.cli.options import setting
from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, find_jump_backs, run_log
from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.core.jump_backs import JumpBack, decode_jump_back
from jumpback.core.recommendations import Recommendation, decode_recommendation
from jumpback.local.process import LOOPBACK, Process, free_port, jumpback_command, watch
from jumpback.local.servers import embedded_servers
from jumpback.logs.simulation import simulate
from jumpback.service.backfill import replay
from jumpback.service.pinning import pin
from jumpback.service.publishing import publish
from jumpback.service.redis_clients import new_redis
from jumpback.service.registry import Registry
from jumpback.service.settings import Settings
from jumpback.service.topics import JUMP_BACKS, RECOMMENDATIONS, read_topic
from jumpback.service.trainer.coach import Schedule
from jumpback.service.trainer.trainer import Trainer
from jumpback_model.models import FALLBACK
from jumpback_model.training import TooLittleData, train

BACKFILL_SHARE = 0.8
SAMPLE, SAMPLE_PAGES = "sample", 24  # the reader page's text


@click.command()
@with_optional_logs
@click.option("--serve", is_flag=True, help="Then stay up, with a reader page to try.")
@setting("--port", default=8000, type=click.IntRange(1, 65535), help="The reader page's port.")
def demo(events: Iterable[Event] | None, serve: bool, port: int) -> None:
    """Backfill most of LOG (by default a simulated course), train, and send the rest as live traffic."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("jumpback").setLevel(logging.WARNING)
    log = list(simulate() if events is None else events)
    split = int(len(log) * BACKFILL_SHARE)
    with ExitStack() as exits:
        stage = Stage(exits)
        _say(f"1. Started throwaway stand-ins for Kafka and Redis on {LOOPBACK}.")

        past = list(find_jump_backs(log[:split]))
        replay(stage.settings, past)
        source = "a simulated course" if events is None else "the log"
        _say(f"2. Backfilled {len(past):,} jump-backs from the first {split:,} events of {source}.")
        if serve:
            replay(stage.settings, find_jump_backs(_class_on_the_sample()))
        _say(f"3. {_train(stage.settings, past)}")

        worker = stage.start("worker", "--max-request-age", 3600)  # it all arrives at once, so some must wait
        publish(stage.settings, log[split:])
        _say(f"4. Published the other {len(log) - split:,} events to a live worker.\n")
        print_summary(*_collect(stage.settings, log[split:], worker), simulated=events is None)

        if not serve:
            _say(f"\nTo try it in a reader, run `jumpback demo --serve` and open http://{LOOPBACK}:{port}/")
            return
        services = [worker, stage.start("trainer"), stage.start("gateway", "--guests", port=port)]
        _say(
            f"\nThe reader is at http://{LOOPBACK}:{port}/ and its classmates are simulated. Ctrl-C stops it."
        )
        with suppress(KeyboardInterrupt):
            watch(services)


class Stage:
    """The embedded servers, and services on them. No `JUMPBACK_*` variable can point them at real data."""

    def __init__(self, exits: ExitStack) -> None:
        self._exits = exits
        self._folder = Path(exits.enter_context(TemporaryDirectory(prefix="jumpback-demo-")))
        kafka_port, redis_port = free_port(), free_port()
        exits.enter_context(embedded_servers(self._folder, kafka_port, redis_port))
        self.settings = Settings(f"{LOOPBACK}:{kafka_port}", f"redis://{LOOPBACK}:{redis_port}", partitions=2)

    def start(self, service: str, *options: object, port: int | None = None) -> Process:
        command = jumpback_command(service, *options, *(["--port", port] if port else []))
        env = self.settings.to_env() | {"JUMPBACK_SECRET": secrets.token_hex(32)}
        process = Process(command, self._folder / f"{service}.log", [port] if port else [], env)
        return self._exits.enter_context(process)


def _class_on_the_sample() -> Iterable[Event]:
    course = simulate(students=40, materials=1, events=10_000, seed=1, pages=(SAMPLE_PAGES, SAMPLE_PAGES))
    return (replace(event, material=SAMPLE) for event in course)


def _train(settings: Settings, past: Sequence[JumpBack]) -> str:
    with closing(Trainer(settings, "npr+", Schedule(every_seconds=0))) as trainer:
        trainer.run_once()
    with new_redis(settings) as redis:
        registry = Registry(settings, redis)
        if (name := registry.choice().in_service) != FALLBACK.name:
            return f"The trainer trained {name} and put it in service."
        try:
            pin(settings, registry, model := train(past))
        except TooLittleData as error:
            return f"The fallback will answer: {error}."
    return f"The trainer promoted no network, as none beat distance alone here; the demo pins {model.name}."


def _collect(
    settings: Settings, live: Sequence[Event], worker: Process
) -> tuple[list[Recommendation], list[JumpBack]]:
    """What the worker sent. The same engine, run offline, says what there is to wait for."""
    offline = Engine(Rules(), answer_from=0)
    awaited = {jump_back.id.encode() for jump_back in run_log(live, offline)}
    heard, deadline = -1, 0.0
    while True:
        answers = [record.value for record in read_topic(settings, RECOMMENDATIONS)]
        found = {
            record.key: record.value for record in read_topic(settings, JUMP_BACKS) if record.key in awaited
        }
        if len(answers) >= len(offline.requests) and len(found) == len(awaited):
            return list(map(decode_recommendation, answers)), list(map(decode_jump_back, found.values()))
        if len(answers) + len(found) > heard:
            heard, deadline = len(answers) + len(found), monotonic() + 60
        elif monotonic() > deadline:
            raise JumpbackError(f"the worker has stalled: {worker.last_words()}")
        worker.check()
        sleep(0.3)


def _say(message: str) -> None:
    click.echo(message, err=True)
