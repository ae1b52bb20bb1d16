"""Pathway, with state in memory and persistence off. With no licence key it sends no telemetry."""

from collections import defaultdict

import pathway as pw

from benchmarks.peers.job import CONSUMER, EVENTS, SETTINGS, Job
from jumpback.core.engine import Student

COMMIT_MS = 100
BACKLOG = 20_000  # rows in flight; both more and fewer measured slower

fold = Job().fold
students = defaultdict(Student)  # outside the engine, which would pickle or copy them at every batch


@pw.reducers.stateful_many
def automaton(_previous: tuple | None, rows: list) -> tuple:
    """The outputs of one batch. Its rows come in no order, so offsets restore Kafka's."""
    outputs = []
    for _, key, value, appended in sorted([row for row, _ in rows]):
        outputs += fold(students[key], key.decode(), ((value, appended),))
    return tuple(outputs)


events = pw.io.kafka.read(
    CONSUMER,
    EVENTS,
    autogenerate_key=True,
    with_metadata=True,
    autocommit_duration_ms=COMMIT_MS,
    max_backlog_size=BACKLOG,
)
offset, appended = (pw.this._metadata[field].as_int() for field in ("offset", "timestamp_millis"))
# One group for all: on one worker, a group for each student only adds calls.
latest = events.reduce(outputs=automaton(offset, pw.this.key, pw.this.data, appended))
batches = latest.update_types(outputs=list[tuple[str, bytes, bytes]]).to_stream().filter(pw.this.is_upsert)
outputs = batches.flatten(pw.this.outputs).select(
    topic=pw.this.outputs[0], key=pw.this.outputs[1], value=pw.this.outputs[2]
)
producer = {"bootstrap.servers": SETTINGS.kafka, "linger.ms": "5"}
pw.io.kafka.write(outputs, producer, outputs.topic, format="raw", key=outputs.key, value=outputs.value)
pw.run(monitoring_level=pw.MonitoringLevel.NONE)
