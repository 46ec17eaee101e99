"""Which task rows a dashboard shows: its filters and its row budget."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple

from ..core.indexes.owners import Owners
from ..core.records import Status, Task, TaskRow, fold_order
from ..core.scene import Scene
from .completed import Completed
from .layers import shown_status

ROW_BUDGET = 200


class Selection(NamedTuple):
    open_keys: set[str]
    completed: list[Task]
    hidden: int


def select(scene: Scene, owner: str | None, status: Status | None, limit: int | None) -> Selection:
    open_rows = [
        row
        for row in sorted(scene.work.open.values(), key=fold_order)
        if owner in (None, row.task.owner)
        and (not status or shown_status(scene, row.task) == status)
    ]
    completed, count = _completed(scene, owner) if status in (None, "completed") else (iter(()), 0)
    if limit is None:
        # Open rows win the budget, so that no amount of history hides unfinished work.
        rows = open_rows[:ROW_BUDGET]
        rows += islice(completed, ROW_BUDGET - len(rows))
    else:
        rows = list(
            islice(merge(open_rows, completed, key=fold_order), min(limit, len(scene.rows)))
        )
    return Selection(
        {row.task.key for row in rows if row.task.status != "completed"},
        [row.task for row in rows if row.task.status == "completed"],
        hidden=len(open_rows) + count - len(rows),
    )


def _completed(scene: Scene, owner: str | None) -> tuple[Iterator[TaskRow], int]:
    entries = scene.fold.index(Completed).entries
    rows = (scene.rows[key] for _, _, key in entries)
    if owner is None:
        return rows, len(entries)
    owned = len(scene.fold.index(Owners).slots.get(owner, ()))
    count = owned - len(scene.work.owned.get(owner, ()))
    return islice((row for row in rows if row.task.owner == owner), count), count
