"""The open tasks that depend on a task, in the order of their keys."""

from sortedcontainers import SortedList

from ..core import limits
from ..core.indexes.work import Work
from ..core.log.fold import Fold
from ..core.records import TaskRow


class OpenDependents:
    """A long list is kept sorted once it has been asked for, so asking again costs only a copy."""

    def __init__(self, fold: Fold) -> None:
        self._work = fold.index(Work)
        self._kept: dict[str, SortedList[str]] = {}
        self._work.open_table.listeners.append(self._move)

    def of(self, key: str) -> list[str]:
        if key in self._kept:
            return list(self._kept[key])
        rows = self._work.open
        found = sorted(k for k in self._work.waiting_on(key) if key in rows[k].task.depends_on)
        if len(found) > limits.QUICK_ROWS:
            self._kept[key] = SortedList(found)
        return found

    def _move(self, key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        for name in old.task.depends_on if old else ():
            if name in self._kept:
                self._kept[name].remove(key)
        for name in new.task.depends_on if new else ():
            if name in self._kept:
                self._kept[name].add(key)
