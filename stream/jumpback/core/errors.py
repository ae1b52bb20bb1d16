"""Failures that a person can act on. Anything else is a bug, and keeps its traceback."""


class JumpbackError(Exception):
    """Its message is one line that names the place and the cause."""


class InvalidMessage(JumpbackError, ValueError):
    """The sender's mistake: a record that breaks the message contract."""
