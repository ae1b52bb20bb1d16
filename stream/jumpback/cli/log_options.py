"""The LOG argument and the flags that say how to read it."""

from functools import wraps
from typing import Any

import click

from jumpback.cli.options import Command
from jumpback.logs.reading import read_events


def with_logs(command: Command, required: bool = True) -> Command:
    @click.argument("logs", nargs=-1, required=required, metavar="LOG...")
    @wraps(command)
    def run(logs: tuple[str, ...], **others: Any) -> None:
        command(events=read_events(logs) if logs else None, **others)

    return run


def with_optional_logs(command: Command) -> Command:
    return with_logs(command, required=False)
