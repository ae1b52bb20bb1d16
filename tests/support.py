"""What tests of every part need."""

import os
import shutil
import time

import pytest


def lacking(reason):
    """Skip, except in CI, which must have everything."""
    (pytest.fail if os.getenv("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or lacking(f"{name} is not installed")


def eventually(condition, timeout=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.1)
    return value
