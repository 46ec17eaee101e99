"""Where someone's word is needed: approvals, reviews and questions."""

from msgspec.structs import replace

from .. import limits, notes
from ..attempts import Ending
from ..board_state import BoardState, Decision
from ..errors import InvalidInput, NotOwner
from ..gates import finished, is_done, lacks_approval, reopened, terms_of
from ..identity import TOWER, label, require_tower
from ..records import Task
from ..text import cut, quote
from .claims import give_back
from .gate_guard import had_a_hand_in
from .lines import Details, note_text
from .ownership import require_own
from .refusals import group_refusal, require_not_awaiting, require_open
from .writing import put


def approve(board: BoardState, caller: str, key: str) -> Decision[Task]:
    row = board.row(key)
    task = row.task
    require_open(task, "approve")
    if lacks_approval(task):
        _require_keeper(caller, task, task.approver, "approve")
        task = replace(task, approved=terms_of(task))
        if task.status == "blocked" and task.stage is None and not row.history.claims:
            task = reopened(task)  # it was rejected, and they have changed their mind
        is_finished = task.stage == "finished" and not task.held
        return put(board, caller, finished(task) if is_finished else task)
    if task.stage != "review":
        raise _nothing_to_decide(board, task, "approve")
    _require_keeper(caller, task, task.reviewer, "review")
    if had_a_hand_in(board.rows, board.families, task.key, caller):
        raise NotOwner(
            f'task "{task.key}" is your own work, and nobody reviews their own',
            "have someone else review it",
            code="own_work",
            key=task.key,
            owner=task.reviewer if caller == TOWER else TOWER,
        )
    return put(board, caller, finished(replace(task, reviewed=terms_of(task))))


def reject(board: BoardState, caller: str, key: str, reason: str) -> Decision[Task]:
    task = board.row(key).task
    reason = note_text(task.key, "reason", reason)
    details = Details(notes=[(notes.REJECTION, reason)])
    if task.status != "completed" and lacks_approval(task):
        _require_keeper(caller, task, task.approver, "reject")
        return put(board, caller, reopened(task, "blocked"), details)
    if task.stage == "review":
        _require_keeper(caller, task, task.reviewer, "review")
    elif is_done(task) or (task.stage == "finished" and task.status == "pending"):
        require_tower(caller, "send back finished work")
    else:
        raise _nothing_to_decide(board, task, "reject")
    if task.group:  # it has no work of its own to do again
        return put(board, caller, reopened(task, "blocked"), details)
    details = replace(details, ending=Ending("rejected", cut(reason, limits.ERROR_CHARS)))
    return give_back(board, caller, reopened(task), details)


def ask(
    board: BoardState, caller: str, key: str, question: str, to: str, ending: Ending | None = None
) -> Decision[Task]:
    row = board.row(key)
    task, to = row.task, label(to, "to")
    require_open(task, "ask about")
    require_not_awaiting(task, "ask about it")
    details = Details(notes=[(notes.QUESTION, note_text(task.key, "question", question))])
    require_own(board, caller, row)
    if task.group:
        raise group_refusal(task)
    task = replace(reopened(task, "blocked"), stage="answer", asked_of=to)
    if row.task.status == "in_progress":
        details = replace(details, ending=ending)
        task = replace(task, owner=task.owner if row.history.was_assigned else None)
    return put(board, caller, task, details)


def answer(board: BoardState, caller: str, key: str, text: str) -> Decision[Task]:
    task = board.row(key).task
    if task.stage != "answer":
        raise _nothing_to_decide(board, task, "answer")
    _require_keeper(caller, task, task.asked_of, "answer")
    details = Details(notes=[(notes.ANSWER, note_text(task.key, "text", text))])
    return put(board, caller, reopened(task), details)


def _require_keeper(caller: str, task: Task, keeper: str | None, verb: str) -> None:
    if caller not in (keeper, TOWER):
        who = '"tower"' if keeper in (TOWER, None) else f'{quote(keeper)} or "tower"'
        cause = f'only {who} may {verb} task "{task.key}"'
        raise NotOwner(cause, "leave it to them", code="gate", key=task.key, owner=keeper)


def _nothing_to_decide(board: BoardState, task: Task, verb: str) -> InvalidInput:
    return InvalidInput(
        f'task "{task.key}" is {board.state(task.key)}, so there is nothing to {verb}',
        "needs() lists what awaits you",
        code="nothing_to_decide",
        key=task.key,
    )
