"""The programs that are compared: how each is installed, started and watched."""

import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import psutil

from benchmarks.stage import CACHE, ROOT, Failure, Servers, polling
from jumpback.local.process import Process
from jumpback.service.settings import Settings

PEERS = ROOT / "benchmarks" / "peers"
UV = Path(sys.executable).with_name("uv")

_CHECKOUT = ":".join(str(ROOT / folder) for folder in (".", "stream", "model"))
# NumPy's threads only slow small products down. Pathway's two variables would switch its telemetry on.
_PEER_ENV = {
    "PYTHONPATH": _CHECKOUT,
    "OMP_NUM_THREADS": "1",
    "PATHWAY_LICENSE_KEY": "",
    "PATHWAY_MONITORING_SERVER": "",
}


@dataclass(frozen=True)
class Build:
    name: str
    state: str  # what a crash leaves of it
    peer: str = ""  # a module of benchmarks.peers
    arguments: tuple[str, ...] = ()
    copies: int = 1
    checkpoints: bool = False  # whether a committed offset means that state is saved


JUMPBACK = Build("jumpback", "Redis, checkpoint every 5 s", checkpoints=True)
TWO_WORKERS = Build("jumpback-x2", "the same, two workers", copies=2, checkpoints=True)
QUIX = Build("quix", "RocksDB and changelog, checkpoint every 5 s", "quix", checkpoints=True)
QUIX_LIVE = Build("quix", QUIX.state, "quix", ("--linger-ms=0",), checkpoints=True)
QUIX_IN_MEMORY = Build("quix-memory", "memory only", "quix", ("--in-memory",))
BYTEWAX = Build("bytewax", "memory only", "bytewax")
PATHWAY = Build("pathway", "memory only", "pathway")
FAUST = Build("faust", "Redis, GET and SET per event", "faust")
CEILING = Build("ceiling", "none: only consumes", "ceiling")
ECHO = Build("echo", "none: sends each seek back", "echo")


@cache
def python_for(peer: str) -> Path:
    """A peer with a file of pins gets an environment of its own. The others need only the project's."""
    if not (pins := PEERS / f"{peer}.txt").exists():
        return Path(sys.executable)
    python = CACHE / peer / "bin" / "python"
    install = ["pip", "install", "--python", python, "--compile-bytecode"]
    for command in (
        ["venv", "--allow-existing", "--python", sys.executable, CACHE / peer],
        [*install, "--no-deps", "-r", pins],
        [*install, "-r", PEERS / "shared.txt", "--constraint", ROOT / "constraints.txt"],
    ):
        if subprocess.run([UV, "--quiet", *command]).returncode:
            raise Failure(f"cannot install {pins.name}")
    return python


class Running:
    """A build's processes, which run for the length of a `with` block."""

    def __init__(self, build: Build, settings: Settings, folder: Path) -> None:
        self.build, self.settings = build, settings
        self.group = folder.name if build.peer else settings.name("workers")
        program = [f"benchmarks.peers.{build.peer}"] if build.peer else ["jumpback", "worker"]
        command = ["env", "--chdir", folder, python_for(build.peer), "-m", *program, *build.arguments]
        env = settings.to_env() | (_PEER_ENV if build.peer else {})
        self._processes = [
            Process(command, folder / f"{build.name}.log", env=env) for _ in range(build.copies)
        ]

    def __enter__(self) -> Self:
        self._tree = [psutil.Process(process.start().child.pid) for process in self._processes]
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.stop(signal.SIGTERM if self.build.checkpoints else signal.SIGKILL)

    def check(self) -> None:
        """Raise if a process has ended."""
        for process in self._processes:
            process.check()

    def wait_for_checkpoint(self, servers: Servers) -> None:
        """Block until it has saved the effect of every event."""
        for _ in polling("a checkpoint of every event", every=0.1):
            self.check()
            if not servers.uncommitted(self.settings, self.group):
                return

    def cpu(self) -> float:
        """Seconds so far, of every thread and child. It also finds the children that `memory` counts."""
        self._tree = list({*self._tree, *(c for p in self._tree for c in p.children(recursive=True))})
        return sum(sum(process.cpu_times()[:4]) for process in self._tree)

    def memory(self) -> int:
        """Resident bytes now."""
        return sum(process.memory_info().rss for process in self._tree)
