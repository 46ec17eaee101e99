"""Which task rows a dashboard shows: its filters and its row budget."""

from collections.abc import Collection, Iterable, Iterator
from heapq import merge, nsmallest
from itertools import chain, islice
from typing import NamedTuple

from ..core.board_state import BoardState
from ..core.records import STATES, State, Task
from .fold_order import ClosedTasks, Entry, OpenTasks, entry
from .layers import DECISIONS, LAYER_ROWS, Layers, by_recency, first_of

# The states that each word of the status filter stands for.
FILTERS: dict[str, tuple[State, ...]] = {
    "pending": ("ready",),
    "in_progress": ("running",),
    "completed": ("done",),
    "blocked": ("waiting", "scheduled", *DECISIONS, "failed"),
    **{state: (state,) for state in STATES},
}


class Shown(NamedTuple):
    """Each list has the most recently changed first."""

    open: list[Task]
    closed: list[str]
    hidden: int


def select(
    board: BoardState, layers: Layers, owner: str | None, status: str | None, limit: int | None
) -> Shown:
    states = FILTERS[status] if status else STATES
    rows, room = board.work.open, min(limit or LAYER_ROWS, len(board.rows))
    matching = _open_keys(board, owner, states)
    count = sum(map(len, matching))
    if limit is None:
        # The caller's rows come first and closed ones last, so that neither others' work nor
        # history can crowd out its own.
        near = (task.key for task in chain(layers.mine, layers.needs, layers.other))
        near = (key for key in near if any(key in keys for keys in matching))
        keys = first_of(chain(near, *matching), room)
        closed = list(islice(_closed(board, owner, states), room - len(keys)))
    else:
        if status is None:
            ordered = board.fold.index(OpenTasks)
            oldest: Iterable[Entry] = ordered.groups.get(owner, ()) if owner else ordered.entries
        else:
            oldest = nsmallest(room, (entry(rows[key]) for key in chain(*matching)))
        first = list(islice(merge(oldest, _closed(board, owner, states)), room))
        keys = [key for _, _, key in first if key in rows]
        closed = [place for place in first if place[2] not in rows]
    closed.sort(key=lambda place: (-place[0], place[2]))
    hidden = count + _count_closed(board, owner, states) - len(keys) - len(closed)
    return Shown(by_recency(rows[key].task for key in keys), [key for _, _, key in closed], hidden)


def _open_keys(
    board: BoardState, owner: str | None, states: tuple[State, ...]
) -> list[Collection[str]]:
    work = board.work
    owned = work.owned.get(owner or "", set())
    if states == STATES:
        return [owned if owner else work.open]
    return [work.in_state[s].keys() & owned if owner else work.in_state[s] for s in states]


def _closed_groups(
    board: BoardState, owner: str | None, states: tuple[State, ...]
) -> list[Collection[Entry]]:
    kinds = [state == "cancelled" for state in states if state in ("done", "cancelled")]
    if not kinds:
        return []
    index = board.fold.index(ClosedTasks)
    if owner:
        return [index.groups.get((owner, kind), ()) for kind in kinds]
    if len(kinds) == 2:
        return [index.entries]
    return [entries for group, entries in index.groups.items() if group[1] in kinds]


def _closed(board: BoardState, owner: str | None, states: tuple[State, ...]) -> Iterator[Entry]:
    """In fold order. No index is built until one of them is needed."""
    yield from merge(*_closed_groups(board, owner, states))


def _count_closed(board: BoardState, owner: str | None, states: tuple[State, ...]) -> int:
    if owner:
        return sum(map(len, _closed_groups(board, owner, states)))
    counts = board.state_counts()
    return sum(counts[state] for state in states if state in ("done", "cancelled"))
