"""Every command, the Python API and the client, each as a whole process, on logs of three sizes."""

import os
import secrets
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.builds import JUMPBACK, Running
from benchmarks.results import MB, failed, number, print_table
from benchmarks.stage import ROOT, Stage
from jumpback.local.process import jumpback_command
from jumpback.service.settings import Settings

SMALL, PAPER, TENFOLD = (60, 20_000), (2_000, 884_327), (20_000, 8_843_270)  # students and events
TIMEOUT = 900  # seconds

PUBLISH = """
import itertools
from jumpback.core.events import decode_event
with jumpback.Client() as client, open("log.jsonl", "rb") as log:
    for e in map(decode_event, itertools.islice(log, 100_000)):
        client.publish(e.student, e.material, e.action, page=e.page, to=e.to, time=e.time)
"""
RECOMMEND = "jumpback.recommend('model.safetensors', 'sim-student-1', 'sim-book-1', 40, history='log.jsonl')"


class Step(NamedTuple):
    name: str
    command: list[object]
    largest: tuple[int, int] = TENFOLD
    worst_status: int = 0


def _cli(line: str, name: str = "", **limits: Any) -> Step:
    return Step(f"`{name or line.split()[0]}`", jumpback_command(*line.split()), **limits)


def _python(name: str, code: str, **limits: Any) -> Step:
    return Step(name, [sys.executable, "-c", f"import jumpback\n{code}"], **limits)


# In order: later steps use what earlier ones leave.
BEFORE_A_WORKER = (
    _cli("--help", largest=SMALL),
    _cli("token sim-student-1", largest=SMALL),
    _cli("demo log.jsonl", largest=PAPER),
    _cli("check log.jsonl"),
    _cli("extract log.jsonl -o jump-backs.jsonl"),
    _cli("report log.jsonl -o report.html"),
    _cli("train log.jsonl -o model.safetensors"),
    _cli("backtest log.jsonl --model model.safetensors"),
    _cli("evaluate log.jsonl", largest=PAPER),
    _cli("evaluate log.jsonl --method npr+ --splits 1", "evaluate --method npr+ --splits 1"),
    _python("`jumpback.extract()`", "jumpback.extract('log.jsonl')"),
    _python("`jumpback.train()`", "jumpback.train('log.jsonl')"),
    _python("`jumpback.evaluate()`", "jumpback.evaluate('log.jsonl')", largest=SMALL),
    _python("`jumpback.recommend()`", RECOMMEND),
    _cli("replay log.jsonl"),
    _cli("trainer --once"),
    _cli("publish log.jsonl"),
)
AFTER_A_WORKER = (
    _cli("models"),
    _cli("status", worst_status=1),  # it finds that no service is running
    _cli("inspect sim-student-1"),
    _cli("erase sim-student-1"),
    _python("`Client.publish()`, up to 100,000 events", PUBLISH, largest=PAPER),
)


def commands(stage: Stage) -> None:
    columns = {}
    for size in (SMALL, PAPER, TENFOLD):
        students, events = size if size == SMALL else map(stage.scaled, size)
        columns[f"{events:,} events"] = _column(stage, size, f"--students {students} --events {events}")
    names = next(iter(columns.values()))
    rows = [[name, *(cells.get(name, "") for cells in columns.values())] for name in names]
    print_table("Seconds (CPU seconds) and peak memory, of one run", ["", *columns], rows)


def _column(stage: Stage, size: tuple[int, int], course: str) -> dict[str, str]:
    folder, settings = stage.folder("commands"), stage.install()
    simulate = _cli(f"simulate {course} --materials 20 --seed 7 -o log.jsonl")

    def run(*steps: Step) -> dict[str, str]:
        return {step.name: _time(step, folder, settings) for step in steps if size <= step.largest}

    cells = run(simulate, *BEFORE_A_WORKER)
    with Running(JUMPBACK, settings, folder) as worker:
        worker.wait_for_checkpoint(stage.servers)
    return cells | run(*AFTER_A_WORKER)


def _time(step: Step, folder: Path, settings: Settings) -> str:
    command = [sys.executable, ROOT / "benchmarks/timed.py", "timeout", str(TIMEOUT), *step.command]
    env = {**os.environ, **settings.to_env(), "JUMPBACK_SECRET": secrets.token_hex(32)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    seconds, cpu, peak = map(float, done.stdout.split())
    cell = f"{seconds:.2f} ({cpu:.2f}), {number(peak / MB)} MB"
    if done.returncode > step.worst_status:
        cell = failed(f"over {TIMEOUT} s" if seconds >= TIMEOUT else done.stderr)
    print(f"{step.name}: {cell}", file=sys.stderr)
    return cell
