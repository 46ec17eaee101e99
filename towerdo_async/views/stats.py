"""Counts, time and usage, summed over tasks. One pass, however deeply they nest."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct, field

from ..core.attempts import FAILURES, Attempt
from ..core.board_state import BoardState
from ..core.records import STATES, Record, State
from ..core.text import one_of
from .efforts import Effort, Inherited, efforts_since, time_taken

StatsBy = Literal["label", "worker", "group"]

# The outcomes of an attempt that went wrong.
SETBACKS = (*FAILURES, "failed")


class Totals(Record, frozen=True, omit_defaults=False):
    """What some tasks came to. A group has no work of its own, so it is not counted as a task."""

    name: str | None
    """The label, worker or group. Null for the tasks that have none, and for the grand total."""
    tasks: int
    counts: dict[State, int]
    """The tasks by state, leaving out a state that none is in."""
    attempts: int
    failures: int
    """The attempts that failed, timed out, were lost or were rejected."""
    waiting: float
    """Milliseconds for which tasks were ready before each claim, summed."""
    running: float
    """Milliseconds that the attempts took, summed. One under way counts until now."""
    usage: dict[str, int | float]


class Stats(Record, frozen=True, omit_defaults=False):
    """Totals for the board, and for each label, worker or group."""

    by: StatsBy
    since: float | None
    total: Totals
    rows: list[Totals]
    """The longest running time first."""


def stats(board: BoardState, by: StatsBy, since: float | None) -> Stats:
    one_of("by", by, get_args(StatsBy))
    return stats_of(board, efforts_since(board, since), by, since)


def stats_of(board: BoardState, efforts: list[Effort], by: StatsBy, since: float | None) -> Stats:
    total, sums = _Sum(board.now), defaultdict[str | None, _Sum](lambda: _Sum(board.now))
    groups = Inherited[str | None](board, None, lambda t, outer: t.key if t.group else outer)
    for effort in efforts:
        task = effort.task
        if task.group:
            continue
        names: Iterable[str | None] = task.labels or [None]
        if by != "label":
            names = [effort.worker if by == "worker" else groups.above(task)]
        total.add_tasks(effort.state)
        for name in names:
            sums[name].add_tasks(effort.state)
        for attempt, wait in zip(effort.attempts, effort.waits, strict=True):
            total.add_attempt(attempt, wait)
            for name in [attempt.worker] if by == "worker" else names:
                sums[name].add_attempt(attempt, wait)
    if by == "group":
        _add_inner_groups(board, sums, groups)
    rows = [found.totals(name) for name, found in sums.items()]
    rows.sort(key=lambda row: (row.name is None, -row.running, row.name))
    return Stats(by, since, total.totals(None), rows)


class _Sum(Struct, gc=False):
    now: float
    counts: dict[State, int] = field(default_factory=dict)
    usage: dict[str, int | float] = field(default_factory=dict)
    attempts: int = 0
    failures: int = 0
    waiting: float = 0
    running: float = 0

    def add_tasks(self, state: State, count: int = 1) -> None:
        self.counts[state] = self.counts.get(state, 0) + count

    def add_attempt(self, attempt: Attempt, wait: float) -> None:
        self.attempts += 1
        self.failures += attempt.outcome in SETBACKS
        self.waiting += wait
        self.running += time_taken(attempt, self.now)
        self._add_usage(attempt.usage)

    def add(self, other: "_Sum") -> None:
        for state, count in other.counts.items():
            self.add_tasks(state, count)
        self.attempts += other.attempts
        self.failures += other.failures
        self.waiting += other.waiting
        self.running += other.running
        self._add_usage(other.usage)

    def totals(self, name: str | None) -> Totals:
        return Totals(
            name=name,
            tasks=sum(self.counts.values()),
            counts={state: self.counts[state] for state in STATES if state in self.counts},
            attempts=self.attempts,
            failures=self.failures,
            waiting=self.waiting,
            running=self.running,
            usage=self.usage,
        )

    def _add_usage(self, usage: dict[str, int | float]) -> None:
        for name, amount in usage.items():
            self.usage[name] = self.usage.get(name, 0) + amount


def _add_inner_groups(
    board: BoardState, sums: dict[str | None, _Sum], groups: Inherited[str | None]
) -> None:
    """Add each group's sums to the group that holds it, innermost first."""
    depths = Inherited(board, 0, lambda _, depth: depth + 1)
    by_depth = defaultdict[int, set[str]](set)
    for name in filter(None, sums):
        by_depth[depths.above(board.rows[name].task)].add(name)
    for depth in range(max(by_depth, default=0), 0, -1):
        for name in by_depth.pop(depth, ()):
            if outer := groups.above(board.rows[name].task):
                sums[outer].add(sums[name])
                by_depth[depths.above(board.rows[outer].task)].add(outer)
