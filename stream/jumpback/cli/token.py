"""`jumpback token`."""

import click

from jumpback.web.tokens import read_secret, sign_token


@click.command()
@click.argument("student")
@click.option("--minutes", default=480, type=click.IntRange(1, 366 * 24 * 60), help="How long it lasts.")
def token(student: str, minutes: int) -> None:
    """Print STUDENT's token for the gateway, signed with JUMPBACK_SECRET."""
    click.echo(sign_token(read_secret(), student, minutes * 60))
