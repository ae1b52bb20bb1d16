"""Students' tokens: expiring JWTs that the learning platform signs with a secret it shares with us."""

import os
import time
from functools import lru_cache
from typing import NamedTuple

import jwt

from jumpback.core.errors import JumpbackError
from jumpback.core.events import MAX_NAME_LENGTH
from jumpback.core.times import SECONDS_BELOW

ALGORITHM = "HS256"
MIN_SECRET_BYTES = 32  # every student holds a token, against which a short secret can be guessed offline


class InvalidToken(JumpbackError):
    """Its message never quotes the token."""


class Caller(NamedTuple):
    student: str
    expires: int  # epoch seconds


def read_secret() -> bytes:
    """From the environment alone: a flag would show in the list of processes."""
    secret = os.fsencode(os.getenv("JUMPBACK_SECRET", ""))
    if len(secret) < MIN_SECRET_BYTES:
        fault = f"is shorter than {MIN_SECRET_BYTES} bytes" if secret else "is not set"
        raise JumpbackError(f"JUMPBACK_SECRET {fault}; make one with `openssl rand -hex 32`")
    return secret


def sign_token(secret: bytes, student: str, seconds: float) -> str:
    claims = {"sub": _student(student), "exp": round(time.time() + seconds)}
    return jwt.encode(claims, secret, ALGORITHM)


def verify_token(secret: bytes, token: str) -> Caller:
    """Raises InvalidToken."""
    caller = _decode(secret, token)
    if caller.expires <= time.time():
        raise InvalidToken("the token has expired")
    return caller


@lru_cache(16_384)  # a student sends one token with every flip, and decoding it costs more than the flip
def _decode(secret: bytes, token: str) -> Caller:
    try:
        # `sub` may be an integer, as in events; `iat` would only refuse a platform whose clock runs ahead.
        claims = jwt.decode(
            token,
            secret,
            [ALGORITHM],
            options={"require": ["exp", "sub"], "verify_sub": False, "verify_iat": False},
        )
    except jwt.ExpiredSignatureError:
        raise InvalidToken("the token has expired") from None
    except jwt.MissingRequiredClaimError as error:
        raise InvalidToken(f"the token has no `{error.claim}`") from None
    except jwt.InvalidTokenError as error:
        raise InvalidToken(f"the token is not valid ({type(error).__name__})") from None
    if (expires := int(claims["exp"])) >= SECONDS_BELOW:  # milliseconds by mistake: it would never expire
        raise InvalidToken("the token's `exp` must be in seconds")
    return Caller(_student(claims["sub"]), expires)


def _student(subject: object) -> str:
    if type(subject) not in (str, int) or not 1 <= len(str(subject)) <= MAX_NAME_LENGTH:
        raise InvalidToken(f"a token's student must be text of 1 to {MAX_NAME_LENGTH} characters")
    return str(subject)
