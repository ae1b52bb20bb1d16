"""The models in Redis, and which one is in service.

The trainer writes `promoted` and a person writes `pinned`, which wins. As neither writes the other's field,
a promotion cannot overtake a rollback.
"""

from collections.abc import Collection
from time import time
from typing import Any, NamedTuple

import msgspec
from redis import Redis

from jumpback.core.errors import JumpbackError
from jumpback.core.times import SECOND
from jumpback.service.settings import Settings
from jumpback_model.files import dump_model, load_model
from jumpback_model.models import FALLBACK, Model

VERSION = 1
KEPT_MODELS = 10


class Entry(msgspec.Struct):
    name: str
    kind: str
    trained_on: int
    added: int
    seen: int = 0  # the jump-backs that the trainer had, those held out included; 0 for a file
    log_loss: float | None = None  # on those held out
    version: int = VERSION


class Choice(NamedTuple):
    pinned: str | None
    promoted: str | None

    @classmethod
    def read(cls, names: list[Any]) -> "Choice":
        return cls(*(name and name.decode(errors="replace") for name in names))

    @property
    def in_service(self) -> str:
        return self.pinned or self.promoted or FALLBACK.name


class Keys:
    """Three hashes: Choice's fields, and by a model's name its Entry and its file."""

    def __init__(self, settings: Settings) -> None:
        self.choice = settings.key("models", "choice")
        self.entries = settings.key("models", "entries")
        self.files = settings.key("models", "files")


def open_model(name: str, file: Any) -> Model:
    """Check and load what Redis gave for a name. Raises JumpbackError."""
    if name == FALLBACK.name:
        return FALLBACK
    if not file:
        raise JumpbackError(f"there is no model {name!r:.60}")
    try:
        model = load_model(file)
    except JumpbackError as error:
        raise JumpbackError(f"model {name} is unusable: {error}") from None
    if model.name != name:
        raise JumpbackError(f"model {name} is unusable: its file is that of {model.name}")
    return model


def usable_model(name: str, file: Any) -> Model | None:
    """None if it is missing or damaged."""
    try:
        return open_model(name, file)
    except JumpbackError:
        return None


def is_tainted(model: Model | None, erased: Collection[str]) -> bool:
    """Whether it learned from an erased student. One that cannot be read may have."""
    return any(map(model.learned_from, erased)) if model else bool(erased)


class Registry:
    """Every method blocks, and may raise RedisError."""

    def __init__(self, settings: Settings, redis: Redis) -> None:
        self._keys = Keys(settings)
        self._redis = redis

    def choice(self) -> Choice:
        return Choice.read(self._redis.hmget(self._keys.choice, Choice._fields))

    def entries(self) -> list[Entry]:
        """The newest first."""
        try:
            entries = [msgspec.json.decode(raw, type=Entry) for raw in self._redis.hvals(self._keys.entries)]
        except msgspec.DecodeError as error:
            raise JumpbackError(f"the Redis key {self._keys.entries} is damaged: {error}") from None
        return sorted(entries, key=lambda entry: -entry.added)

    def load(self, name: str) -> Model:
        """Raises JumpbackError if it is missing or damaged."""
        return open_model(name, self._redis.hget(self._keys.files, name))

    def find(self, name: str) -> Model | None:
        return usable_model(name, self._redis.hget(self._keys.files, name))

    def add(self, model: Model, seen: int = 0, log_loss: float | None = None) -> None:
        """Store a model without putting it in service. The oldest make room for it."""
        entry = Entry(model.name, model.kind, model.trained_on, round(time() * SECOND), seen, log_loss)
        with self._redis.pipeline() as transaction:
            transaction.hset(self._keys.files, model.name, dump_model(model))
            transaction.hsetnx(self._keys.entries, model.name, msgspec.json.encode(entry))
            transaction.execute()
        needed = {model.name, *self.choice()}
        for old in self.entries()[KEPT_MODELS:]:
            if old.name not in needed:
                self._remove(old.name)

    def promote(self, name: str) -> None:
        self._redis.hset(self._keys.choice, "promoted", name)

    def pin(self, name: str | None) -> None:
        """With None, the pinned model stays in service until the trainer has a better one."""
        if name:
            self._redis.hset(self._keys.choice, "pinned", name)
        elif released := self.choice().pinned:
            self.promote(released)
            self._redis.hdel(self._keys.choice, "pinned")

    def retire(self, students: Collection[str]) -> list[str]:
        """Remove the models that learned from any of these students, or may have. Returns their names."""
        retired = []
        for entry in self.entries() if students else ():
            if is_tainted(self.find(entry.name), students):
                self._remove(entry.name)
                retired.append(entry.name)
        return retired

    def _remove(self, name: str) -> None:
        roles = [role for role, holder in self.choice()._asdict().items() if holder == name]
        with self._redis.pipeline() as transaction:
            for role in roles:
                transaction.hdel(self._keys.choice, role)
            transaction.hdel(self._keys.files, name)
            transaction.hdel(self._keys.entries, name)
            transaction.execute()
