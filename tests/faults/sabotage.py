"""`python -m tests.faults.sabotage WHERE worker ...`: a worker that dies at a step of its checkpoint."""

import os
import signal
import sys

from jumpback.cli.main import main
from jumpback.service.worker.feed import Feed
from jumpback.service.worker.outbox import Outbox
from jumpback.service.worker.partition import Partition
from jumpback.service.worker.worker import Worker

STEPS = {
    "after-the-snapshot": (Outbox, "confirm", None),
    "before-the-acknowledgements": (Outbox, "confirm", Outbox.send),
    "before-the-write": (Partition, "save", None),
    "after-the-write": (Partition, "save", Partition.save),
    "after-the-commit": (Feed, "commit", Feed.commit),
}


def die_in(owner, name, last_act):
    """Let two calls pass, so that there is a checkpoint to go back to."""
    original, calls = getattr(owner, name), []

    async def doomed(self, *arguments):
        calls.append(self)
        if len(calls) < 3:
            return await original(self, *arguments)
        if last_act:
            await last_act(self, *arguments)
        return os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, doomed)


async def checkpoint_in_the_wrong_order(self, partitions):
    async with self._checkpointing:
        for partition in partitions:
            await partition.save(partition.snapshot())
        await self._outbox.confirm()


if __name__ == "__main__":
    where = sys.argv.pop(1)
    if where == "wrong-order":
        Worker.checkpoint = checkpoint_in_the_wrong_order
    else:
        die_in(*STEPS[where])
    main()
