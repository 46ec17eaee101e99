"""Finishing a task, failing it, trying it again, and notes on it."""

from collections.abc import Collection

from msgspec.structs import replace

from .. import limits, notes
from ..attempts import Ending
from ..board_state import BoardState, Decision
from ..errors import InvalidInput
from ..fields import FIELDS
from ..gates import finished, is_done, reopened, stopped_at
from ..identity import TOWER
from ..readiness import ancestors
from ..records import Message, Task
from ..text import cut
from ..values import Value
from .cancelling import revive
from .lines import Details, note_line, note_text
from .ownership import require_own
from .refusals import (
    group_refusal,
    not_ready,
    parked_refusal,
    require_no_blocker,
    require_no_runner,
    require_not_awaiting,
    require_open,
)
from .writing import put


def complete(
    board: BoardState,
    caller: str,
    key: str,
    changed_files: Collection[str],
    result: object,
    ending: Ending | None = None,
) -> Decision[Task]:
    """Hand in a task's work. It is done unless a review or a runner's hold comes first."""
    row = board.row(key)
    task = row.task
    require_own(board, caller, row)
    try:
        files = FIELDS["changed_files"].clean(changed_files) if changed_files != () else ()
        details = Details(result=Value.of(result), ending=ending)
    except InvalidInput as error:
        raise error.on_task(task.key) from None
    if is_done(task):
        _check_amendment(board, task, files, details.result)
    elif task.stage not in ("review", "finished"):
        _check_finishable(board, task)
        if not (task.held or (row.by_worker and task.owner == caller)):
            require_no_runner(board, caller)
        if task.owner is None and caller != TOWER:
            task = replace(task, owner=caller)
    if files:
        task = replace(task, changed_files=files)
    if task.stage == "review":
        task = stopped_at(task, "blocked", "review")
    elif task.held and task.status == "in_progress":
        task = stopped_at(task, "in_progress", "finished")
    else:
        task = finished(task)
    return put(board, caller, task, details)


def fail(
    board: BoardState, caller: str, key: str, reason: str, ending: Ending | None = None
) -> Decision[Task]:
    row = board.row(key)
    task = row.task
    require_open(task, "fail")
    require_not_awaiting(task, "fail it")
    reason = note_text(task.key, "reason", reason)
    require_own(board, caller, row)
    if task.group:
        raise group_refusal(task)
    details = Details(notes=[(notes.FAILURE, reason)])
    if task.status == "in_progress":
        error = cut(reason, limits.ERROR_CHARS)
        details = replace(details, ending=(ending or Ending())._replace(error=error))
    return put(board, caller, reopened(task, "blocked"), details)


def retry(board: BoardState, caller: str, key: str) -> Decision[Task]:
    row = board.row(key)
    task = row.task
    if task.stage == "cancelled":
        return revive(board, caller, row)
    require_not_awaiting(task, "retry it")
    if task.status in ("in_progress", "completed"):
        raise InvalidInput(
            f'task "{task.key}" is {task.status}, and only a blocked task can be retried',
            'set its status to "pending" to start it over',
            code="not_parked",
            key=task.key,
        )
    if task.status == "blocked" or task.blocked_by:
        task = replace(task, status="pending", owner=None, blocked_by=())
    elif not row.history.failures:
        return [], task
    require_own(board, caller, row)
    return put(board, caller, task, Details(resets_failures=True))


def note(board: BoardState, caller: str, key: str, text: str) -> Decision[Message]:
    key = board.row(key).task.key
    line = note_line(board, caller, key, notes.NOTE, note_text(key, "text", text))
    return [line], line.message


def _check_finishable(board: BoardState, task: Task) -> None:
    if task.status == "pending":
        if board.state(task.key) != "ready":
            raise not_ready(board, task, "completed")
    elif task.status != "in_progress":
        require_open(task, "complete")
        require_not_awaiting(task, "complete it")
        if task.group:
            raise group_refusal(task)
        if task.owner is None:
            raise parked_refusal(task)
        for ancestor in ancestors(task, board.find):
            require_no_blocker(board, task, ancestor)
    require_no_blocker(board, task, task)


def _check_amendment(
    board: BoardState, task: Task, files: Collection[str], result: Value | None
) -> None:
    """The result and the receipt of done work may be corrected, unless a reviewer passed them."""
    is_same_result = result is None or result.text == board.result(task.key)
    is_same = is_same_result and files in ((), task.changed_files)
    if not is_same and any(t.reviewed for t in (task, *ancestors(task, board.find))):
        raise InvalidInput(
            "its result has passed review, and so cannot be changed",
            '"tower" can reject it, which sends it back',
            code="reviewed",
        ).on_task(task.key)
