"""The LOG argument and the flags that say how to read it. Polars is imported only once there is a log."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from jumpback.cli.options import Command
from jumpback.logs.options import DATE_ORDERS, FORMATS, PAGE_MEANINGS, ReadOptions


def _pairs(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter(f"write it as {flag.metavar}")
    return dict(value.split("=", 1) for value in values)


def _known_form(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
    if path:
        from jumpback.logs.writing import form_of

        form_of(path)
    return path


FILE = click.Path(dir_okay=False, path_type=Path)
with_output = click.option(
    "-o", "--output", type=FILE, callback=_known_form, help="A .jsonl, .json, .csv, .tsv or .parquet file."
)
_MAPPING: dict[str, Any] = {"multiple": True, "callback": _pairs}
_FLAGS = (
    click.option("--format", type=click.Choice(FORMATS), help="The logs' format, if it is not recognised."),
    click.option("--timezone", default="UTC", metavar="ZONE", help="Of times that name none: Asia/Tokyo."),
    click.option("--date-order", type=click.Choice(DATE_ORDERS), help="Of dates such as 01/02/2024."),
    click.option("--encoding", default="utf-8", metavar="NAME", help="Of text with no byte-order mark."),
    click.option("--column", "columns", metavar="FIELD=COLUMN", help="Map a field to a column.", **_MAPPING),
    click.option("--action", "actions", metavar="WORD=ACTION", help="Map a word to an action.", **_MAPPING),
    click.option("--page-is", type=click.Choice(PAGE_MEANINGS), help="Which page a flip's row names."),
    click.option("--rejected", type=FILE, help="Save the bad rows here, as CSV."),
)


def _logs(required: bool = True, follow: bool = False) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(logs: tuple[str, ...], rejected: Path | None, **others: Any) -> None:
            options = ReadOptions(**{name: others.pop(name) for name in ReadOptions.__dataclass_fields__})
            if not logs:
                command(events=None, **others)
                return
            from jumpback.cli.log_progress import reading_aloud

            if rejected and any(rejected.resolve().is_relative_to(Path(log).resolve()) for log in logs):
                raise click.UsageError(f"--rejected {rejected} is among the logs; save it elsewhere")
            with reading_aloud(
                logs, options, rejected, follow and logs == ("-",), others.get("output")
            ) as events:
                command(events=events, **others)

        decorated: Command = run
        for flag in reversed(_FLAGS):
            decorated = flag(decorated)
        metavar = "LOG..." if required else "[LOG]..."
        return click.argument("logs", nargs=-1, required=required, metavar=metavar)(decorated)

    return decorate


with_logs = _logs()
"""Adds LOG... and its flags, and passes `events`: a Log, read whole. Bad rows are reported on stderr."""

with_optional_logs = _logs(required=False)
"""The same, but `events` is None if no LOG is given."""

with_logs_or_pipe = _logs(follow=True)
"""The same, but for `-` alone `events` yields them as they arrive."""
