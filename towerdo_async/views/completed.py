"""Indexes over completed tasks: in fold order, and by the files on their receipts."""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterator

from ..core.fold import Fold
from ..core.indexes.groups import remove_sorted
from ..core.records import TaskRow
from .globs import matches, slashed, stem

# Sorts in fold order, and ends with the key.
Entry = tuple[float, int, str]
Scope = tuple[str, ...]

_BACKLOG = 1_000


def entry(row: TaskRow) -> Entry:
    return row.task.updated_at, row.slot, row.task.key


class Completed:
    def __init__(self, fold: Fold) -> None:
        rows = fold.tasks.rows.values()
        self.entries = sorted([entry(row) for row in rows if row.task.status == "completed"])
        fold.tasks.listeners.append(self._move)

    def _move(self, _key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        if old and old.task.status == "completed":
            remove_sorted(self.entries, entry(old))
        if new and new.task.status == "completed":
            insort(self.entries, entry(new))


def first_match(scope: Scope, files: Collection[str]) -> str | None:
    return next((path for path in files if any(matches(glob, path) for glob in scope)), None)


class Receipts:
    """Remembers which receipts each active scope overlaps, and tries only new receipts on it."""

    def __init__(self, fold: Fold) -> None:
        self._rows = fold.tasks.rows
        self._keys_by_path: dict[str, list[str]] = {}
        self._paths: list[str] = []
        self._unsorted: list[str] = []
        self._overlaps: dict[Scope, list[Entry]] = {}
        self._untried: list[tuple[TaskRow, bool]] = []
        for key, row in self._rows.items():
            if row.task.changed_files:
                self._file(key, row.task.changed_files)
        fold.tasks.listeners.append(self._move)

    def overlaps(self, scopes: Collection[Scope]) -> dict[Scope, list[Entry]]:
        """For each scope, the completed tasks that changed a file in it, in fold order."""
        known = {scope: self._overlaps[scope] for scope in scopes if scope in self._overlaps}
        for row, arrived in self._untried:
            for scope, entries in known.items():
                if first_match(scope, row.task.changed_files) is not None:
                    (insort if arrived else remove_sorted)(entries, entry(row))
        for scope in scopes:
            if scope not in known:
                paths = (path for glob in scope for path in self._matching(glob))
                keys = {key for path in paths for key in self._keys_by_path[path]}
                known[scope] = sorted([entry(self._rows[key]) for key in keys])
        self._overlaps, self._untried = known, []
        return known

    def _matching(self, glob: str) -> Iterator[str]:
        if len(self._unsorted) > _BACKLOG:
            self._paths, self._unsorted = sorted(self._keys_by_path), []
        start = stem(glob)[:-1]
        span = bisect_left(self._paths, start), bisect_left(self._paths, start + "0")
        near = self._paths[slice(*span)] if start else self._paths  # "0" follows "/"
        near = near + [path for path in self._unsorted if path.startswith(start)]
        return (path for path in near if path in self._keys_by_path and matches(glob, path))

    def _file(self, key: str, files: tuple[str, ...]) -> None:
        for path in map(slashed, files):
            if path in self._keys_by_path:
                self._keys_by_path[path].append(key)
            else:
                self._keys_by_path[path] = [key]
                self._unsorted.append(path)

    def _move(self, key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        if old and old.task.changed_files:
            self._untried.append((old, False))
            for path in map(slashed, old.task.changed_files):
                self._keys_by_path[path].remove(key)
                if not self._keys_by_path[path]:
                    del self._keys_by_path[path]
        if new and new.task.changed_files:
            self._untried.append((new, True))
            self._file(key, new.task.changed_files)
        if len(self._untried) > _BACKLOG:
            self._overlaps, self._untried = {}, []
            if len(self._unsorted) > 2 * len(self._keys_by_path):
                self._paths, self._unsorted = [], list(self._keys_by_path)
