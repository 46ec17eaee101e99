"""Why a task is where it is: the note that stopped it, or a link that it can never get past."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..core import notes
from ..core.board_state import BoardState
from ..core.readiness import ancestors
from ..core.records import OPTIONAL, State, Task
from ..core.text import quote

Cause = Literal["missing", "cancelled", "itself", "ancestor", "subtask", "mutual"]

_NOTES: dict[State, tuple[str, ...]] = {
    "failed": (notes.FAILURE, notes.REJECTION),
    "needs_answer": (notes.QUESTION,),
    "cancelled": (notes.CANCELLATION,),
}
_CAUSES: dict[Cause, str] = {
    "missing": "is not on the board",
    "cancelled": "is cancelled",
    "itself": "is the task itself",
    "ancestor": "is its own ancestor",
    "subtask": "is its own subtask",
    "mutual": "waits for it in turn",
}


class DeadEnd(NamedTuple):
    """A dependency or a blocker that no amount of work on other tasks will clear."""

    link: Literal["dependency", "blocker"]
    key: str
    cause: Cause

    def describe(self, task: Task) -> str:
        verb = "start" if task.status == "pending" else "finish"
        return f"can never {verb}, since its {self.link} {quote(self.key)} {_CAUSES[self.cause]}"


def reason_for(board: BoardState, task: Task, state: State) -> str | None:
    """Its question, why it failed or was cancelled, or why it can never go on."""
    if state not in _NOTES:
        return why_stranded(board, task, state)
    note = board.last_note(task.key, *_NOTES[state])
    return note.body if note else None


def why_stranded(board: BoardState, task: Task, state: State) -> str | None:
    if (task.depends_on or task.blocked_by) and state in ("waiting", "running"):
        for dead_end in dead_ends(board, task):
            return dead_end.describe(task)
    return None


def dead_ends(board: BoardState, task: Task) -> Iterator[DeadEnd]:
    """Those that the task and its relatives show. A longer cycle takes a walk, as in `check`."""
    for key in task.depends_on:
        if (dependency := board.find(key)) is None:
            yield DeadEnd("dependency", key, "missing")
        elif dependency.stage == "cancelled":
            yield DeadEnd("dependency", key, "cancelled")
    for key in task.blocked_by:
        if (blocker := board.find(key)) and (cause := _why_never_done(board, blocker, task)):
            yield DeadEnd("blocker", key, cause)


def _why_never_done(board: BoardState, blocker: Task, task: Task) -> Cause | None:
    # A blocker is free text, so no rule refuses one that closes a cycle.
    if blocker.status == "completed":
        return "cancelled" if blocker.stage else None
    if blocker.key == task.key:
        return "itself"
    if blocker.key in board.families and _holds_up(board, task, blocker):
        return "ancestor"
    if blocker.status != "pending":
        return None
    if task.key in board.families and task in ancestors(blocker, board.find):
        return "subtask"
    return "mutual" if task.key in blocker.depends_on + blocker.blocked_by else None


def _holds_up(board: BoardState, task: Task, ancestor: Task) -> bool:
    """Whether `task` is under `ancestor`, with no optional or closed task on the way up."""
    for member in (task, *ancestors(task, board.find)):
        if member.key == ancestor.key:
            return True
        if member.status == "completed" or OPTIONAL in member.labels:
            break
    return False
