"""`make soak`: random faults, one upon another, on two loaded workers; then the oracle."""

import random
import time
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp

import click

from jumpback.service.topics import JUMP_BACKS, read_topic
from tests.faults.faults import FAULTS
from tests.faults.rig import Rig, breakable_kafka


@click.command()
@click.option("--faults", default=200)
@click.option("--seed", default=1)
def soak(faults, seed):
    dice, done, began = random.Random(seed), Counter(), time.monotonic()
    folder = Path(mkdtemp(prefix="jumpback-soak-"))
    print(f"logs are in {folder}")
    with breakable_kafka(folder) as kafka, Rig(folder, kafka, seed) as rig:
        rig.start_load()
        rig.add_worker()
        rig.add_worker()
        rig.settle()
        for number in range(1, faults + 1):
            name = dice.choice(list(FAULTS))
            print(f"{number:4} {time.monotonic() - began:6.0f} s  {name}", flush=True)
            rig.wait_until_started()
            FAULTS[name](rig, dice)
            done[name] += 1
            # Half of the faults strike during the last one's recovery, but those need a broker.
            if dice.random() < 0.5 or name == "broker_restarted":
                rig.settle()
        jump_backs = rig.check()
        repeats = sum(1 for _ in read_topic(rig.settings, JUMP_BACKS)) - jump_backs
    print(*(f"{count:4} {name}" for name, count in done.most_common()), sep="\n")
    print(f"Passed: {faults} faults, seed {seed}, {time.monotonic() - began:.0f} s.")
    print(f"{len(rig.sent):,} simulated events, {jump_backs:,} jump-backs, {repeats:,} identical repeats.")


if __name__ == "__main__":
    soak()
