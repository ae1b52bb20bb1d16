"""Counts distinct students, and lets out no figure that rests on fewer than five."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from statistics import median, median_low
from typing import NamedTuple, TypeVar

from jumpback.core.jump_backs import JumpBack

MIN_STUDENTS = 5
FAR = 4  # pages: from here on, the back button is a chore
_MAX_STRETCHES = 12

Key = TypeVar("Key", bound=Hashable)
Route = tuple[int, int]


class _Trip(NamedTuple):
    """A jump-back without its context, which is most of its size."""

    student: str
    start: int
    end: int
    stay_ms: int
    pages: int | None


class Group(NamedTuple):
    students: int
    jump_backs: int
    stay_ms: float  # the median


@dataclass(frozen=True)
class Material:
    """Each mapping has the group with the most students first."""

    name: str
    total: Group
    pages: int
    left: dict[int, Group]
    reread: dict[int, Group]
    routes: dict[Route, Group]
    stretch: int  # far jumps scatter over too many routes to show, so they are pooled by stretches of pages
    far: dict[Route, Group]  # by the first pages of the two stretches

    def last(self, first: int) -> int:
        """The last page of the stretch that begins at `first`."""
        return min(first + self.stretch - 1, self.pages)


@dataclass(frozen=True)
class Course:
    materials: list[Material]  # the one with the most students first
    hidden_materials: int
    students: int  # of the materials shown


def tally(jump_backs: Iterable[JumpBack]) -> Course:
    trips: defaultdict[str, list[_Trip]] = defaultdict(list)
    for j in jump_backs:
        trips[j.material].append(_Trip(j.student, j.start_page, j.end_page, j.stay_ms, j.pages))
    shown = [material for name in sorted(trips) if (material := _material(name, trips[name]))]
    shown.sort(key=lambda material: -material.total.students)
    students = {trip.student for material in shown for trip in trips[material.name]}
    return Course(shown, len(trips) - len(shown), len(students))


def _material(name: str, trips: list[_Trip]) -> Material | None:
    if not (total := _group(trips)):
        return None
    left = _groups(trips, lambda trip: trip.start)
    reread = _groups(trips, lambda trip: trip.end)
    # Not the greatest page of all, which one student's stray event could set.
    furthest = {trip.student: trip.pages or trip.start for trip in sorted(trips, key=lambda trip: trip.start)}
    pages = max(median_low(furthest.values()), *left, *reread, 2)
    stretch = next(size for size in (5, 10, 20, 50, 100, 200, 500, 1000) if pages <= size * _MAX_STRETCHES)
    far = _groups(
        (trip for trip in trips if trip.start - trip.end >= FAR),
        lambda trip: (trip.start - (trip.start - 1) % stretch, trip.end - (trip.end - 1) % stretch),
    )
    if any(trip.start > pages for trip in trips):  # then the last stretch must be shown whole
        pages = max([pages, *(start + stretch - 1 for start, _ in far)])
    routes = _groups(trips, lambda trip: (trip.start, trip.end))
    return Material(name, total, pages, left, reread, routes, stretch, far)


def _groups(trips: Iterable[_Trip], key: Callable[[_Trip], Key]) -> dict[Key, Group]:
    members: defaultdict[Key, list[_Trip]] = defaultdict(list)
    for trip in trips:
        members[key(trip)].append(trip)
    groups = [(group, name) for name, same in members.items() if (group := _group(same))]
    return {name: group for group, name in sorted(groups, reverse=True)}


def _group(trips: list[_Trip]) -> Group | None:
    """The one place where a figure is made, and so the one place where small groups are hidden."""
    students = len({trip.student for trip in trips})
    if students < MIN_STUDENTS:
        return None
    return Group(students, len(trips), median(trip.stay_ms for trip in trips))
