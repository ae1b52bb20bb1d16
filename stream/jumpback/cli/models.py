"""`jumpback models`."""

from contextlib import closing
from pathlib import Path

import click
import msgspec
import orjson

from jumpback.cli.options import with_settings
from jumpback.core.errors import JumpbackError
from jumpback.core.times import format_time
from jumpback.service.pinning import pin, release
from jumpback.service.redis_clients import new_redis, redis_errors
from jumpback.service.registry import Registry
from jumpback.service.settings import Settings
from jumpback.service.topics import create_topics
from jumpback_model.files import read_model


@click.command()
@click.argument("action", type=click.Choice(["list", "load", "rollback", "release"]), default="list")
@click.argument("target", required=False, metavar="[FILE|NAME]")
@click.option("--json", "as_json", is_flag=True, help="List as JSON.")
@with_settings
def models(settings: Settings, action: str, target: str | None, as_json: bool) -> None:
    """List, load and roll back models.

    \b
    list             The stored models, the newest first. The default.
    load FILE        Pin a file that `jumpback train` wrote.
    rollback [NAME]  Pin a stored model, by default the one before that in service.
                     The name `fallback` pins the answers that need no model.
    release          Remove the pin, so that the trainer promotes again.

    Workers take up a change within seconds. A pin holds until it is released, even if Redis is lost.
    """
    if action == "load" and not target:
        raise click.UsageError("load needs a FILE")
    if action in ("list", "release") and target:
        raise click.UsageError(f"{action} takes no FILE or NAME")
    with closing(new_redis(settings)) as redis, redis_errors(settings):
        registry = Registry(settings, redis)
        if action == "list":
            click.echo(_as_json(registry) if as_json else _as_table(registry))
            return
        create_topics(settings)
        if action == "release":
            release(settings, registry)
            click.echo(f"{registry.choice().in_service} is in service until the trainer has a better model")
            return
        if action == "load" and target:
            model = read_model(Path(target))
        else:
            model = registry.load(target or _previous(registry))
        pin(settings, registry, model)
        click.echo(f"{model.name} is in service, and pinned until `jumpback models release`")


def _previous(registry: Registry) -> str:
    names, current = [entry.name for entry in registry.entries()], registry.choice().in_service
    if current not in names[:-1]:
        raise JumpbackError(f"no model is older than {current}: name one, or `fallback`")
    return names[names.index(current) + 1]


def _as_json(registry: Registry) -> bytes:
    choice = registry.choice()
    entries = [
        msgspec.to_builtins(entry) | {"added": format_time(entry.added)} for entry in registry.entries()
    ]
    return orjson.dumps({"in_service": choice.in_service, "pinned": bool(choice.pinned), "models": entries})


def _as_table(registry: Registry) -> str:
    choice = registry.choice()
    lines = [f"  {'model':<20} {'added (UTC)':<19} {'jump-backs':>11} {'log-loss':>9}"]
    for entry in registry.entries():
        mark = "*" if entry.name == choice.in_service else " "
        added = format_time(entry.added)[:19].replace("T", " ")
        loss = "-" if entry.log_loss is None else f"{entry.log_loss:.3f}"
        lines.append(f"{mark} {entry.name:<20} {added} {entry.trained_on:>11,} {loss:>9}")
    table = "\n".join(lines) + "\n" if lines[1:] else "No model is stored."
    return f"{table}\nIn service: {choice.in_service}{', pinned' if choice.pinned else ''}"
