"""`jumpback extract` beside OpenLA, and `jumpback replay` beside `extract`, on simulated logs."""

import os
import signal
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from uuid import uuid4

from jumpback.core.times import format_time
from jumpback.local.process import free_port, jumpback_command
from jumpback.local.servers import apache_kafka
from jumpback.logs.simulation import simulate

CACHE = Path(".cache")
OPENLA = """
import sys, OpenLA
_, stream = OpenLA.start_analysis(files_dir=sys.argv[1], course_id="A")
print(len(OpenLA.convert_into_page_transition(stream).df))
"""


def bookroll_log(rows: int) -> Path:
    """A simulated course of 2,000 students, in the columns that OpenLA reads."""
    path = CACHE / f"extract-{rows}" / "Course_A_EventStream.csv"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with (partial := path.with_suffix(".partial")).open("w") as file:
        file.write("userid,contentsid,operationname,pageno,marker,memo_length,devicecode,eventtime\n")
        for event in simulate(students=2000, materials=20, events=rows):
            operation = {"open": "OPEN", "close": "CLOSE", "mark": "ADD MARKER"}.get(event.action)
            operation = operation or {1: "NEXT", -1: "PREV"}.get(event.to - event.page, "PAGE_JUMP")
            time = format_time(event.time)[:19].replace("T", " ")
            file.write(
                f"{event.student},{event.material},{operation},{event.page},,0,{event.session},{time}\n"
            )
    return partial.rename(path)


def openla_python() -> Path:
    """OpenLA 0.3.0 pins libraries that no longer build, so it goes without its pins beside current ones."""
    home, uv = CACHE / "openla", Path(sys.executable).with_name("uv")
    if not (home / "installed").exists():
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", home / "bin/python"]
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, home], check=True)
        subprocess.run([*install, "pandas", "matplotlib"], check=True)
        subprocess.run([*install, "--no-deps", "OpenLA==0.3.0"], check=True)
        (home / "installed").touch()
    return home / "bin/python"


def measure(command: Sequence[object]) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes of one run."""
    start = perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(errors)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="extract also runs on ten times as many")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kafka", help="a running broker; by default one is started")
    options = parser.parse_args(arguments)
    log, large = bookroll_log(options.rows), bookroll_log(10 * options.rows)

    with ExitStack() as stack:
        if not (kafka := options.kafka):
            folder, port = Path(stack.enter_context(TemporaryDirectory())), free_port()
            stack.callback(apache_kafka(folder, port).start().stop, signal.SIGKILL)
            kafka = f"127.0.0.1:{port}"
        servers = ("--kafka", kafka, "--prefix", f"bench-{uuid4().hex[:8]}")
        commands = {
            ("`jumpback extract`", options.rows): jumpback_command("extract", log),
            ("OpenLA 0.3.0, page transitions", options.rows): [openla_python(), "-c", OPENLA, log.parent],
            ("`jumpback replay`", options.rows): jumpback_command("replay", log, *servers),
            ("`jumpback extract`", 10 * options.rows): jumpback_command("extract", large),
        }
        # In turns, so that a busy moment weighs on all alike.
        rounds = [[measure(command) for command in commands.values()] for _ in range(options.runs)]

    results = [[median(values) for values in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    print(f"| whole process, median of {options.runs} | rows | s | CPU s | peak MB | time / extract's |")
    print("|---|--:|--:|--:|--:|--:|")
    for (name, rows), (seconds, cpu, megabytes) in zip(commands, results, strict=True):
        ratio = seconds / results[0][0]
        print(f"| {name} | {rows:,} | {seconds:.2f} | {cpu:.2f} | {megabytes:,.0f} | {ratio:.1f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
