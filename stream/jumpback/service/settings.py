"""Where Kafka and Redis are and how to log in: set once, for every client."""

import os
import re
from dataclasses import dataclass, field, fields
from typing import Any, Self

from jumpback.core.errors import JumpbackError


@dataclass(frozen=True)
class Settings:
    """Each field is read from the variable `JUMPBACK_<FIELD>`."""

    kafka: str = "127.0.0.1:9092"
    redis: str = field(default="redis://127.0.0.1:6379", repr=False)  # the URL may hold a password
    prefix: str = "jumpback"
    partitions: int = 6  # of topics that do not exist yet
    kafka_protocol: str = "PLAINTEXT"
    kafka_ca_file: str = ""
    kafka_cert_file: str = ""
    kafka_key_file: str = ""
    kafka_sasl_mechanism: str = "SCRAM-SHA-512"
    kafka_username: str = ""
    kafka_password: str = field(default="", repr=False)
    redis_password: str = field(default="", repr=False)
    redis_ca_file: str = ""

    def __post_init__(self) -> None:
        self._require("prefix", r"[A-Za-z0-9._-]{1,200}", "letters, digits, dots, dashes or underscores")
        self._require("kafka", r"[\w.:\[\]-]+:\d{1,5}(, ?[\w.:\[\]-]+:\d{1,5})*", "host:port[,host:port]")
        self._require("redis", r"(redis|rediss|unix)://.+", "a redis://, rediss:// or unix:// URL")
        self._require("partitions", r"[1-9]\d{0,3}", "a whole number from 1 to 9999")
        self._require("kafka_protocol", "PLAINTEXT|SSL|SASL_PLAINTEXT|SASL_SSL")
        self._require("kafka_sasl_mechanism", "PLAIN|SCRAM-SHA-256|SCRAM-SHA-512")
        if self.kafka_protocol.startswith("SASL"):
            self._require("kafka_username", ".+", f"set for {self.kafka_protocol}")
            self._require("kafka_password", ".+", f"set for {self.kafka_protocol}")

    def _require(self, name: str, pattern: str, meaning: str = "") -> None:
        if not re.fullmatch(pattern, str(getattr(self, name))):  # the value stays out: it may be a secret
            raise JumpbackError(f"{_variable(name)} must be {meaning or pattern.replace('|', ' or ')}")

    @classmethod
    def from_env(cls, **overrides: Any) -> Self:
        """Read the environment; an override that is not None wins."""
        values: dict[str, Any] = {
            f.name: value for f in fields(cls) if (value := os.getenv(_variable(f.name)))
        }
        if values.get("partitions", "").isdecimal():
            values["partitions"] = int(values["partitions"])
        return cls(**values | {name: value for name, value in overrides.items() if value is not None})

    def to_env(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        return {_variable(f.name): str(getattr(self, f.name)) for f in fields(self)}

    def name(self, suffix: str) -> str:
        """A topic or a consumer group of this installation."""
        return f"{self.prefix}.{suffix}"

    def key(self, *parts: object) -> str:
        """A Redis key of this installation."""
        return ":".join(map(str, (self.prefix, *parts)))


def _variable(name: str) -> str:
    return f"JUMPBACK_{name.upper()}"
