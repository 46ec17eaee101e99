"""The open tasks, each filed under its state, and those that can start in claiming order.

A change costs as much as the tasks whose state it alters, however many others are open.
"""

import math
from collections.abc import Callable, Iterator
from itertools import compress

from sortedcontainers import SortedList

from .. import limits
from ..gates import is_done
from ..log.columns import IS_OPEN, IS_UNMIRRORED
from ..log.fold import Fold
from ..log.table import Journal, Table
from ..readiness import AT_ONCE, Readiness, finder, subtasks
from ..records import STATES, STATUSES, Family, State, Task, TaskRow
from .groups import leave
from .queues import EMPTY_QUEUE, Queue, Queues, Selection


def awaited_identity(task: Task, state: State) -> str | None:
    """Whose word a task in this state waits for."""
    if state == "needs_approval":
        return task.approver
    if state == "needs_review":
        return task.reviewer
    return task.asked_of if state == "needs_answer" else None


class Work:
    def __init__(self, fold: Fold) -> None:
        self.open_table: Table[TaskRow] = Table(Journal())
        self.open = self.open_table.rows
        self.in_state: dict[State, dict[str, TaskRow]] = {state: {} for state in STATES}
        """Open tasks only, so `done` and `cancelled` are empty."""
        self.statuses = dict.fromkeys(STATUSES, 0)
        self.owned: dict[str, set[str]] = {}
        """The keys of each owner's open tasks."""
        self.awaiting: dict[str, set[str]] = {}
        """The tasks that wait for each identity's approval, review or answer."""
        self.reviewed_by: dict[str, set[str]] = {}
        self.gated: set[str] = set()
        """Open tasks that have an approver or a reviewer."""
        self.claimed_in: dict[str, set[str]] = {}
        """The tasks that worker loops are running, by session."""
        self.under_runner: dict[str, set[str]] = {}
        """The held tasks that each identity has in progress."""
        self.unmirrored: set[str] = set()
        """Groups whose line has another status than their subtasks give them."""
        self.listeners: list[Callable[[str], None]] = []
        """Each is told the key of a task that has been filed anew, or is no longer open."""
        self._require_thread = fold.require_thread
        self._rows, self._families = fold.tasks.rows, fold.families.rows
        self._find = finder(self._rows)
        self._readiness = Readiness(self._find, self._families)
        self._states: dict[str, State] = {}
        self._queues = Queues()
        self._waiting_on: dict[str, set[str]] = {}
        self._starts: dict[str, float] = {}
        """When each task that has a time turns from or to `scheduled`. `_timed` sorts them."""
        self._timed: SortedList[tuple[float, str]] = SortedList()
        self._now = AT_ONCE
        self._oldest_claim = math.inf
        """No running task has an earlier clock, so most searches for a stale one end here."""
        for key in compress(self._rows, fold.tasks.column(IS_OPEN)):
            self.open[key] = row = self._rows[key]
            self._enter(key, row)
            self._file(key, row)
        if self._families:
            self.unmirrored.update(compress(self._rows, fold.tasks.column(IS_UNMIRRORED)))
        fold.tasks.listeners.append(self._move)
        fold.families.listeners.append(self._recount)

    def advance(self, now: float) -> None:
        """Refile the tasks whose time has come, or, if the clock went back, has not."""
        before, self._now = self._now, now
        if self._timed and before != now:
            first, last = (self._timed.bisect_left((t, "~")) for t in sorted((before, now)))
            if last - first > limits.QUICK_ROWS:
                self._now = before
                self._require_thread()
                self._now = now
            for _, key in self._timed[first:last]:
                self._file(key, self.open[key])

    def next_start(self) -> float | None:
        """The next time at which a scheduled task stops being so."""
        position = self._timed.bisect_left((self._now, "~"))  # "~" sorts after every key
        return self._timed[position][0] if position < len(self._timed) else None

    def state(self, key: str) -> State | None:
        """None unless the task is open."""
        return self._states.get(key)

    def queue(self, selection: Selection, owner: str | None) -> Queue:
        """The ready tasks of `owner` that `selection` admits, in claiming order."""
        if (queues := self._queues.get(selection)) is None:
            self._require_thread(len(self.in_state["ready"]) > limits.QUICK_ROWS)
            queues = self._queues.build(selection, self.in_state["ready"].values())
        return queues.get(owner, EMPTY_QUEUE)

    def running_since(self, cutoff: float) -> list[TaskRow]:
        """The running tasks whose claim clock is earlier than `cutoff`."""
        if self._oldest_claim >= cutoff:
            return []
        running = self.in_state["running"].values()
        self._oldest_claim = min((row.claim_clock for row in running), default=math.inf)
        return [row for row in running if row.claim_clock < cutoff]

    def waiting_on(self, key: str) -> Iterator[str]:
        """The open tasks that depend on `key`, or name it as a blocker."""
        return iter(self._waiting_on.get(key, ()))

    def _move(self, key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        row = new if new is not None and new.task.status != "completed" else None
        if (before := self.open.get(key)) is not None:
            self._leave(key, before)
        if row is not None:
            self._enter(key, row)
        self.open_table.put(key, row)
        if new is not None and new.written is not None and IS_UNMIRRORED.of(new):
            self.unmirrored.add(key)
        elif self.unmirrored:
            self.unmirrored.discard(key)
        if key in self._waiting_on and _is_done(old) != _is_done(new):
            self._refile([key, *self._waiting_on[key]])
        elif key in self._readiness.openings:
            self._refile([key])
        else:
            self._file(key, row)

    def _recount(self, key: str, old: Family | None, new: Family | None) -> None:
        if bool(old and old.awaited) != bool(new and new.awaited):
            self._refile([key])

    def _refile(self, keys: list[str]) -> None:
        """File these tasks anew, and the subtasks of any that now opens at another time."""
        openings = self._readiness.openings
        while keys:
            key = keys.pop()
            self._file(key, self.open.get(key))
            if key in openings:
                was = openings.pop(key)
                if self._readiness.opening(key) != was:
                    keys += [task.key for task in subtasks(key, self._families, self._find)]

    def _enter(self, key: str, row: TaskRow) -> None:
        task = row.task
        self.statuses[task.status] += 1
        if task.owner:
            self.owned.setdefault(task.owner, set()).add(key)
            if row.by_worker and row.session:
                self.claimed_in.setdefault(row.session, set()).add(key)
            if task.held and task.status == "in_progress":
                self.under_runner.setdefault(task.owner, set()).add(key)
        if task.depends_on or task.blocked_by:
            for name in task.depends_on + task.blocked_by:
                self._waiting_on.setdefault(name, set()).add(key)
        if task.reviewer or task.approver:
            self.gated.add(key)
            if task.reviewer:
                self.reviewed_by.setdefault(task.reviewer, set()).add(key)

    def _leave(self, key: str, row: TaskRow) -> None:
        task = row.task
        self.statuses[task.status] -= 1
        if task.owner:
            leave(self.owned, task.owner, key)
            if row.by_worker and row.session:
                leave(self.claimed_in, row.session, key)
            if task.held and task.status == "in_progress":
                leave(self.under_runner, task.owner, key)
        if task.depends_on or task.blocked_by:
            for name in {*task.depends_on, *task.blocked_by}:
                leave(self._waiting_on, name, key)
        if task.reviewer or task.approver:
            self.gated.discard(key)
            if task.reviewer:
                leave(self.reviewed_by, task.reviewer, key)

    def _file(self, key: str, row: TaskRow | None) -> None:
        if state := self._states.pop(key, None):
            old = self.in_state[state].pop(key)
            if key in self._starts:
                self._timed.remove((self._starts.pop(key), key))
            if state == "ready":
                self._queues.remove(old)
            elif state != "running" and (identity := awaited_identity(old.task, state)):
                leave(self.awaiting, identity, key)
        if row is not None:
            state, start = self._readiness.state(row.task, self._now)
            self._states[key], self.in_state[state][key] = state, row
            if start != AT_ONCE:
                self._starts[key] = start
                self._timed.add((start, key))
            if state == "ready":
                self._queues.add(row)
            elif state == "running":
                if row.claim_clock < self._oldest_claim:
                    self._oldest_claim = row.claim_clock
            elif identity := awaited_identity(row.task, state):
                self.awaiting.setdefault(identity, set()).add(key)
        for listener in self.listeners:
            listener(key)


def _is_done(row: TaskRow | None) -> bool:
    return row is not None and is_done(row.task)
