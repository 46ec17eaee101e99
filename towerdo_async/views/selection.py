"""Which task rows a dashboard shows: its filters and its row budget."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple

from ..core.records import Status, Task, TaskRow, fold_order
from ..core.scene import Scene
from .completed import Completed, CompletedByOwner
from .layers import Layers, shown_status

ROW_BUDGET = 200


class Selection(NamedTuple):
    open_keys: set[str]
    completed: list[Task]
    hidden: int


def select(
    scene: Scene, layers: Layers, owner: str | None, status: Status | None, limit: int | None
) -> Selection:
    open_rows = [
        row
        for row in sorted(scene.work.open.values(), key=fold_order)
        if owner in (None, row.task.owner)
        and (not status or shown_status(scene, row.task) == status)
    ]
    completed, count = _completed(scene, owner) if status in (None, "completed") else (iter(()), 0)
    if limit is None:
        # Open rows win the budget, so that no amount of history hides unfinished work, and the
        # caller's win among those, so that no amount of other work hides its own.
        if len(open_rows) > ROW_BUDGET:
            mine = {task.key for task in layers.mine}
            open_rows.sort(key=lambda r: (r.task.key not in mine, r.task.key not in layers.reasons))
        rows = open_rows[:ROW_BUDGET]
        rows += islice(completed, ROW_BUDGET - len(rows))
    else:
        everything = merge(open_rows, completed, key=fold_order)
        rows = list(islice(everything, min(limit, len(scene.rows))))
    return Selection(
        {row.task.key for row in rows if row.task.status != "completed"},
        [row.task for row in rows if row.task.status == "completed"],
        hidden=len(open_rows) + count - len(rows),
    )


def _completed(scene: Scene, owner: str | None) -> tuple[Iterator[TaskRow], int]:
    """The rows in fold order, and their number. No index is built until one of them is needed."""
    if owner is not None:
        entries = scene.fold.index(CompletedByOwner).entries.get(owner, [])
        return (scene.rows[key] for _, _, key in entries), len(entries)

    def rows() -> Iterator[TaskRow]:
        for _, _, key in scene.fold.index(Completed).entries:
            yield scene.rows[key]

    return rows(), len(scene.rows) - len(scene.work.open)
