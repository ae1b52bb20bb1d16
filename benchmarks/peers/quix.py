"""Quix Streams, with state in its own store: RocksDB, a changelog topic and a checkpoint every 5 s."""

import argparse
from collections import defaultdict
from operator import itemgetter

from quixstreams import Application, State
from quixstreams.models import Serializer

from benchmarks.peers.job import EVENTS, FETCHING, GROUP, JUMP_BACKS, RECOMMENDATIONS, REJECTED, SETTINGS, Job
from jumpback.core.engine import Student
from jumpback.service.store import decode_student, encode_student

parser = argparse.ArgumentParser()
parser.add_argument("--linger-ms", type=int, default=100, help="0 for latency, more for throughput")
parser.add_argument("--in-memory", action="store_true", help="keep state in a dict, which a restart loses")
options = parser.parse_args()

fold = Job().fold
students = defaultdict(Student)


class OutputValue(Serializer):
    """Lets one step route every output: a branch for each topic would copy every value."""

    def __call__(self, value: tuple, ctx: object) -> bytes:
        return value[2]


def with_store(value: bytes, key: bytes, appended: int, _headers: object, state: State) -> list:
    stored = state.get_bytes(b"s")  # bytes in and out, to spare Quix its JSON
    student = decode_student(stored) if stored else Student()
    outputs = fold(student, key.decode(), ((value, appended),))
    state.set_bytes(b"s", encode_student(student))
    return outputs


def in_memory(value: bytes, key: bytes, appended: int, _headers: object) -> list:
    return fold(students[key], key.decode(), ((value, appended),))


app = Application(
    SETTINGS.kafka,
    consumer_group=GROUP,
    auto_offset_reset="earliest",
    consumer_extra_config=FETCHING,
    producer_extra_config={"linger.ms": options.linger_ms},
    loglevel="WARNING",
)
topics = {
    name: app.topic(name, value_deserializer="bytes", value_serializer=OutputValue())
    for name in (EVENTS, JUMP_BACKS, RECOMMENDATIONS, REJECTED)
}
events = app.dataframe(topics[EVENTS])
if options.in_memory:
    outputs = events.apply(in_memory, metadata=True, expand=True)
else:
    outputs = events.apply(with_store, metadata=True, expand=True, stateful=True)

outputs.to_topic(lambda output, *_: topics[output[0]], key=itemgetter(1))
app.run()
