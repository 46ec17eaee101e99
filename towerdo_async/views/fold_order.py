"""Open tasks and closed ones in fold order: by their time of last change, oldest first."""

from collections.abc import Iterable
from itertools import chain, compress
from operator import not_
from typing import Generic, TypeVar

from sortedcontainers import SortedList

from ..core.indexes.work import Work
from ..core.log.columns import IS_CANCELLED, IS_OPEN, OWNER, SLOT, UPDATED_AT
from ..core.log.fold import Fold
from ..core.records import TaskRow
from .sorted_groups import SortedGroups

Group = TypeVar("Group")
Entry = tuple[float, int, str]


def entry(row: TaskRow) -> Entry:
    return row.task.updated_at, row.slot, row.task.key


class _Ordered(Generic[Group]):
    """`entries` has them all, and `groups` has each group's."""

    def __init__(self, members: Iterable[tuple[Group, Entry]]) -> None:
        self.groups = SortedGroups(members)
        self.entries = SortedList(chain.from_iterable(self.groups.values()))

    def _add(self, group: Group, row: TaskRow) -> None:
        self.groups.add(group, entry(row))
        self.entries.add(entry(row))

    def _remove(self, group: Group, row: TaskRow) -> None:
        self.groups.remove(group, entry(row))
        self.entries.remove(entry(row))


class OpenTasks(_Ordered[str | None]):
    """Grouped by owner."""

    def __init__(self, fold: Fold) -> None:
        work = fold.index(Work)
        super().__init__((row.task.owner, entry(row)) for row in work.open.values())
        work.open_table.listeners.append(self._move)

    def _move(self, _key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        if old:
            self._remove(old.task.owner, old)
        if new:
            self._add(new.task.owner, new)


class ClosedTasks(_Ordered[tuple[str | None, bool]]):
    """Grouped by owner, and by whether they were cancelled."""

    def __init__(self, fold: Fold) -> None:
        column = fold.tasks.column
        groups = zip(column(OWNER), column(IS_CANCELLED), strict=True)
        entries = zip(column(UPDATED_AT), column(SLOT), fold.tasks.rows, strict=True)
        super().__init__(compress(zip(groups, entries, strict=True), map(not_, column(IS_OPEN))))
        fold.tasks.listeners.append(self._move)

    def _move(self, _key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        if old and not IS_OPEN.of(old):
            self._remove((old.task.owner, IS_CANCELLED.of(old)), old)
        if new and not IS_OPEN.of(new):
            self._add((new.task.owner, IS_CANCELLED.of(new)), new)
