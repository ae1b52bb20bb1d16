"""A simulated course, for demos and benchmarks. It says nothing about how well a model does on real students.

Its chances are set to match a real BookRoll log: one event in 20 ends a jump-back; 60% of those go back one
page, 80% at most three and 90% at most ten; two thirds of events follow the last within 2 s; and 27% fall on
the first day of class. Its one invention is that far jumps tend to end on a material's key pages.
"""

from collections.abc import Iterator
from heapq import merge
from itertools import accumulate, islice, pairwise
from operator import attrgetter
from random import Random
from typing import NamedTuple

from jumpback.core.errors import JumpbackError
from jumpback.core.events import MAX_PAGE, Action, Event
from jumpback.core.times import DAY, HOUR, MINUTE, SECOND

STUDENTS, MATERIALS, EVENTS, PAGES = 60, 4, 40_000, (60, 100)

FIRST_CLASS = 1_712_566_800_000  # Monday 2024-04-08, 09:00 UTC
WEEKS = 14
FIRST_DAY_SHARE = 0.27
EVENTS_PER_SITTING = 83

GO_BACK, MARK, JUMP_AHEAD = accumulate((0.066, 0.002, 0.004))  # what follows a page; else the next one
SKIM = 0.67


class Material(NamedTuple):
    name: str
    pages: int
    key_pages: frozenset[int]


def simulate(
    students: int = STUDENTS,
    materials: int = MATERIALS,
    events: int = EVENTS,
    seed: int = 0,
    pages: tuple[int, int] = PAGES,
) -> Iterator[Event]:
    """Yield exactly `events` events in order of time. Memory grows with the students, not with the events."""
    if students < 1 or materials < 1 or events < 0:
        raise JumpbackError("a course needs a student and a material, and 0 or more events")
    if not 2 <= pages[0] <= pages[1] <= MAX_PAGE:
        raise JumpbackError(f"materials have from 2 to {MAX_PAGE:,} pages; give the lower number first")
    random = Random(seed)
    course = [_material(number, random.randint(*pages), random) for number in range(1, materials + 1)]
    diligence = list(accumulate(random.lognormvariate(0, 0.6) for _ in range(students)))
    shares = pairwise([0, *(round(events * total / diligence[-1]) for total in diligence)])
    terms = (
        _term(f"sim-student-{number}", end - start, course, random)
        for number, (start, end) in enumerate(shares, 1)
    )
    return merge(*terms, key=attrgetter("time"))


def _material(number: int, pages: int, random: Random) -> Material:
    key_pages = random.sample(range(1, pages + 1), 1 + pages // 12)
    return Material(f"sim-book-{number}", pages, frozenset(key_pages))


def _term(student: str, events: int, course: list[Material], random: Random) -> Iterator[Event]:
    """One student's sittings, one after another."""
    device = random.choice(("pc", "pc", "pc", "tablet", "mobile"))
    done = clock = 0
    while done < events:
        length = min(events - done, 2 + int(random.expovariate(1 / EVENTS_PER_SITTING)))
        progress = (done + length * random.random()) / events
        day = 0
        if progress > FIRST_DAY_SHARE:
            day = 1 + int((progress - FIRST_DAY_SHARE) / (1 - FIRST_DAY_SHARE) * (7 * WEEKS - 1))
        clock = max(clock + MINUTE, FIRST_CLASS + day * DAY + random.randrange(3 * HOUR))
        current = int(progress * len(course))
        material = course[current if random.random() < 0.85 else random.randint(0, current)]
        for action, wait, page, to in islice(_sitting(material, random), length):
            clock += wait
            pages = material.pages if action == "open" else None
            yield Event(student, material.name, action, clock, page, to, device, None, pages)
        done += length


def _sitting(material: Material, random: Random) -> Iterator[tuple[Action, int, int, int | None]]:
    """Endless reading: each action, the wait before it, the page, and where a flip goes."""
    chance, last = random.random, material.pages
    page = 1 if chance() < 0.5 else random.randint(1, last)  # readers reopen where they left off
    yield "open", 0, page, None
    must_read = False
    while True:
        wait = _glance(random) if not must_read and chance() < SKIM else _read(random)
        must_read, next_step = False, chance()
        if page == last:
            yield "close", wait, page, None
            yield "open", _read(random), (page := 1), None
        elif next_step < GO_BACK and page > 1:
            target = _target(material, page, random)
            step = page - target if page - target > 10 and chance() < 0.15 else 1  # by the slider
            while page > target:
                yield "flip", wait, page, (page := page - step)
                wait = _glance(random)
            must_read = True
        elif GO_BACK <= next_step < MARK:
            yield "mark", wait, page, None
        elif MARK <= next_step < JUMP_AHEAD:
            yield "flip", wait, page, (page := random.randint(page + 1, last))
        else:
            yield "flip", wait, page, (page := page + 1)


def _target(material: Material, page: int, random: Random) -> int:
    kind = random.random()
    if kind < 0.775:
        return max(1, page - (1 if kind < 0.585 else random.choice((2, 2, 3))))
    span = random.randint(4, 10) if kind < 0.865 else 11 + int(random.expovariate(1 / 18))
    target = max(1, page - span)
    nearby = sorted(material.key_pages.intersection(range(target - 3, min(target + 4, page - 3))))
    return random.choice(nearby) if nearby and random.random() < 0.5 else target


def _glance(random: Random) -> int:
    return 150 + int(1700 * random.random() ** 2)


def _read(random: Random) -> int:
    """Mostly seconds, sometimes minutes, and now and then time away."""
    return int(2 * SECOND * 750 ** (random.random() ** 2))
