"""A child process that logs to a file, and can be stopped and started again."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from jumpback.core.errors import JumpbackError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Process:
    """As a context manager, it runs for the length of the block."""

    def __init__(
        self,
        command: Sequence[object],
        log: Path,
        ports: Sequence[int] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.command = [str(part) for part in command]
        self.log = log
        self.ports = ports
        self.env = env or {}

    def start(self) -> Self:
        """Block until it listens on its ports. Raises JumpbackError, with the end of its log."""
        for port in filter(is_listening, self.ports):
            raise JumpbackError(f"cannot start {self.log.stem}: port {port} is in use")
        # Jumpback's settings reach a throwaway process only through `env`: the caller's may name real data.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("JUMPBACK_")}
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**inherited, **self.env}
            )
        deadline = time.monotonic() + 120
        while not all(map(is_listening, self.ports)):
            if time.monotonic() > deadline:
                self.stop(signal.SIGKILL)
            self.check()
            time.sleep(0.05)
        return self

    def check(self) -> None:
        """Raise JumpbackError if it has ended."""
        if self.child.poll() is not None:
            raise JumpbackError(
                f"{self.log.stem} ended with status {self.child.returncode}: {self.last_words()}"
            )

    def last_words(self) -> str:
        return " | ".join(self.log.read_text(errors="replace").splitlines()[-3:])

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Signal it and wait, killing it after 30 s. Returns its exit status."""
        self.child.send_signal(how)
        try:
            return self.child.wait(30)
        except subprocess.TimeoutExpired:
            self.child.kill()
            return self.child.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def watch(processes: Sequence[Process]) -> None:
    """Block until one of them ends, then raise JumpbackError."""
    while True:
        for process in processes:
            process.check()
        time.sleep(1)


def jumpback_command(*arguments: object) -> list[object]:
    """The command line of this installation, whether or not it is on the PATH."""
    return [sys.executable, "-m", "jumpback", *arguments]
