"""What a task waits for, and so the state that it is in."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import TypeVar

from . import limits
from .gates import is_done, lacks_approval
from .records import Family, State, Task, TaskRow

Node = TypeVar("Node")
Find = Callable[[str], Task | None]

# Times from which a task may start. One that something other than time holds back has `NEVER`.
AT_ONCE, NEVER = -math.inf, math.inf


def finder(rows: Mapping[str, TaskRow]) -> Find:
    def find(key: str) -> Task | None:
        row = rows.get(key)
        return None if row is None else row.task

    return find


def unresolved(task: Task, find: Find) -> list[str]:
    """Its dependencies that are unfinished, cancelled or missing."""
    return [key for key in task.depends_on if not is_done(find(key))]


def blockers(task: Task, find: Find) -> list[str]:
    """Its blockers, but for those that name a task which is done."""
    return [reason for reason in task.blocked_by if not is_done(find(reason))]


def ancestors(task: Task, find: Find) -> Iterator[Task]:
    """Nearest first. Bounded, since another writer could have made a loop."""
    for _ in range(limits.SUBTASK_DEPTH):
        if task.parent is None or (parent := find(task.parent)) is None:
            return
        yield (task := parent)


def subtasks(key: str, families: Mapping[str, Family], find: Find) -> Iterator[Task]:
    """In the order that they joined."""
    if family := families.get(key):
        seen = set[str]()
        for name in islice(family.keys, family.length):
            if name not in seen and (task := find(name)) and task.parent == key:
                seen.add(name)
                yield task


def reachable(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """`starts`, and all that `step` leads to from them, each once and nearest first."""
    found, seen = list[Node](), set[Node]()
    for node in chain(starts, chain.from_iterable(map(step, found))):
        if node not in seen:
            seen.add(node)
            found.append(node)  # to be stepped from in its turn
            yield node


def _state_once_begun(task: Task) -> State:
    status, stage = task.status, task.stage
    if status == "completed":
        return "cancelled" if stage else "done"
    if task.approver and lacks_approval(task) and (status != "blocked" or stage == "review"):
        return "needs_approval"
    if status == "in_progress":
        return "running"
    if stage is None:
        return "failed"
    return "needs_review" if stage == "review" else "needs_answer"


class Readiness:
    """Works out states. It remembers when each parent lets its subtasks start."""

    def __init__(self, find: Find, families: Mapping[str, Family]) -> None:
        self._find, self._families = find, families
        self.openings: dict[str, float] = {}

    def state(self, task: Task, now: float) -> tuple[State, float]:
        """Its state, and the time at which that turns from or to `scheduled`, if there is one."""
        if task.status != "pending":
            return _state_once_begun(task), AT_ONCE
        start = AT_ONCE if task.parent is None else self.opening(task.parent)
        if start == NEVER or ((task.depends_on or task.blocked_by) and self._waits(task)):
            return "waiting", AT_ONCE
        if task.approver and lacks_approval(task):
            return "needs_approval", AT_ONCE
        if task.not_before is not None:
            start = max(start, task.not_before)
        if start > now:
            return "scheduled", start
        family = self._families.get(task.key)
        return ("waiting" if task.group or (family and family.awaited) else "ready"), start

    def opening(self, key: str) -> float:
        """When the subtasks of `key` may start, as far as it and its ancestors go."""
        line: dict[str, float] = {}
        name: str | None = key
        while name is not None and name not in self.openings and name not in line:
            task = self._find(name)
            line[name] = self._own_opening(task)
            name = task.parent if task else None
        start = AT_ONCE if name is None else self.openings.get(name, NEVER)
        for name in reversed(line):
            start = self.openings[name] = max(start, line[name])
        return start

    def _own_opening(self, task: Task | None) -> float:
        if task is None:
            return NEVER  # it may have had a gate
        if task.status == "completed":
            return AT_ONCE
        if self._waits(task) or lacks_approval(task):
            return NEVER
        return AT_ONCE if task.not_before is None else task.not_before

    def _waits(self, task: Task) -> bool:
        return not all(map(is_done, map(self._find, task.depends_on + task.blocked_by)))
