"""Whether tasks are done, and whether they can still get there without help."""

from collections.abc import Collection, Iterator
from itertools import chain

from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.gates import is_done, lacks_approval
from ..core.indexes.cancelled import Cancelled
from ..core.readiness import reachable, subtasks
from ..core.records import OPTIONAL, Task

# A task's key, and whether it must be done. Otherwise it is an ancestor, which must only open.
Step = tuple[str, bool]


def done_tasks(board: BoardState, keys: Collection[str]) -> list[Task] | None:
    """The tasks, if all are done. Raises if one waits for a task that failed or is cancelled."""
    tasks = [board.row(key).task for key in keys]
    unfinished = [task.key for task in tasks if not is_done(task)]
    if not unfinished:
        return tasks
    if board.work.in_state["failed"] or board.fold.index(Cancelled).keys:
        board.require_thread()
        if _obstacle(board, unfinished):  # one walk for all, before one for each
            for key in unfinished:
                if obstacle := _obstacle(board, [key]):
                    raise _refusal(board, key, obstacle)
    return None


def _obstacle(board: BoardState, keys: list[str]) -> str | None:
    """The nearest failed or cancelled task among `keys` and all that they wait for."""

    def awaited(step: Step) -> Iterator[Step]:
        key, must_be_done = step
        task = board.rows[key].task
        if task.status == "completed":
            return
        for name in chain(board.unresolved(key), board.blockers(key)):
            if name in board.rows:
                yield name, True
        if task.parent is not None and task.parent in board.rows:
            yield task.parent, False
        for subtask in subtasks(key, board.families, board.find) if must_be_done else ():
            if subtask.status != "completed" and OPTIONAL not in subtask.labels:
                yield subtask.key, True

    for key, must_be_done in reachable(((key, True) for key in keys), awaited):
        state = board.state(key)
        if must_be_done and state in ("failed", "cancelled"):
            return key
        if state == "failed" and lacks_approval(board.rows[key].task):
            return key  # its approver refused, which holds back its subtasks
    return None


def _refusal(board: BoardState, key: str, obstacle: str) -> InvalidInput:
    which = "" if obstacle == key else f' waits for "{obstacle}", which'
    fate = "is cancelled" if board.state(obstacle) == "cancelled" else "has failed and is parked"
    return InvalidInput(
        f'task "{key}"{which} {fate}',
        f'retry("{obstacle}") puts it back in the queue',
        code="cannot_finish",
        key=key,
        obstacle=obstacle,
    )
