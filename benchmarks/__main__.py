"""`make bench`, or `python -m benchmarks [NAME ...]`."""

import os
import platform
import re
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import click
import psutil

from benchmarks.builds import PEERS
from benchmarks.commands import commands
from benchmarks.drain import drain
from benchmarks.footprint import idle, memory, redis_bytes
from benchmarks.latency import burst, latency
from benchmarks.restart import restart
from benchmarks.results import failed
from benchmarks.shortcuts import shortcuts
from benchmarks.stage import ROOT, Stage
from jumpback.local.servers import missing_programs


def program(name: str, *options: str) -> Callable[[Stage], object]:
    """A benchmark with servers and options of its own: see `python -m benchmarks.NAME --help`."""
    return lambda _: subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *options], cwd=ROOT, check=True
    )


BENCHMARKS = {
    "drain": drain,
    "latency": latency,
    "burst": burst,
    "shortcuts": shortcuts,
    "restart": restart,
    "memory": memory,
    "idle": idle,
    "redis": redis_bytes,
    "commands": commands,
    "extract": program("extract"),
    "models": program("models"),
    "gateway": program("gateway"),
}


def describe_machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kafka = re.search(r"<kafka.version>(.*?)<", (ROOT / "stream/jumpback/local/pom.xml").read_text())
    redis = re.search(r"v=(\S+)", subprocess.check_output(["redis-server", "--version"], text=True))
    pins = "\n".join(path.read_text() for path in sorted(PEERS.glob("*.txt")))
    libraries = [
        *((name, version(name)) for name in ("jumpback", "faust-streaming", "aiokafka", "confluent-kafka")),
        *re.findall(r"^(quixstreams|bytewax|pathway)==(\S+)", pins, re.MULTILINE),
    ]
    return (
        f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux; Python {platform.python_version()}, "
        f"Apache Kafka {kafka[1]}, Redis {redis[1]}, {', '.join(map(' '.join, libraries))}."
    )


@click.command(context_settings={"show_default": True}, epilog=f"Names: {', '.join(BENCHMARKS)}.")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)), metavar="[NAME]...")
@click.option("--rounds", default=3, type=click.IntRange(1), help="How often each build runs.")
@click.option("--scale", default=1.0, type=click.FloatRange(0.01), help="Multiplies sizes and durations.")
@click.option("--limit", default=7.0, type=click.FloatRange(1), help="Seconds that a slow peer drains for.")
@click.option(
    "--build", "builds", multiple=True, help="Run only this build, as the tables name it. Repeatable."
)
def main(names: tuple[str, ...], **options: Any) -> None:
    """Run the benchmarks, or those named. Tables go to stdout and progress to stderr."""
    if missing := missing_programs():
        raise click.ClickException(f"install {', '.join(missing)} first")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(describe_machine())
    print(
        f"Medians of up to {options['rounds']} rounds, with their ranges. All input is simulated.", flush=True
    )
    with ExitStack() as exits:
        scratch = Path(exits.enter_context(TemporaryDirectory(prefix="jumpback-bench-")))
        stage = Stage(scratch, exits, **options)
        for name in names or BENCHMARKS:
            started = monotonic()
            print(f"\n## {name}", flush=True)
            try:
                BENCHMARKS[name](stage)
            except Exception as error:
                traceback.print_exc()
                print(f"\n{failed(str(error))}", flush=True)
            print(f"{name} took {monotonic() - started:.0f} s", file=sys.stderr)


main()
