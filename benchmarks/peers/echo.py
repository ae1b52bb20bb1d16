"""The floor of latency: send every seek straight back, unparsed."""

from confluent_kafka import Consumer, Producer

from benchmarks.peers.job import CONSUMER, EVENTS, RECOMMENDATIONS, SETTINGS

consumer = Consumer(CONSUMER)
producer = Producer({"bootstrap.servers": SETTINGS.kafka, "linger.ms": 0, "acks": 1})
consumer.subscribe([EVENTS])
while True:
    record = consumer.poll()
    if b'"seek"' in (value := record.value()):
        producer.produce(RECOMMENDATIONS, value.replace(b'"id"', b'"event_id"'), record.key())
        producer.poll(0)
