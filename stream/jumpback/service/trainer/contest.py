"""A newly trained model against its rivals, on the latest jump-backs, which it has not seen.

It runs in a process of its own. So history stays fresh meanwhile, PyTorch's memory is given back afterwards,
and training can be stopped at any moment.
"""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil, isfinite
from threading import Thread
from time import sleep
from typing import TypeVar

import msgspec

from jumpback.core.errors import JumpbackError
from jumpback.core.jump_backs import JumpBack
from jumpback.service.training_topic import Stored
from jumpback_model.examples import fair_sample
from jumpback_model.files import dump_model, load_model
from jumpback_model.models import FALLBACK, Model
from jumpback_model.training import MIN_JUMP_BACKS, TooLittleData, log_losses, train

HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 2000
MIN_ENTRIES = ceil(MIN_JUMP_BACKS / (1 - HELD_OUT_SHARE))
MAX_ENTRIES = 100_000  # the latest; this bounds the time and memory of training
QUORUM = 10  # students: it takes this many to fill either, or else half of all

Entry = TypeVar("Entry", Stored, JumpBack)


class Task(msgspec.Struct):
    kind: str
    jump_backs: list[Stored]  # at least MIN_ENTRIES, the earliest first
    incumbent: bytes | None  # the file of the model in service; None for the fallback


class Verdict(msgspec.Struct):
    summary: str
    winner: bytes | None = None  # the candidate's file, if no rival did better
    log_loss: float | None = None


def latest(jump_backs: Sequence[Entry], count: int) -> list[Entry]:
    """At most `count`, in order, passing over those of a student who has had their share."""
    students = len({each.student for each in jump_backs})
    share = ceil(count / min(QUORUM, ceil(students / 2)))
    taken: Counter[str] = Counter()
    kept = []
    for each in reversed(jump_backs):
        taken[each.student] += 1
        if taken[each.student] <= share:
            kept.append(each)
    return kept[:count][::-1]


def hold_out(jump_backs: Sequence[JumpBack]) -> list[JumpBack]:
    """The latest fifth. It reaches back past any one student's burst, but no further."""
    fair = fair_sample(jump_backs)
    count = min(MAX_HELD_OUT, int(len(fair) * HELD_OUT_SHARE))
    burst = max(Counter(each.student for each in fair).values())
    return latest(fair[MIN_JUMP_BACKS:][-count - burst :], count)


def judge(task: Task) -> Verdict:
    jump_backs = [stored.jump_back() for stored in task.jump_backs]
    tests = hold_out(jump_backs)
    earlier = [jump_back for jump_back in jump_backs if jump_back.completed < tests[0].completed]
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

    [loss] = log_losses([candidate], tests, jump_backs)
    wins = isfinite(loss)
    summary = f"{candidate.name} has a log-loss of {loss:.3f} on the latest {len(tests):,} jump-backs"
    for name, rival in rivals.items():
        # A rival that has learned from a test would win by memory.
        if not (unseen := [test for test in tests if test.completed > rival.learned_until]):
            summary += f"; none is new to {name}"
            continue
        ours, theirs = log_losses([candidate, rival], unseen, jump_backs)
        wins = wins and not theirs < ours
        summary += f"; {name} {theirs:.3f}"
        if len(unseen) < len(tests):
            summary += f" against {ours:.3f} on the {len(unseen):,} new to it"
    return Verdict(summary, dump_model(candidate) if wins else None, loss)


class Contest:
    """One run of `judge`, begun at once."""

    def __init__(self, kind: str, jump_backs: list[Stored], incumbent: Model) -> None:
        file = None if incumbent is FALLBACK else dump_model(incumbent)
        task = msgspec.msgpack.encode(Task(kind, latest(jump_backs, MAX_ENTRIES), file))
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
