"""One task in full."""

from itertools import chain, islice
from typing import Any

from ..core import limits
from ..core.attempts import Attempt
from ..core.board_state import BoardState
from ..core.gates import lacks_approval
from ..core.readiness import ancestors, subtasks
from ..core.records import Task
from .dependents import OpenDependents
from .messages import MessageJson
from .tasks import ListedTask, TaskLister
from .widen import widen

SUBTASKS_SHOWN = 20
# How many results are given besides those of the direct dependencies. A group may be huge.
INDIRECT_RESULTS = 20


class TaskDetail(ListedTask, frozen=True, kw_only=True):
    """A task with everything that someone working on it needs."""

    needed_by: list[str]
    """The open tasks that depend on it."""
    held_by: str | None
    """The nearest ancestor whose dependency, blocker, approval or time holds it up."""
    subtasks: list[ListedTask]
    """The first 20, in the order added."""
    input: Any
    result: str | None
    """What it was finished with. Null once it is reopened or rejected."""
    dependency_results: dict[str, str]
    """By key: the results of its dependencies, and of up to 20 more tasks that it builds on."""
    handover: list[MessageJson]
    """What its holder must read first: questions, answers, the last rejection and last failure."""
    attempts: list[Attempt]
    """Oldest first."""
    notes: list[MessageJson]
    """Oldest first. A result that no longer stands has the subject `void result`."""
    more_notes: bool
    """A limit left out earlier notes."""


def task_detail(board: BoardState, key: str, most_notes: int | None = None) -> TaskDetail:
    lister, task = TaskLister(board), board.row(key).task
    key = task.key
    indirect = (name for name in board.sources(key) if name not in task.depends_on)
    sources = chain(task.depends_on, islice(indirect, INDIRECT_RESULTS))
    results = {name: board.result(name) for name in sources}
    family = islice(subtasks(key, board.families, board.find), SUBTASKS_SHOWN)
    count = limits.SAFE_INTEGER if most_notes is None else most_notes
    latest, more_notes = board.notes_to_show(key, count)
    return widen(
        lister.listed(task),
        TaskDetail,
        needed_by=board.fold.index(OpenDependents).of(key),
        held_by=_holding_ancestor(board, task),
        subtasks=list(map(lister.listed, family)),
        input=board.input(key),
        result=board.result(key),
        dependency_results={name: text for name, text in results.items() if text is not None},
        handover=[widen(note, MessageJson) for note in board.handover(key)],
        attempts=board.attempts(key),
        notes=[widen(note, MessageJson) for note in reversed(latest)],
        more_notes=more_notes,
    )


def _holding_ancestor(board: BoardState, task: Task) -> str | None:
    for parent in ancestors(task, board.find) if task.status == "pending" else ():
        is_early = parent.not_before is not None and parent.not_before > board.now
        waits = board.unresolved(parent.key) or board.blockers(parent.key)
        if parent.status != "completed" and (is_early or waits or lacks_approval(parent)):
            return parent.key
    return None
