"""Open tasks by scope, to find those near a path or another scope without trying them all.

A write only notes which tasks changed. The next query files them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from sortedcontainers import SortedDict, SortedList

from ..core.board_state import BoardState
from ..core.indexes.groups import leave
from ..core.indexes.work import Work
from ..core.log.fold import Fold
from ..core.records import Status, TaskRow
from .fold_order import Entry
from .receipts import Receipts
from .scopes import Pattern, Project, Scope
from .sorted_groups import SortedGroups

Member = tuple[Pattern, Scope]


class Scoped:
    """Every open task that has a scope."""

    statuses: tuple[Status, ...] = ("pending", "in_progress", "blocked")

    def __init__(self, fold: Fold) -> None:
        work = fold.index(Work)
        self.scope_of: dict[str, Scope] = {}
        self.keys: dict[Scope, set[str]] = {}
        self.patterns: dict[Scope, list[Pattern]] = {}
        # By head and then by file name, since two patterns must agree on both to meet.
        self._members: SortedDict[str, dict[str, set[Member]]] = SortedDict()
        self._open = work.open
        self._changed = {key for key, row in work.open.items() if self._scope(row)}
        work.open_table.listeners.append(self._note)

    @classmethod
    def of(cls, board: BoardState) -> Self:
        index = board.fold.index(cls)
        index._catch_up(board, Project(board.log().roots))
        return index

    def meeting(self, patterns: Iterable[Pattern]) -> Iterator[Scope]:
        """The scopes that collide with these patterns, each once."""
        seen = set[Scope]()
        for ours in patterns:
            for theirs, scope in self._near(ours):
                if scope not in seen and ours.meets(theirs):
                    seen.add(scope)
                    yield scope

    def touching(self, paths: Iterable[str]) -> set[Scope]:
        """The scopes that have one of these paths."""
        return {
            scope
            for path in paths
            for pattern, scope in self._near(Pattern(path, path + "/", path.rpartition("/")[2]))
            if pattern.touches(path)
        }

    def _near(self, ours: Pattern) -> Iterator[Member]:
        """The patterns that may meet `ours`: those with a shorter head, then the rest."""
        start, name = ours.head, ours.file_name
        for end in range(len(start)):
            if by_name := self._members.get(start[:end]):
                folder = start[: end - 1].rpartition("/")[2]  # a folder may be named like a file
                yield from _named(by_name, (name, "", folder) if name else by_name)
        for longer in self._members.irange(start, start + "\U0010ffff"):
            by_name = self._members[longer]
            is_any = ours.is_plain or not name or longer == start
            yield from _named(by_name, by_name if is_any else (name, ""))

    def _scope(self, row: TaskRow | None) -> Scope | None:
        if row and row.task.scope and row.task.status in self.statuses:
            return row.task.scope
        return None

    def _note(self, key: str, _old: TaskRow | None, new: TaskRow | None) -> None:
        if self._scope(new) == self.scope_of.get(key):
            self._changed.discard(key)
        else:
            self._changed.add(key)

    def _catch_up(self, board: BoardState, project: Project) -> None:
        board.require_thread(bool(self._changed))
        while self._changed:
            key = self._changed.pop()
            if key in self.scope_of:
                self._leave(key, self.scope_of.pop(key))
            if scope := self._scope(self._open.get(key)):
                self.scope_of[key] = scope
                self._enter(key, scope, project)

    def _enter(self, key: str, scope: Scope, project: Project) -> None:
        if scope not in self.keys:
            self.keys[scope], self.patterns[scope] = set(), project.patterns(scope)
            for pattern in self.patterns[scope]:
                by_name = self._members.setdefault(pattern.head, {})
                by_name.setdefault(pattern.file_name, set()).add((pattern, scope))
        self.keys[scope].add(key)

    def _leave(self, key: str, scope: Scope) -> None:
        leave(self.keys, scope, key)
        if scope not in self.keys:
            for pattern in set(self.patterns.pop(scope)):
                leave(self._members[pattern.head], pattern.file_name, (pattern, scope))
                if not self._members[pattern.head]:
                    del self._members[pattern.head]


class Assigned(Scoped):
    """The tasks that someone is working on, or is to."""

    statuses = ("pending", "in_progress")

    def _scope(self, row: TaskRow | None) -> Scope | None:
        return super()._scope(row) if row and row.task.owner else None


class Started(Scoped):
    """The tasks in progress, and how many pairs of them collide."""

    statuses = ("in_progress",)
    collisions = 0

    def _enter(self, key: str, scope: Scope, project: Project) -> None:
        self.collisions += self._count(self.patterns.get(scope) or project.patterns(scope))
        super()._enter(key, scope, project)

    def _leave(self, key: str, scope: Scope) -> None:
        patterns = self.patterns[scope]
        super()._leave(key, scope)
        self.collisions -= self._count(patterns)

    def _count(self, patterns: list[Pattern]) -> int:
        return sum(len(self.keys[scope]) for scope in self.meeting(patterns))


class Active(Scoped):
    """The tasks that are pending or in progress, and the receipts that each scope overlaps."""

    statuses = ("pending", "in_progress")

    def __init__(self, fold: Fold) -> None:
        super().__init__(fold)
        self.overlaps: SortedGroups[Scope, Entry] = SortedGroups()
        self.total = 0
        self._fold = fold
        self._receipts: Receipts | None = None
        self._changed_receipts = set[str]()
        fold.tasks.listeners.append(self._note_receipt)

    def first_overlap(self, scope: Scope, key: str) -> str:
        """The first file in the receipt of task `key` that is in `scope`, as it was written."""
        assert self._receipts is not None
        written, patterns = self._fold.tasks.rows[key].task.changed_files, self.patterns[scope]
        files = zip(written, self._receipts.filed[key][1], strict=True)
        return next(file for file, path in files if any(p.touches(path) for p in patterns))

    def _note_receipt(self, key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        if self._receipts and any(row and row.task.changed_files for row in (old, new)):
            self._changed_receipts.add(key)

    def _catch_up(self, board: BoardState, project: Project) -> None:
        board.require_thread(bool(self._changed_receipts))
        while (receipts := self._receipts) and self._changed_receipts:
            key = self._changed_receipts.pop()
            if key in receipts.filed:
                self._remove_overlaps(*receipts.filed[key])
                receipts.remove(key)
            if (row := board.rows.get(key)) and row.task.changed_files:
                receipts.add(row, project)
                self._add_overlaps(*receipts.filed[key])
        super()._catch_up(board, project)

    def _add_overlaps(self, place: Entry, paths: Sequence[str]) -> None:
        for scope in self.touching(paths):
            self.overlaps.add(scope, place)
            self.total += len(self.keys[scope])

    def _remove_overlaps(self, place: Entry, paths: Sequence[str]) -> None:
        for scope in self.touching(paths):
            self.overlaps.remove(scope, place)
            self.total -= len(self.keys[scope])

    def _enter(self, key: str, scope: Scope, project: Project) -> None:
        super()._enter(key, scope, project)
        if len(self.keys[scope]) == 1:
            receipts = self._receipts = self._receipts or Receipts(self._fold, project)
            if found := {e for pattern in self.patterns[scope] for e in receipts.touching(pattern)}:
                self.overlaps[scope] = SortedList(found)
        self.total += len(self.overlaps.get(scope, ()))

    def _leave(self, key: str, scope: Scope) -> None:
        super()._leave(key, scope)
        self.total -= len(self.overlaps.get(scope, ()))
        if scope not in self.keys:
            self.overlaps.pop(scope, None)


def _named(by_name: dict[str, set[Member]], names: Iterable[str]) -> Iterator[Member]:
    for name in names:
        yield from by_name.get(name, ())
