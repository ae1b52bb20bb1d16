"""Jump-backs, requests and simulated courses for the models' tests."""

from functools import cache
from itertools import count

from jumpback.core.engine import find_jump_backs
from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import Request
from jumpback.logs.simulation import simulate
from jumpback_model.cases import case_of
from jumpback_model.history import History
from jumpback_model.methods import METHODS

_ids = count()


def jump(start, end, student="ann", material="book", time=0, context=(), via=None, flips=1):
    who = (str(next(_ids)), student, material, "")
    return JumpBack(*who, start, end, time, time + 5000, 5000, flips, via, None, list(context))


def ask(start, student="ann", material="book", context=(), time=10**9):
    return Request(student, material, "", start, time, None, list(context), "seek", None, time)


def history_of(jump_backs):
    history = History()
    for each in jump_backs:
        history.add(each)
    return history


@cache
def course():
    return list(simulate(students=20, materials=2, events=12_000, pages=(25, 40)))


@cache
def course_jumps():
    return list(find_jump_backs(course()))


@cache
def course_cases():
    history = history_of(course_jumps())
    return [case_of(each, history) for each in course_jumps()[-40:]]


@cache
def fitted(name):
    return METHODS[name].fit(course_jumps(), 0)
