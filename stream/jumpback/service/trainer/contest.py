"""A newly trained model against its rivals, on the latest jump-backs, which it has not seen.

It runs in a process of its own. So history stays fresh meanwhile, PyTorch's memory is given back afterwards,
and training can be stopped at any moment.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from math import ceil, isfinite
from threading import Thread
from time import sleep

import msgspec

from jumpback.core.errors import JumpbackError
from jumpback.service.training_topic import Stored
from jumpback_model.files import dump_model, load_model
from jumpback_model.models import FALLBACK, Model
from jumpback_model.training import MIN_JUMP_BACKS, TooLittleData, log_losses, train

HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 2000
MIN_ENTRIES = ceil(MIN_JUMP_BACKS / (1 - HELD_OUT_SHARE))
MAX_ENTRIES = 100_000  # the latest; this bounds the time and memory of training


class Task(msgspec.Struct):
    kind: str
    jump_backs: list[Stored]  # the earliest first
    incumbent: bytes | None  # the file of the model in service; None for the fallback


class Verdict(msgspec.Struct):
    summary: str
    winner: bytes | None = None  # the candidate's file, if no rival did better
    log_loss: float | None = None


def judge(task: Task) -> Verdict:
    jump_backs = [stored.jump_back() for stored in task.jump_backs]
    cut = jump_backs[-min(MAX_HELD_OUT, max(1, int(len(jump_backs) * HELD_OUT_SHARE)))].completed
    earlier = [jump_back for jump_back in jump_backs if jump_back.completed < cut]
    try:
        candidate = train(earlier, task.kind)
    except TooLittleData as error:
        return Verdict(f"too little data before the latest jump-backs: {error}")

    incumbent = load_model(task.incumbent) if task.incumbent else FALLBACK
    rivals: dict[str, Model] = {incumbent.name: incumbent}
    if task.kind != "npr":
        rivals["the span prior"] = train(earlier, "prior")
    elif incumbent.kind != "npr":  # whoever asks for the paper's network gets it, though it is the weaker
        rivals.clear()

    loss, *rival_losses = log_losses([candidate, *rivals.values()], jump_backs, cut)
    wins = isfinite(loss) and not any(rival_loss < loss for rival_loss in rival_losses)
    summary = (
        f"{candidate.name} has a log-loss of {loss:.3f} on the latest {len(jump_backs) - len(earlier):,}"
    )
    summary += " jump-backs" + "".join(f"; {n} {x:.3f}" for n, x in zip(rivals, rival_losses, strict=True))
    return Verdict(summary, dump_model(candidate) if wins else None, loss)


class Contest:
    """One run of `judge`, begun at once."""

    def __init__(self, kind: str, jump_backs: list[Stored], incumbent: Model) -> None:
        file = None if incumbent is FALLBACK else dump_model(incumbent)
        task = msgspec.msgpack.encode(Task(kind, jump_backs[-MAX_ENTRIES:], file))
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        )
        pipes = ThreadPoolExecutor(1)
        self._output = pipes.submit(self._child.communicate, task)
        pipes.shutdown(wait=False)

    @property
    def over(self) -> bool:
        return self._output.done()

    def verdict(self) -> Verdict:
        """Blocks until it is over. Raises JumpbackError if the process died."""
        output, _ = self._output.result()
        if status := self._child.returncode:
            hint = "; was it out of memory?" if status == -9 else ""
            raise JumpbackError(f"the training process ended with status {status}{hint}")
        return msgspec.msgpack.decode(output, type=Verdict)

    def stop(self) -> None:
        self._child.kill()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    verdict = judge(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Task))
    sys.stdout.buffer.write(msgspec.msgpack.encode(verdict))
