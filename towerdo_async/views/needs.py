"""What awaits someone's word or help."""

import math
from collections.abc import Iterator, Sequence, Set
from heapq import merge
from itertools import chain, islice
from typing import Literal

from ..core import limits
from ..core.board_state import BoardState
from ..core.gates import is_done
from ..core.identity import TOWER
from ..core.indexes.work import Work, awaited_identity
from ..core.log.fold import Fold
from ..core.readiness import finder
from ..core.records import Record, State, Task, TaskRow
from ..core.rules.gate_guard import had_a_hand_in
from ..core.text import cut, quote
from .arguments import checked_limit
from .reasons import reason_for
from .sorted_groups import SortedGroups

NeedKind = Literal["approval", "review", "question", "failure", "abandoned"]
# Since when a task has been in need, its slot, its key and the kind of need. Sorts oldest first.
Entry = tuple[float, int, str, NeedKind]
# Which of the sorted lists an entry is in: that of the identity it awaits, or is assigned to.
Heading = tuple[Literal["awaits", "assigned"], str]

_KINDS: dict[State, NeedKind] = {
    "needs_approval": "approval",
    "needs_review": "review",
    "needs_answer": "question",
    "failed": "failure",
}


class Need(Record, frozen=True, omit_defaults=False):
    """Something that the plan cannot settle by itself."""

    kind: NeedKind
    key: str
    text: str
    """What is to be approved, the start of the result, the question, or what went wrong."""
    subject: str
    identity: str
    """Whose word it awaits."""
    since: float
    owner: str | None = None
    branch: str | None = None
    """The git branch on which a runner keeps the work."""


def needs(board: BoardState, caller: str, limit: int | None = None) -> list[Need]:
    """Oldest first. `tower` sees all."""
    return counted_needs(board, caller, limit)[0]


def counted_needs(board: BoardState, caller: str, limit: int | None) -> tuple[list[Need], int]:
    """The oldest `limit` of the needs, and how many there are."""
    entries, total = _entries(board, caller)
    board.require_thread(min(total, checked_limit(limit) or total) > limits.QUICK_ROWS)
    return [_need(board, entry) for entry in islice(entries, limit)], total


def new_needs(board: BoardState, caller: str, known: Set[Entry]) -> tuple[list[Need], set[Entry]]:
    """The needs that are not `known`, and what is known after them."""
    entries, total = _entries(board, caller)
    board.require_thread(total > limits.QUICK_ROWS)
    current = set(entries)
    return [_need(board, entry) for entry in sorted(current - known)], current


def _entries(board: BoardState, caller: str) -> tuple[Iterator[Entry], int]:
    """Those of `caller`, oldest first, and their number."""
    if caller != TOWER and caller not in board.work.awaiting:
        return iter(()), 0
    awaiting = board.fold.index(NeedsByAge).awaiting(caller)
    runs = [(awaiting, len(awaiting)), *(_abandoned(board) if caller == TOWER else ())]
    return merge(*(islice(*run) for run in runs)), sum(count for _, count in runs)


def _abandoned(board: BoardState) -> Iterator[tuple[Sequence[Entry], int]]:
    """Tasks whose owner has gone, and that no worker will take.

    Each pair is a sorted list, and how many entries at its start are such tasks.
    """
    work, running = board.work, board.work.in_state["running"]
    for owner, keys in work.owned.items():
        if owner == TOWER or board.is_live(owner):
            continue
        # Someone who works through commands is never live, so they get a while after each write.
        cutoff = math.inf if board.was_killed(owner) else board.now - board.settings.live_window
        if board.fold.last_seen.rows.get(owner, cutoff) > cutoff:
            continue
        yield board.fold.index(NeedsByAge).unstarted(owner, cutoff)
        fewer = keys if len(keys) < len(running) else running
        board.require_thread(len(fewer) > limits.QUICK_ROWS)
        rows = (running[key] for key in fewer if key in keys and key in running)
        left = [row for row in rows if row.claim_clock < cutoff and not board.is_stale(row)]
        yield sorted(map(_as_abandoned, left)), len(left)


def _as_abandoned(row: TaskRow) -> Entry:
    return row.claim_clock, row.slot, row.task.key, "abandoned"


class NeedsByAge:
    """The tasks that await each identity, and each owner's unstarted ones, oldest first."""

    def __init__(self, fold: Fold) -> None:
        self._work, self._find = fold.index(Work), finder(fold.tasks.rows)
        self._tables = fold.tasks.rows, fold.families.rows
        self._filed: dict[str, tuple[Entry, list[Heading]]] = {}
        gated = (self._work.in_state[state] for state in _KINDS)
        for key in chain(*gated, *self._work.owned.values()):
            if key not in self._filed and (filing := self._filing(key)):
                self._filed[key] = filing
        self._lists = SortedGroups(
            (heading, entry) for entry, headings in self._filed.values() for heading in headings
        )
        self._work.listeners.append(self._refile)
        fold.tasks.listeners.append(self._follow_dependency)

    def awaiting(self, identity: str) -> Sequence[Entry]:
        return self._lists.get(("awaits", identity), ())

    def unstarted(self, owner: str, cutoff: float) -> tuple[Sequence[Entry], int]:
        """The owner's list, and how many of its entries are older than `cutoff`."""
        entries = self._lists.get(("assigned", owner))
        return (entries, entries.bisect_left((cutoff, 0, "", "abandoned"))) if entries else ((), 0)

    def _filing(self, key: str) -> tuple[Entry, list[Heading]] | None:
        if (state := self._work.state(key)) is None:
            return None
        row = self._work.in_state[state][key]
        task = row.task
        if state == "ready" and task.owner and task.stage is None:
            return _as_abandoned(row), [("assigned", task.owner)]
        if state not in _KINDS:
            return None
        identity = awaited_identity(task, state) or TOWER
        is_own_work = state == "needs_review" and had_a_hand_in(*self._tables, key, identity)
        identities = {TOWER} if is_own_work else {TOWER, identity}
        entry = self._since(task, state), row.slot, key, _KINDS[state]
        return entry, [("awaits", name) for name in identities]

    def _since(self, task: Task, state: State) -> float:
        """An approval falls due when the last of its dependencies is done, with no write to it."""
        earlier = map(self._find, task.depends_on) if state == "needs_approval" else ()
        return max([task.updated_at, *(t.updated_at for t in earlier if t and is_done(t))])

    def _refile(self, key: str) -> None:
        if filing := self._filed.pop(key, None):
            entry, headings = filing
            for heading in headings:
                self._lists.remove(heading, entry)
        if filing := self._filing(key):
            entry, headings = self._filed[key] = filing
            for heading in headings:
                self._lists.add(heading, entry)

    def _follow_dependency(self, key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        # `Work` has refiled the dependents of a task that became done, but not of one amended.
        if old and new and old.task.status == new.task.status == "completed":
            for dependent in filter(self._filed.__contains__, self._work.waiting_on(key)):
                self._refile(dependent)


def _need(board: BoardState, entry: Entry) -> Need:
    since, _, key, kind = entry
    task, state = board.rows[key].task, board.state(key)
    if kind == "approval":
        text = "\n".join(filter(None, [task.subject, task.description]))
    elif kind == "review":
        text = cut(board.result(key) or task.subject, limits.DESCRIPTION_CHARS)
    elif kind == "abandoned":
        text = f"its owner {quote(task.owner)} is not there to work on it"
    else:
        reason = reason_for(board, task, state)
        text = reason or ", ".join(task.blocked_by) or "parked with no reason given"
    identity = awaited_identity(task, state) or TOWER
    return Need(kind, key, text, task.subject, identity, since, task.owner, task.branch)
