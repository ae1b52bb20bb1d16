"""`jumpback`. A command's module is imported only when it runs, so that help is instant."""

import gc
import logging
from importlib import import_module
from typing import Any

import click

from jumpback.core.errors import JumpbackError

COMMANDS = {
    "Try it": {
        "demo": "Run everything end to end on throwaway local servers.",
        "simulate": "Write the events of a simulated course.",
    },
    "Services": {
        "worker": "Turn events into jump-backs and recommendations.",
        "trainer": "Learn from jump-backs and publish models.",
        "gateway": "Let browsers send events and receive recommendations.",
        "serve": "Run a worker, the trainer and the gateway together.",
    },
    "Send logs": {
        "replay": "Backfill: send the jump-backs of old logs to the trainer.",
        "publish": "Send logs to the events topic as live traffic.",
    },
    "Study logs, with no servers": {
        "check": "Say what is in a log and what looks wrong with it.",
        "extract": "Write the jump-backs of logs.",
        "train": "Train a model on logs.",
        "backtest": "Write the recommendations that a model would have sent.",
        "evaluate": "Compare every model and baseline.",
        "report": "Write a page for the instructor on where students go back.",
    },
    "Operate": {
        "status": "Say what is running and what is wrong.",
        "inspect": "Show one student's automata.",
        "models": "List, load and roll back models.",
        "erase": "Remove a student's data, for good.",
        "token": "Print a student's token for the gateway.",
    },
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"jumpback.cli.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(list(section.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except JumpbackError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="jumpback")
def main() -> None:
    """Learns where students flip back to in an e-book, and offers the page at once."""
    # Events are made by the million and form no cycles, so the usual frequent collections would find nothing.
    gc.set_threshold(50_000)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("jumpback").setLevel(logging.INFO)
    # These log every failed attempt; Jumpback reports the outcome once, in its own words.
    for library in ("kafka", "aiokafka"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
