"""A small client for programs that can reach Kafka: publish events, read recommendations."""

from collections.abc import Iterator
from datetime import UTC, datetime
from time import monotonic
from typing import Self
from uuid import uuid4

import orjson

from jumpback.core.errors import InvalidMessage
from jumpback.core.events import Action, Event, decode_event, encode_event
from jumpback.core.recommendations import Recommendation, decode_recommendation
from jumpback.service.kafka_clients import kafka_errors, new_consumer, new_producer
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS, RECOMMENDATIONS, assign_all, create_topics


class Client:
    """Connects at once, and from then on misses no recommendation. Use it from one thread.

    Settings that are not given come from the `JUMPBACK_*` variables. Every failure is a JumpbackError.
    """

    def __init__(
        self, kafka: str | None = None, prefix: str | None = None, *, settings: Settings | None = None
    ) -> None:
        self._settings = settings = settings or Settings.from_env(kafka=kafka, prefix=prefix)
        self._failure: Exception | None = None
        create_topics(settings)
        self._producer = new_producer(settings, batch_size=1 << 17)
        self._consumer = new_consumer(settings)
        with kafka_errors(settings):
            partitions = assign_all(self._consumer, settings.name(RECOMMENDATIONS))
            for partition, end in self._consumer.end_offsets(partitions).items():
                self._consumer.seek(partition, end)

    def publish(
        self,
        student: str | int,
        material: str | int,
        action: Action,
        *,
        page: int | None = None,
        to: int | None = None,
        time: datetime | str | float | None = None,
        session: str | None = None,
        id: str | None = None,
        pages: int | None = None,
        via: str | None = None,
    ) -> str:
        """Check an event and send it in the background. Returns its id, which an answer gives as `event_id`.

        `time` is now and `id` is random, unless given.
        """
        event_id = id or uuid4().hex
        moment = datetime.now(UTC) if time is None else time
        fields = {"student": student, "material": material, "action": action, "page": page, "to": to}
        fields |= {"session": session, "id": event_id, "pages": pages, "via": via}
        try:
            raw = orjson.dumps({**fields, "time": moment}, option=orjson.OPT_SERIALIZE_NUMPY)
        except TypeError as error:
            raise InvalidMessage(f"not JSON: {error}") from None
        self.send(decode_event(raw))
        return event_id

    def send(self, event: Event) -> None:
        """Send a ready event in the background. Raises if an earlier one could not be delivered."""
        with kafka_errors(self._settings):
            self._raise_failure()
            topic = self._settings.name(EVENTS)
            self._producer.send(topic, encode_event(event), event.student.encode()).add_errback(self._fail)

    def flush(self) -> None:
        """Block until Kafka has every event sent so far."""
        with kafka_errors(self._settings):
            self._producer.flush()
            self._raise_failure()

    def recommendations(
        self, student: str | int | None = None, timeout: float | None = None
    ) -> Iterator[Recommendation]:
        """Yield recommendations, one student's or everyone's, until none has come for `timeout` seconds."""
        key = None if student is None else str(student).encode()
        last = monotonic()
        with kafka_errors(self._settings):
            while timeout is None or monotonic() - last < timeout:
                self._raise_failure()
                # One at a time, so that a caller who leaves the loop loses none.
                for [record] in self._consumer.poll(timeout_ms=100, max_records=1).values():
                    if key in (None, record.key):
                        yield decode_recommendation(record.value)
                        last = monotonic()

    def close(self) -> None:
        """Flush, then disconnect."""
        try:
            self.flush()
        finally:
            self._producer.close()
            self._consumer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fail(self, error: Exception) -> None:
        self._failure = error

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure
