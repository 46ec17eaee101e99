"""Each task's attempts and waits in a period, which `stats` and `report` are made of."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import Generic, TypeVar

from msgspec.structs import replace

from ..core.attempts import Attempt, attempts_of
from ..core.board_state import BoardState
from ..core.log.columns import UPDATED_AT
from ..core.readiness import Readiness, ancestors, subtasks
from ..core.records import Record, State, Task, TaskRow
from ..core.rules.claims import why_lost

T = TypeVar("T")


class Effort(Record, frozen=True):
    """A task, and its attempts in the period that was asked about."""

    task: Task
    state: State
    worker: str | None
    """Its owner, or else whoever ran it last."""
    attempts: tuple[Attempt, ...]
    waits: tuple[float, ...]
    """For each attempt, how long the task had been ready."""


def efforts_since(board: BoardState, since: float | None) -> list[Effort]:
    """The tasks that are open or have changed since then, in the order added."""
    board.require_thread()
    keys: Iterable[str] = board.rows
    if since is not None:
        is_recent = (at >= since for at in board.fold.tasks.column(UPDATED_AT))
        keys = dict.fromkeys([*compress(board.rows, is_recent), *board.work.open])
    rows = sorted(map(board.rows.__getitem__, keys), key=attrgetter("slot"))
    return list(map(_Efforts(board, since).of, rows))


def time_taken(attempt: Attempt, now: float) -> float:
    return max((now if attempt.ended is None else attempt.ended) - attempt.started, 0)


class Inherited(Generic[T]):
    """A value that each task hands down to its subtasks, worked out once for each parent."""

    def __init__(self, board: BoardState, top: T, step: Callable[[Task, T], T]) -> None:
        self._find, self._step = board.find, step
        self._known: dict[str | None, T] = {None: top}

    def above(self, task: Task) -> T:
        if task.parent not in self._known:
            line, value = [], self._known[None]
            for ancestor in ancestors(task, self._find):
                if ancestor.key in self._known:
                    value = self._known[ancestor.key]
                    break
                line.append(ancestor)
            for ancestor in reversed(line):
                value = self._known[ancestor.key] = self._step(ancestor, value)
            self._known[task.parent] = value
        return self._known[task.parent]


class _Efforts:
    def __init__(self, board: BoardState, since: float | None) -> None:
        self._board, self._since = board, since
        self._opened = Inherited(board, 0.0, lambda task, at: max([at, *_awaited(board, task)]))
        self._readiness = Readiness(board.find, board.families)

    def of(self, row: TaskRow) -> Effort:
        board, task, since = self._board, row.task, self._since
        state, attempts = board.state(task.key), attempts_of(row)
        if not attempts:
            return Effort(task, state, task.owner, (), ())
        if state == "running" and (ended := self._lost_at(row)) is not None:
            # The log says so only once the task is taken over, which may be days later.
            attempts[-1] = replace(attempts[-1], ended=ended, outcome="lost", error=why_lost(task))
            state, _ = self._readiness.state(replace(task, status="pending"), board.now)
        worker = task.owner or attempts[-1].worker
        waits = _waits(board, row, attempts, self._opened.above(task))
        if since is not None:
            early = sum(each.ended is not None and each.ended < since for each in attempts)
            attempts, waits = attempts[early:], waits[early:]
        return Effort(task, state, worker, tuple(attempts), tuple(waits))

    def _lost_at(self, row: TaskRow) -> float | None:
        """The last sign of life from a running task's holder, if that is known to be gone.

        Silence alone proves nothing, since a person who works through commands has no session.
        """
        board, owner = self._board, row.task.owner
        if owner is None or row.history.started is None:
            return None
        if row.by_worker and row.session:
            is_gone, holder = not board.is_session_live(row.session), row.session
        else:
            is_gone, holder = board.was_killed(owner) and not board.is_live(owner), owner
        if not is_gone:
            return None
        return max(row.history.started, row.claim_clock, self._last_heartbeats.get(holder, 0))

    @cached_property
    def _last_heartbeats(self) -> dict[str | None, float]:
        """By session and by identity."""
        beats = sorted(self._board.heartbeats() or (), key=attrgetter("at"))
        return {name: b.at for b in beats for name in (b.session, b.identity, *b.aliases)}


def _awaited(board: BoardState, task: Task) -> list[float]:
    """When each thing that `task` waits for came about."""
    dependencies = filter(None, map(board.find, task.depends_on + task.blocked_by))
    return [task.not_before or 0, *(other.updated_at for other in dependencies)]


def _waits(board: BoardState, row: TaskRow, attempts: list[Attempt], opened: float) -> list[float]:
    """Before each attempt, the time since the last of all that the task had waited for."""
    task, history = row.task, row.history
    children = subtasks(task.key, board.families, board.find)
    moments = sorted([opened, *_awaited(board, task), *(child.updated_at for child in children)])
    waits = []
    queue_times = *(run.queued for run in history.runs), history.queued
    for attempt, known in zip(attempts, queue_times, strict=False):
        queued = attempt.started if known is None else known
        earlier = bisect_right(moments, attempt.started)
        waits.append(max(attempt.started - max(queued, moments[earlier - 1] if earlier else 0), 0))
    return waits
