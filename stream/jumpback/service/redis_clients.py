"""Redis clients that share one address and one set of credentials, and fail in one clear line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
import redis.asyncio
from redis.backoff import NoBackoff

from jumpback.core.errors import JumpbackError
from jumpback.service.settings import Settings


def redis_address(settings: Settings) -> str:
    """The URL without its credentials, safe to print."""
    scheme, _, rest = settings.redis.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


@contextmanager
def redis_errors(settings: Settings) -> Iterator[None]:
    """Turn Redis's failures into a JumpbackError that names the address and the setting."""
    try:
        yield
    except redis.RedisError as error:
        place = f"Redis at {redis_address(settings)} (--redis or JUMPBACK_REDIS)"
        raise JumpbackError(f"cannot use {place}: {error}") from None


def new_redis(settings: Settings) -> redis.Redis:
    """A client that has answered a ping. Raises JumpbackError."""
    try:
        client = redis.Redis.from_url(
            settings.redis, **_options(settings), retry=redis.retry.Retry(NoBackoff(), 0)
        )
    except ValueError:  # its text can quote part of the password
        raise JumpbackError("JUMPBACK_REDIS is not a valid URL; is its password percent-encoded?") from None
    with redis_errors(settings):
        client.ping()
    return client


def new_async_redis(settings: Settings) -> redis.asyncio.Redis:
    """A client that connects on first use. It never retries: only the caller knows if that is safe."""
    retry = redis.asyncio.retry.Retry(NoBackoff(), 0)
    return redis.asyncio.Redis.from_url(settings.redis, **_options(settings), retry=retry)


def _options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {"socket_connect_timeout": 3, "socket_timeout": 10, "protocol": 2}
    if settings.redis_password:
        options["password"] = settings.redis_password
    if settings.redis_ca_file and settings.redis.startswith("rediss:"):
        options["ssl_ca_certs"] = settings.redis_ca_file
    return options
