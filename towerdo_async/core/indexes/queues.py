"""Ready tasks in claiming order, sorted apart for each kind of claimer that has asked."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from sortedcontainers import SortedList

from ..records import Task, TaskRow

Place = tuple[int, int, str]
Queue: TypeAlias = "SortedList[Place]"
EMPTY_QUEUE: Queue = SortedList()

# Past this many kinds of claimer, the queues are dropped and built again as they are needed.
_MOST_SELECTIONS = 1_000


def place(row: TaskRow) -> Place:
    """Sorts rows as they are claimed: by priority, then in the order added."""
    return row.task.priority, row.slot, row.task.key


class Selection(NamedTuple):
    """Which tasks a claimer takes."""

    labels: frozenset[str] = frozenset()
    """It must have all of these."""
    without: frozenset[str] = frozenset()
    """It must have none of these."""
    is_runner: bool = False
    """Only a runner takes finished work, to merge it."""
    reviewer: str | None = None
    """The claimer, if it is a reviewer: it is not handed work that it would have to pass."""

    def admits(self, task: Task) -> bool:
        return (
            self.labels.issubset(task.labels)
            and self.without.isdisjoint(task.labels)
            and (task.stage is None or self.is_runner)
            and (self.reviewer is None or self.reviewer != task.reviewer)
        )


ANY_TASK = Selection()
ByOwner = dict[str | None, Queue]


class Queues:
    def __init__(self) -> None:
        # Each selection is filed under one of its labels, so a task meets only those it may suit.
        self._by_label: dict[str | None, list[tuple[Selection, ByOwner]]] = {}
        self._all: dict[Selection, ByOwner] = {}
        self.get = self._all.get

    def build(self, selection: Selection, ready: Iterable[TaskRow]) -> ByOwner:
        if len(self._all) >= _MOST_SELECTIONS:
            self._by_label.clear()
            self._all.clear()
        places: dict[str | None, list[Place]] = {}
        for row in ready:
            if selection.admits(row.task):
                places.setdefault(_assignee(row.task), []).append(place(row))
        queues = {owner: SortedList(spots) for owner, spots in places.items()}
        label = min(selection.labels, default=None)
        self._by_label.setdefault(label, []).append((selection, queues))
        self._all[selection] = queues
        return queues

    def add(self, row: TaskRow) -> None:
        task = row.task
        for label in (None, *task.labels):
            for selection, queues in self._by_label.get(label, ()):
                if selection.admits(task):
                    if (owner := _assignee(task)) not in queues:
                        queues[owner] = SortedList()
                    queues[owner].add(place(row))

    def remove(self, row: TaskRow) -> None:
        owner = _assignee(row.task)
        for label in (None, *row.task.labels):
            for _, queues in self._by_label.get(label, ()):
                if owner in queues:
                    queues[owner].discard(place(row))
                    if owner is not None and not queues[owner]:
                        del queues[owner]


def _assignee(task: Task) -> str | None:
    return None if task.stage else task.owner  # any runner may merge finished work
