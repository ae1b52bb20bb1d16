"""The service in miniature: the same engine, history and model, run over an old log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, Student
from jumpback.core.events import Event
from jumpback.core.recommendations import Recommendation, Request
from jumpback_model.cases import Case, case_of
from jumpback_model.history import History
from jumpback_model.models import Model
from jumpback_model.serving import answer_cases

_ANSWERED_TOGETHER = 1024


def backtest(model: Model, events: Iterable[Event], rules: Rules) -> Iterator[Recommendation]:
    """What the service would have sent for these events, given in order of time."""
    asked = requests_as_they_came(events, rules)
    while chunk := list(islice(asked, _ANSWERED_TOGETHER)):
        yield from answer_cases(model, *zip(*chunk, strict=True))


def requests_as_they_came(events: Iterable[Event], rules: Rules) -> Iterator[tuple[Request, Case]]:
    """Each request, with a case that knows the jump-backs completed before the event that made it."""
    engine, history = Engine(rules, answer_from=0), History()
    students: defaultdict[str, Student] = defaultdict(Student)
    completed = engine.outcomes.jump_backs
    for event in events:
        while completed and completed[0].completed < event.time:
            history.add(completed.pop(0))
        engine.apply(students[event.student], event, event.time)
        if engine.requests:
            request = engine.requests.pop()
            yield request, case_of(request, history)
