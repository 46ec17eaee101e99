"""The files that closed tasks changed, indexed so that a scope need not try them all."""

from collections.abc import Collection, Iterator, MutableMapping, Sequence
from itertools import takewhile

from sortedcontainers import SortedDict

from ..core.log.fold import Fold
from ..core.records import TaskRow
from .fold_order import Entry, entry
from .globs import WILDCARD, head
from .scopes import Pattern, Project

# Trying this many receipts is quicker than narrowing them down further.
_FEW = 50


class Receipts:
    """Each is filed under every segment of its paths."""

    def __init__(self, fold: Fold, project: Project) -> None:
        self.filed: dict[str, tuple[Entry, Sequence[str]]] = {}
        """By key: the task's entry, and its files as paths in the project."""
        by_name: dict[str, set[str]] = {}
        for row in fold.tasks.rows.values():
            if row.task.changed_files:
                self._file(row, project, by_name)
        self._by_name: SortedDict[str, set[str]] = SortedDict(by_name)

    def add(self, row: TaskRow, project: Project) -> None:
        self._file(row, project, self._by_name)

    def remove(self, key: str) -> None:
        for name in _names(self.filed.pop(key)[1]):
            self._by_name[name].remove(key)
            if not self._by_name[name]:
                del self._by_name[name]

    def touching(self, pattern: Pattern) -> Iterator[Entry]:
        """The receipts with a file in `pattern`, some of them twice."""
        slashes = (end for end, letter in enumerate(pattern.head, 1) if letter == "/")
        folders = [self._by_name.get(pattern.head[:end], ()) for end in slashes]
        for keys in (self._candidates(pattern), *folders):
            for place, paths in map(self.filed.__getitem__, keys):
                if any(map(pattern.touches, paths)):
                    yield place

    def _file(self, row: TaskRow, project: Project, by_name: MutableMapping[str, set[str]]) -> None:
        key, paths = row.task.key, project.paths(row.task.changed_files)
        self.filed[key] = entry(row), paths
        for name in _names(paths):
            if name in by_name:
                by_name[name].add(key)
            else:
                by_name[name] = {key}

    def _candidates(self, pattern: Pattern) -> Collection[str]:
        """The receipts that have something for the rarest segment of `pattern`."""
        best: Collection[str] = self.filed
        segments = pattern.glob.split("/")
        for name in segments:
            if not WILDCARD.search(name):
                best = min(best, self._by_name.get(name, ()), key=len)
        for segment in filter(WILDCARD.search, segments):
            if len(best) > _FEW and (piece := max(WILDCARD.split(segment), key=len)):
                found = [self._by_name[name] for name in self._starting(segment) if piece in name]
                if sum(map(len, found)) < len(best):
                    best = set[str]().union(*found)
        return best

    def _starting(self, segment: str) -> Iterator[str]:
        """The names that begin as `segment` does."""
        start = head(segment)
        names = self._by_name.irange(start)
        return takewhile(lambda name: name.startswith(start), names) if start else names


def _names(paths: Sequence[str]) -> set[str]:
    """Each segment, and with a slash each whole path that may be a folder."""
    names = set("/".join(paths).split("/"))
    names.update([path + "/" for path in paths if "." not in path.rpartition("/")[2][1:]])
    return names
