"""Kafka clients that share one set of addresses and credentials, and fail in one clear line."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from jumpback.core.errors import JumpbackError
from jumpback.service.settings import Settings

_CONNECT = {"bootstrap_timeout_ms": 5000, "reconnect_backoff_max_ms": 1000}


def kafka_options(settings: Settings) -> dict[str, Any]:
    """The connection arguments, which kafka-python and aiokafka spell alike."""
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "security_protocol": settings.kafka_protocol,
    }
    if settings.kafka_protocol.endswith("SSL"):
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_protocol.startswith("SASL"):
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password
    return options


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file or None)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file or None)
    except OSError as error:
        raise JumpbackError(f"cannot load JUMPBACK_KAFKA_CA_FILE, _CERT_FILE or _KEY_FILE: {error}") from None
    return context


def kafka_failure(settings: Settings, cause: object) -> JumpbackError:
    return JumpbackError(f"cannot use Kafka at {settings.kafka} (--kafka or JUMPBACK_KAFKA): {cause}")


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    """Turn kafka-python's failures into a JumpbackError that names the address and the setting."""
    try:
        yield
    except KafkaError as error:
        raise kafka_failure(settings, error) from None


def new_admin(settings: Settings) -> KafkaAdminClient:
    with kafka_errors(settings):
        return KafkaAdminClient(**kafka_options(settings), **_CONNECT)


def new_producer(settings: Settings, **tuning: Any) -> KafkaProducer:
    """An idempotent producer that waits for all replicas, which are kafka-python's defaults."""
    with kafka_errors(settings):
        return KafkaProducer(**kafka_options(settings), **_CONNECT, allow_auto_create_topics=False, **tuning)


def new_consumer(settings: Settings, **tuning: Any) -> KafkaConsumer:
    """A consumer in no group; the caller assigns its partitions."""
    with kafka_errors(settings):
        return KafkaConsumer(
            **kafka_options(settings),
            **_CONNECT,
            **{"auto_offset_reset": "earliest", **tuning},
            enable_auto_commit=False,
            allow_auto_create_topics=False,
        )
