"""The right to be the one trainer that writes: a Redis key that expires unless it is renewed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex

from redis import Redis, RedisError, WatchError
from redis.client import Pipeline

from jumpback.service.settings import Settings

LEASE_SECONDS = 5


class LeaseLost(Exception):
    """Redis is not as this trainer left it: emptied, rolled back, or written by someone else."""


def lease_key(settings: Settings) -> str:
    return settings.key("trainer")


class Lease:
    """Each write leaves a new random token, so that even a rollback to this trainer's own past is noticed."""

    def __init__(self, settings: Settings, redis: Redis) -> None:
        self._key = lease_key(settings)
        self._redis = redis
        self._owner = token_hex(8).encode()
        self._token: bytes | None = None

    def acquire(self) -> bool:
        """False while another trainer has it."""
        found = self._redis.get(self._key)
        if isinstance(found, bytes) and not found.startswith(self._owner):
            return False
        self._token = found if isinstance(found, bytes) else None
        with suppress(LeaseLost):
            self.renew()
            return True
        return False

    def renew(self) -> None:
        with self.transaction():
            pass

    @contextmanager
    def transaction(self) -> Iterator[Pipeline]:
        """Apply the block's commands and renew, or else do nothing and raise LeaseLost."""
        token = self._owner + token_hex(8).encode()
        with self._watch() as transaction:
            yield transaction
            transaction.set(self._key, token, ex=LEASE_SECONDS)
        self._token = token

    def release(self) -> None:
        """Spare the next trainer the wait, if Redis allows."""
        with suppress(LeaseLost, RedisError), self._watch() as transaction:
            transaction.delete(self._key)

    @contextmanager
    def _watch(self) -> Iterator[Pipeline]:
        try:
            with self._redis.pipeline() as transaction:
                transaction.watch(self._key)  # type: ignore[no-untyped-call]
                if transaction.get(self._key) != self._token:
                    raise LeaseLost
                transaction.multi()
                yield transaction
                transaction.execute()
        except WatchError:
            raise LeaseLost from None
