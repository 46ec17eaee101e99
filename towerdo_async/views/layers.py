"""Open work as one caller sees it: its own, what it is coupled to, and the rest.

Each layer holds at most `LAYER_ROWS` tasks, so that its cost does not grow with the board.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal, NamedTuple, TypeVar

from ..core.board_state import BoardState
from ..core.identity import TOWER
from ..core.indexes.mail import Inbox
from ..core.indexes.queues import Selection
from ..core.records import State, Task
from .fold_order import OpenTasks
from .scoped import Scoped

T = TypeVar("T")
Reason = Literal["decide", "await", "unread", "blocking", "scope"]

LAYER_ROWS = 200
DECISIONS: tuple[State, ...] = ("needs_answer", "needs_approval", "needs_review")


class Layers(NamedTuple):
    """Each layer has the most recently changed task first."""

    mine: list[Task]
    needs: list[Task]
    other: list[Task]
    reasons: dict[str, Reason]
    """Why each task in `needs` is there."""


def by_recency(tasks: Iterable[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: (-task.updated_at, task.key))


def held_by(board: BoardState, caller: str) -> list[str]:
    """The keys of the tasks that `caller` has in progress."""
    return sorted(board.work.in_state["running"].keys() & board.work.owned.get(caller, set()))


def first_of(items: Iterable[T], count: int) -> list[T]:
    """The first `count` different ones."""
    found: dict[T, None] = {}
    for item in items if count else ():
        found[item] = None
        if len(found) >= count:
            break
    return list(found)


def classify(board: BoardState, caller: str, inbox: Inbox) -> Layers:
    rows = board.work.open

    def layer(keys: Iterable[str]) -> list[Task]:
        return by_recency(rows[key].task for key in first_of(keys, LAYER_ROWS))

    own = board.fold.index(OpenTasks).groups.get(caller, ())
    ready = board.work.queue(Selection(), caller) if own else ()
    mine = layer(chain(held_by(board, caller), (key for _, _, key in chain(ready, own))))
    reasons: dict[str, Reason] = {}
    for reason, keys in _couplings(board, caller, mine, inbox):
        # The caller's own tasks may be among them, and could be any number.
        theirs = (
            key
            for key in islice(keys, 4 * LAYER_ROWS)
            if key in rows and key not in reasons and rows[key].task.owner != caller
        )
        reasons |= dict.fromkeys(first_of(theirs, LAYER_ROWS - len(reasons)), reason)
    other = layer(key for key in _others(board, caller) if key not in reasons)
    return Layers(mine, layer(reasons), other, reasons)


def sizes(board: BoardState, caller: str, layers: Layers) -> tuple[int, int, int]:
    """How many open tasks are in each layer. Coupled ones past `LAYER_ROWS` count as other."""
    mine, needs = len(board.work.owned.get(caller, ())), len(layers.needs)
    return mine, needs, len(board.work.open) - mine - needs


def _couplings(
    board: BoardState, caller: str, mine: list[Task], inbox: Inbox
) -> Iterator[tuple[Reason, Iterable[str]]]:
    """The tasks that each reason applies to, the strongest reason first."""
    work = board.work
    if caller == TOWER:
        yield "decide", chain(*(work.in_state[state] for state in DECISIONS))
    else:
        yield "decide", work.awaiting.get(caller, ())
    yield "await", (key for task in mine for key in (*task.depends_on, *task.blocked_by))
    yield "unread", inbox.unread_task_keys()
    waiting = ((task.key, key) for task in mine for key in work.waiting_on(task.key))
    yield "blocking", (key for ours, key in waiting if ours in work.open[key].task.depends_on)
    if scopes := {task.scope: None for task in mine if task.scope}:
        scoped = Scoped.of(board)
        patterns = (pattern for scope in scopes for pattern in scoped.patterns[scope])
        yield "scope", (key for scope in scoped.meeting(patterns) for key in scoped.keys[scope])


def _others(board: BoardState, caller: str) -> Iterator[str]:
    """What is under way or stuck, then what could be claimed, then the rest. Keys may repeat."""
    work = board.work
    urgent: tuple[State, ...] = ("running", *DECISIONS, "failed")
    for state in urgent:
        rows = islice(work.in_state[state].values(), LAYER_ROWS // 8)
        yield from (row.task.key for row in rows if row.task.owner != caller)
    yield from (key for _, _, key in work.queue(Selection(), None))
    for owner, entries in board.fold.index(OpenTasks).groups.items():
        if owner != caller:
            yield from (key for _, _, key in entries)
