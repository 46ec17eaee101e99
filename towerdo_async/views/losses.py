"""The claims that were taken from someone since they last looked."""

from collections.abc import Collection

from ..core.board_state import BoardState
from ..core.events import TaskEvent
from ..core.records import Run


def lost_claims(
    board: BoardState, caller: str, revision: int | None, held: Collection[str]
) -> dict[str, str | None]:
    """Each task that another took from `caller`, and who did, if the recent events say.

    `caller` had `held` in progress when it last looked, at `revision`. None is a first look.
    """
    holding, seen = set(held), set[str]()
    lost: dict[str, str | None] = {}
    for event in _events_since(board, revision):
        key, task = event.key, event.task
        if revision is None and key not in seen and _ended_a_run(board, caller, event):
            holding.add(key)
        seen.add(key)
        if task and event.op != "remove" and task.status == "in_progress" and task.owner == caller:
            holding.add(key)
            lost.pop(key, None)
        elif event.by == caller:
            holding.discard(key)
            lost.pop(key, None)
        elif key in holding:
            holding.remove(key)
            lost[key] = event.by
    for key in holding - seen:  # no recent event tells of these
        task, run = board.find(key), _last_run(board, caller, key)
        is_held = task is not None and task.status == "in_progress" and task.owner == caller
        if not is_held and (run is None or run.outcome in ("lost", "released", "cancelled")):
            lost[key] = None
    return lost


def _events_since(board: BoardState, revision: int | None) -> list[TaskEvent]:
    count = board.fold.revision - (revision or 0)
    found: list[TaskEvent] = []
    for event in reversed(board.fold.recent):
        if len(found) >= count:
            break
        if isinstance(event, TaskEvent):
            found.append(event)
    return found[::-1]


def _ended_a_run(board: BoardState, caller: str, event: TaskEvent) -> bool:
    """Whether `event` ended a run that had begun earlier. A compaction's lines end nothing."""
    run = _last_run(board, caller, event.key) if event.history is None else None
    return run is not None and run.started < run.ended == event.at


def _last_run(board: BoardState, caller: str, key: str) -> Run | None:
    runs = row.history.runs if (row := board.rows.get(key)) else ()
    return next((run for run in reversed(runs) if run.worker == caller), None)
