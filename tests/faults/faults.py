"""Each fault is done to a loaded rig and undone again, and makes sure that it really struck."""

import signal
import time
from functools import partial

from jumpback.service.topics import JUMP_BACKS
from tests.faults.rig import SESSION_TIMEOUT
from tests.faults.sabotage import STEPS
from tests.support import eventually


def _until_noticed(rig, fault):
    before = rig.recoveries()
    fault()
    eventually(lambda: rig.recoveries() > before)


def killed_at(step, rig, dice):
    worker = rig.add_worker(sabotage=step)
    assert worker.child.wait(90) == -signal.SIGKILL
    rig.workers.remove(worker)


def worker_killed(rig, dice):
    rig.remove_worker(dice.choice(rig.workers), signal.SIGKILL)
    rig.add_worker()


def worker_joins_and_another_leaves(rig, dice):
    leaving, joining = dice.choice(rig.workers), rig.add_worker()
    for worker in leaving, joining:
        eventually(lambda worker=worker: "working on partitions" in worker.log.read_text())
    assert rig.remove_worker(leaving, signal.SIGTERM) == 0


def worker_paused_past_its_session(rig, dice):
    worker = dice.choice(rig.workers)
    worker.child.send_signal(signal.SIGSTOP)
    time.sleep(SESSION_TIMEOUT + 1)
    rig.workers.remove(worker)
    rig.settle()  # the other worker has taken its partitions and moved on
    rig.workers.append(worker)
    worker.child.send_signal(signal.SIGCONT)


def broker_restarted(rig, dice):
    rig.kafka.stop(dice.choice([signal.SIGKILL, signal.SIGTERM]))
    rig.kafka.start()


def redis_restarted(rig, dice):
    rig.redis_command("CONFIG", "SET", "save", "3600 1")  # so that it saves as it stops
    _until_noticed(rig, rig.redis.stop)
    rig.redis.start()


def redis_rolled_back(rig, dice):
    rig.redis_command("SAVE")
    time.sleep(1)
    rig.settle()
    rig.redis.stop(signal.SIGKILL)
    rig.redis.start()


def redis_rolled_back_under_live_connections(rig, dice):
    key = rig.settings.key("state", dice.randrange(rig.settings.partitions))
    older = eventually(lambda: rig.redis_command("DUMP", key))
    eventually(lambda: rig.redis_command("DUMP", key) != older)
    rig.redis_command("RESTORE", key, 0, older, "REPLACE")


def redis_emptied(rig, dice):
    eventually(lambda: rig.redis_command("KEYS", "*:state:*"))
    rig.redis_command("FLUSHALL")


def redis_out_of_memory(rig, dice):
    _until_noticed(rig, lambda: rig.redis_command("CONFIG", "SET", "maxmemory", 1))
    rig.redis_command("CONFIG", "SET", "maxmemory", 0)


def redis_reply_lost(rig, dice):
    _until_noticed(rig, lambda: setattr(rig.proxy, "armed", True))
    eventually(lambda: not rig.proxy.armed)


def delivery_refused(rig, dice):
    _until_noticed(rig, lambda: rig.configure_topic(JUMP_BACKS, {"max.message.bytes": "100"}))
    rig.configure_topic(JUMP_BACKS, {"max.message.bytes": "1048588"})


FAULTS = {f"killed_{step}".replace("-", "_"): partial(killed_at, step) for step in STEPS} | {
    fault.__name__: fault
    for fault in (
        worker_killed,
        worker_joins_and_another_leaves,
        worker_paused_past_its_session,
        broker_restarted,
        redis_restarted,
        redis_rolled_back,
        redis_rolled_back_under_live_connections,
        redis_emptied,
        redis_out_of_memory,
        redis_reply_lost,
        delivery_refused,
    )
}
