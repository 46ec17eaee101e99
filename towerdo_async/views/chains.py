"""The longest chains of unfinished work in a graph of tasks, and the links that close a cycle.

A subtask starts after its parent does, and ends before it. So the graph is one of points in time:
each task's end, and each parent's start. They are numbered, since at 100,000 tasks a list is much
quicker to walk than a dict.
"""

from collections.abc import Iterable, Iterator, Sequence

from ..core.records import OPTIONAL, Task

_UNMEASURED = -1


class Chains:
    """`missing` has the dependencies and parents of `tasks` that are not on the board."""

    def __init__(self, tasks: list[Task], missing: list[str]) -> None:
        self.cycles: dict[tuple[str, str], None] = {}
        self._keys = [*missing, *(task.key for task in tasks)]
        """The task that each point belongs to."""
        self._ends = {key: point for point, key in enumerate(self._keys)}
        links = self._link(tasks)
        self._is_work = [False] * len(links)
        for point, task in enumerate(tasks, len(missing)):
            self._is_work[point] = not task.group and task.status != "completed"
        self._lengths = [_UNMEASURED] * len(links)
        self._previous: list[int | None] = [None] * len(links)
        for point in _earliest_first(links):
            self._measure(point, links[point])

    def dependencies(self, task: Task) -> tuple[str, ...]:
        """Those that are in the graph."""
        return tuple(filter(self._ends.__contains__, task.depends_on))

    def awaited_longest(self, key: str, dependencies: Iterable[str]) -> str | None:
        if self.cycles:
            dependencies = [name for name in dependencies if (key, name) not in self.cycles]
        ends = map(self._ends.__getitem__, dependencies)
        end = max(ends, key=self._lengths.__getitem__, default=None)
        return None if end is None else self._keys[end]

    def longest(self) -> list[str]:
        path = []
        point = max(range(len(self._keys)), key=self._lengths.__getitem__, default=None)
        while point is not None and self._lengths[point]:
            if self._is_work[point]:
                path.append(self._keys[point])
            point = self._previous[point]
        return path[::-1]

    def _link(self, tasks: list[Task]) -> list[Sequence[int]]:
        """For each point, those that come before it."""
        ends = self._ends
        parents = dict.fromkeys(task.parent for task in tasks if task.parent)
        starts = {key: point for point, key in enumerate(parents, len(ends))}
        self._keys += parents
        before_end = {key: [start] for key, start in starts.items()}
        links: list[Sequence[int]] = [()] * len(self._keys)
        for end, task in enumerate(tasks, len(ends) - len(tasks)):
            earlier = [ends[key] for key in task.depends_on if key in ends]
            if task.parent:
                earlier.append(starts[task.parent])
                if OPTIONAL not in task.labels:
                    before_end[task.parent].append(end)
            links[starts.get(task.key, end)] = tuple(earlier)
        for key, earlier in before_end.items():
            links[ends[key]] = earlier
        return links

    def _measure(self, point: int, earlier: Sequence[int]) -> None:
        lengths, best = self._lengths, None
        for other in earlier:
            if lengths[other] == _UNMEASURED:
                self.cycles[self._keys[point], self._keys[other]] = None
            elif best is None or lengths[other] > lengths[best]:
                best = other
        self._previous[point] = best
        lengths[point] = self._is_work[point] + (0 if best is None else lengths[best])


def _earliest_first(links: list[Sequence[int]]) -> Iterator[int]:
    """Every point, after those that it links to unless a cycle makes that impossible."""
    is_entered = [False] * len(links)
    path: list[tuple[int | None, Iterator[int]]] = [(None, iter(range(len(links))))]
    while path:
        point, waiting = path[-1]
        for other in waiting:
            if not is_entered[other]:
                is_entered[other] = True
                path.append((other, iter(links[other])))
                break
        else:
            path.pop()
            if point is not None:
                yield point
