"""The plain Faust agent: one event at a time, with a Redis GET and SET for each."""

import asyncio

import faust
import uvloop
from redis.asyncio import Redis

from benchmarks.peers.job import EVENTS, GROUP, SETTINGS, Job
from jumpback.core.engine import Student
from jumpback.service.store import decode_student, encode_student

asyncio.set_event_loop(loop := uvloop.new_event_loop())
app = faust.App(
    GROUP,
    broker=f"kafka://{SETTINGS.kafka}",
    loop=loop,
    web_enabled=False,
    key_serializer="raw",
    value_serializer="raw",
    producer_linger=0.1,
    stream_recovery_delay=0,
    topic_disable_leader=True,
)
redis = Redis.from_url(SETTINGS.redis, single_connection_client=True)
fold = Job().fold


@app.agent(app.topic(EVENTS))
async def automaton(stream: faust.Stream) -> None:
    async for event in stream.events():
        key = event.key.decode()
        stored = await redis.get(name := SETTINGS.key("faust", key))
        student = decode_student(stored) if stored else Student()
        for topic, output_key, value in fold(
            student, key, ((event.value, int(event.message.timestamp * 1000)),)
        ):
            await app.producer.send(topic, output_key, value, None, None, None)
        await redis.set(name, encode_student(student))


faust.Worker(app, loop=loop, loglevel="warning", quiet=True).execute_from_commandline()
