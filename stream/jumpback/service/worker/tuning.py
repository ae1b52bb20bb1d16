"""What an operator can change about a worker. Times are in seconds."""

from dataclasses import dataclass, field

from jumpback.core.automaton import Rules


@dataclass(frozen=True)
class Tuning:
    rules: Rules = field(default_factory=Rules)
    max_request_age: float = 5
    batch_size: int = 50_000
    checkpoint_every: float = 5
    session_timeout: float = 10
    stalled_after: float = 60
