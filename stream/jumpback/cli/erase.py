"""`jumpback erase`."""

import click

from jumpback.cli.options import with_settings
from jumpback.core.events import MAX_NAME_LENGTH
from jumpback.service.erasure import erase_students
from jumpback.service.settings import Settings


@click.command()
@click.argument("students", nargs=-1, required=True, metavar="STUDENT...")
@with_settings
def erase(settings: Settings, students: tuple[str, ...]) -> None:
    """Remove a student's data, for good.

    Deletes their state, history and training records, retires the models that learned from them, and drops
    their events from now on. This cannot be undone. Kafka keeps the raw events until its retention ends.
    """
    if not all(0 < len(student) <= MAX_NAME_LENGTH for student in students):
        raise click.UsageError(f"a STUDENT has 1 to {MAX_NAME_LENGTH} characters")
    erased = erase_students(settings, students)
    click.echo(f"Erased: {', '.join(students)}")
    click.echo(f"Jump-backs deleted: {erased.jump_backs:,}")
    click.echo(f"Models retired: {', '.join(erased.retired_models) or 'none'}")
    click.echo(f"In service: {erased.in_service}")
