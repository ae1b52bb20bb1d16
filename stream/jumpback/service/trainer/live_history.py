"""History that follows the training set, and knows which of its records Redis has yet to see."""

from collections import deque
from collections.abc import Collection

from jumpback.service.history_store import differing_fields, material_field, student_field
from jumpback.service.training_topic import Stored, TrainingSet
from jumpback_model.history import History

STEP = 5000  # jump-backs to fold before the trainer looks at Kafka again


class LiveHistory:
    """History is a fold over jump-backs in order of time, and a fold can take nothing back.

    So a new jump-back is added at once. After one that was late, replaced or removed, a draft is also folded
    from the start, a step at a time, and takes over when it has caught up.
    """

    def __init__(self, training_set: TrainingSet) -> None:
        self.history = History()
        self.changed: set[str] = set()
        self._training_set = training_set
        self._revisions = -1  # of the training set, when the last draft began
        self._latest: dict[str, int] = {}
        self._late = False
        self._draft: History | None = None
        self._backlog: deque[Stored] = deque()

    @property
    def settled(self) -> bool:
        """Whether `history` is the fold of the training set as it stands."""
        return self._draft is None and not self._late and self._revisions == self._training_set.revisions

    def add(self, stored: Stored) -> None:
        # Only a student's own order is watched: between students, live jump-backs always cross a little.
        if stored.completed < self._latest.get(stored.student, 0):
            self._late = True
        else:
            self._latest[stored.student] = stored.completed
        if self._draft is not None:
            self._backlog.append(stored)
        jump_back = stored.jump_back()
        self.history.add(jump_back)
        self.changed.update((student_field(jump_back.student), material_field(jump_back.material)))

    def erase(self, students: Collection[str]) -> None:
        """Their own records go at once, and their share in the materials' counts with the next draft."""
        self._training_set.erase(students)
        for student in students:
            if self.history.students.pop(student, None):
                self.changed.add(student_field(student))
                self._draft, self._late = None, True

    def step(self) -> None:
        """Work toward being settled, briefly."""
        if self.settled:
            return
        if self._draft is None:
            self._draft, self._backlog = History(), deque(self._training_set.in_order())
            self._revisions, self._late = self._training_set.revisions, False
            self._latest = {stored.student: stored.completed for stored in self._backlog}
        for _ in range(min(STEP, len(self._backlog))):
            self._draft.add(self._backlog.popleft().jump_back())
        if not self._backlog:
            self.changed.update(differing_fields(self.history, self._draft))
            self.history, self._draft = self._draft, None

    def settle(self) -> None:
        while not self.settled:
            self.step()
