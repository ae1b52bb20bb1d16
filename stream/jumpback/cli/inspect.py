"""`jumpback inspect`."""

import asyncio
from contextlib import aclosing

import click
import orjson

from jumpback.cli.options import with_settings
from jumpback.core.automaton import Session
from jumpback.core.engine import Student
from jumpback.core.errors import JumpbackError
from jumpback.core.times import format_time
from jumpback.service.redis_clients import new_async_redis, new_redis, redis_errors
from jumpback.service.settings import Settings
from jumpback.service.store import find_students, stored_partitions


@click.command()
@click.argument("student")
@with_settings
def inspect(student: str, settings: Settings) -> None:
    """Show the automaton of each of STUDENT's sessions, as of the last checkpoint, as JSON Lines."""
    with redis_errors(settings), new_redis(settings) as client:
        found = asyncio.run(_find(settings, stored_partitions(client, settings), student)) if student else []
    if not any(state.sessions for _, _, state in found):
        raise JumpbackError(f"{student!r} has no open session under the prefix {settings.prefix}")
    for _, partition, state in found:
        for session in state.sessions:
            click.echo(orjson.dumps({"student": student, "partition": partition, **_describe(session)}))


async def _find(settings: Settings, partitions: list[int], student: str) -> list[tuple[bytes, int, Student]]:
    async with aclosing(new_async_redis(settings)) as client:
        return await find_students(client, settings, partitions, [student.encode()])


def _describe(session: Session) -> dict[str, object]:
    search = {
        "start_page": session.start_page,
        "started": format_time(session.started),
        "flips": session.flips,
    }
    return {
        "material": session.material,
        "session": session.name,
        "state": session.state,
        "page": session.page,
        "since": format_time(session.since),
        "search": search if session.start_page else None,
        "received": format_time(session.seen),
        "pages_read": [page for page, _, _ in session.context(session.since)],
    }
