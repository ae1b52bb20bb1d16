"""Bytewax, in large batches, with state in memory and recovery off."""

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.run import cli_main

from benchmarks.peers.job import EVENTS, FETCHING, SETTINGS, Job
from jumpback.core.engine import Student

BATCH = 5_000  # from each partition

fold = Job().fold


class Automaton(op.StatefulBatchLogic):
    def __init__(self, student: Student | None) -> None:
        self.student = student or Student()

    def on_batch(self, values: list) -> tuple[list, bool]:
        records = [(message.value, message.timestamp[1]) for message in values]
        return fold(self.student, values[0].key.decode(), records), self.RETAIN

    def snapshot(self) -> Student:
        return self.student  # with recovery off nothing reads it, so it needs no copy


def by_student(messages: list) -> list:
    return [(message.key.decode(), message) for message in messages]


def to_messages(outputs: list) -> list:
    return [KafkaSinkMessage(key, value, topic) for _, (topic, key, value) in outputs]


flow = Dataflow("jumpback")
events = op.input(
    "events", flow, KafkaSource([SETTINGS.kafka], [EVENTS], add_config=FETCHING, batch_size=BATCH)
)
outputs = op.stateful_batch("automaton", op.flat_map_batch("key", events, by_student), Automaton)
op.output("outputs", op.flat_map_batch("encode", outputs, to_messages), KafkaSink([SETTINGS.kafka], None))
cli_main(flow)
