"""The ceiling of throughput: take each record's key and value and do nothing. One output marks the end."""

import signal

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.peers.job import CONSUMER, EVENTS, JUMP_BACKS, SETTINGS

consumer, producer = Consumer(CONSUMER), Producer({"bootstrap.servers": SETTINGS.kafka, "linger.ms": 0})
producer.list_topics(JUMP_BACKS)
partitions = [TopicPartition(EVENTS, number, OFFSET_BEGINNING) for number in range(SETTINGS.partitions)]
left = sum(consumer.get_watermark_offsets(partition)[1] for partition in partitions)
consumer.assign(partitions)
while left:
    left -= len([(record.key(), record.value()) for record in consumer.consume(min(left, 500))])
producer.produce(JUMP_BACKS, b"end", b"end")
producer.flush()
signal.pause()
