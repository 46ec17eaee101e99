"""A runner's writes to a task that it holds. Each gives None if the runner is to go no further.

The holder has been checked already. None of these is offered to agents or people: a held task is
closed here alone, once its work is checked and merged.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from .. import limits
from ..attempts import Ending
from ..board_state import BoardState, Decision
from ..gates import finished, is_done, lacks_approval, lacks_review
from ..identity import TOWER
from ..records import OPTIONAL, Task
from . import outcomes
from .claims import give_back
from .lines import Details
from .writing import put


def go_on(board: BoardState, caller: str, key: str) -> Decision[Task | None]:
    """Give the task back, at no cost in attempts, if it has come to wait for something."""
    task, family = board.rows[key].task, board.families.get(key)
    if board.is_blocked(key) or (family and family.awaited):
        return _run_again(board, caller, task)
    return [], task


def subtasks_done(board: BoardState, _caller: str, key: str) -> set[str]:
    return {t.key for t in board.children(key) if is_done(t) and OPTIONAL not in t.labels}


def after_command(
    board: BoardState, caller: str, key: str, seen: set[str]
) -> Decision[Task | None]:
    """As `go_on`. A subtask that was done while the command ran has a result that it never saw."""
    task = board.rows[key].task
    if task.stage != "finished" and not subtasks_done(board, caller, key) <= seen:
        return _run_again(board, caller, task)
    return go_on(board, caller, key)


def finish(board: BoardState, caller: str, key: str, result: str | None) -> Decision[Task | None]:
    """Complete the task for a command that ended well. A result that it gave itself stands."""
    task = board.rows[key].task
    if task.stage == "finished" and (result is None or board.result_note(key)):
        return [], task
    return outcomes.complete(board, caller, key, (), result)


def record_work(
    board: BoardState, caller: str, key: str, branch: str, commit: str | None
) -> Decision[Task | None]:
    """Say where the work is. A review was of one commit, so another voids it."""
    task = board.rows[key].task
    reviewed = task.reviewed if commit == task.commit else None
    return put(board, caller, replace(task, branch=branch, commit=commit, reviewed=reviewed))


def require_review(board: BoardState, caller: str, key: str) -> Decision[Task | None]:
    task = board.rows[key].task
    return put(board, caller, replace(task, reviewer=task.reviewer or TOWER))


def pass_gates(board: BoardState, caller: str, key: str) -> Decision[Task | None]:
    """Hand finished work in, if it awaits someone's word. It stays held meanwhile."""
    lines, task = go_on(board, caller, key)
    if task is None or not (lacks_approval(task) or lacks_review(task)):
        return lines, task
    stopped = replace(finished(replace(task, held=False)), held=True)
    return put(board, caller, stopped)[0], None


def close(board: BoardState, caller: str, key: str) -> Decision[Task | None]:
    """Close work that has no branch."""
    return _close(board, caller, board.rows[key].task)


def close_merged(
    board: BoardState, caller: str, key: str, into: str, merge: str | None, files: Sequence[str]
) -> Decision[Task | None]:
    """Close the task with what git says of it, in place of what its agent said."""
    fitting = [path for path in files if len(path) <= limits.PATH_CHARS and path.isprintable()]
    receipt = tuple(fitting[: limits.CHANGED_FILES])
    task = replace(board.rows[key].task, branch=into, commit=merge, delivered=receipt)
    return _close(board, caller, task)


def excuse(board: BoardState, caller: str, key: str) -> Decision[None]:
    """Start a task's count of attempts over, since it was the set-up that failed them.

    This one is for a task that the runner no longer holds.
    """
    task = board.find(key)
    if task is None or task.stage or task.status not in ("pending", "blocked"):
        return [], None
    again = replace(task, status="pending")
    return put(board, caller, again, Details(resets_failures=True))[0], None


def _run_again(board: BoardState, caller: str, task: Task) -> Decision[None]:
    return give_back(board, caller, task, Details(ending=Ending("waiting")))[0], None


def _close(board: BoardState, caller: str, task: Task) -> Decision[Task | None]:
    closed = finished(replace(task, held=False))
    return put(board, caller, replace(closed, held=not is_done(closed)))
