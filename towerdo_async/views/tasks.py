"""Lists of tasks, each task with what follows from the rest of the board."""

from collections.abc import Collection, Iterator
from itertools import islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ..core.board_state import BoardState
from ..core.indexes.cancelled import Cancelled
from ..core.indexes.work import awaited_identity
from ..core.readiness import Readiness, blockers, subtasks, unresolved
from ..core.records import STATES, STATUSES, Record, State, Status, Task, TaskRow, fold_order
from ..core.text import cut, one_of, trim
from .arguments import one_or_many
from .fold_order import ClosedTasks
from .people import OwnerState, People
from .reasons import reason_for
from .search import Search
from .task_order import ALL, Subset, in_order

Choice = TypeVar("Choice", bound=str)

REASON_CHARS = 200

STATES_SHOWN_AS: dict[Status, tuple[State, ...]] = {
    "in_progress": ("running",),
    "pending": ("ready",),
    "blocked": ("failed", "needs_approval", "needs_review", "needs_answer", "scheduled", "waiting"),
    "completed": ("done", "cancelled"),
}
OPEN_STATES = tuple(state for state in STATES if state not in STATES_SHOWN_AS["completed"])
_SHOWN_AS = {state: status for status, states in STATES_SHOWN_AS.items() for state in states}


class SubtaskCounts(Record, frozen=True):
    """How far a task's own subtasks have got."""

    total: int
    done: int
    cancelled: int


class ListedTask(Record, frozen=True, omit_defaults=False):
    """A task, and what follows from the rest of the board."""

    key: str
    subject: str
    status: Status
    """As it is stored, where a cancelled task is `completed`. Prefer `state`."""
    description: str | None
    owner: str | None
    depends_on: tuple[str, ...]
    scope: tuple[str, ...]
    changed_files: tuple[str, ...]
    blocked_by: tuple[str, ...]
    updated_at: float
    priority: int
    labels: tuple[str, ...]
    parent: str | None
    group: bool
    not_before: float | None
    approver: str | None
    reviewer: str | None
    branch: str | None
    """The git branch on which a runner keeps its work."""
    commit: str | None
    """The commit of that work."""
    state: State
    shown_status: Status
    """`blocked` if it is open and neither running nor ready; else `status`."""
    waiting_for: list[str]
    """Its dependencies that are unfinished, cancelled or missing."""
    blockers: list[str]
    """The entries of `blockedBy` that still hold it up."""
    awaits: str | None
    """Whose approval, review or answer it waits for."""
    awaits_merge: bool
    """Its work is finished, and a runner has yet to merge it."""
    reason: str | None
    """The start of its question, or of why it failed, was cancelled or can never start."""
    progress: SubtaskCounts | None
    """Null unless it is a group or has subtasks."""
    lost_claims: int
    """How many of its holders stopped without finishing."""
    owner_state: OwnerState | None
    """As in `who`. Null if the task is closed or has no owner."""
    stale: bool
    """Its owner has gone, so anyone may claim it."""


_stored_fields = attrgetter(*(n for n in ListedTask.__struct_fields__ if hasattr(Task, n)))


class TaskFilter(NamedTuple):
    """A task must pass every part. An empty part lets all pass."""

    states: Collection[State] = OPEN_STATES
    statuses: Collection[Status] = ()
    owners: Collection[str | None] = ()
    labels: Collection[str] = ()
    parent: str | None = None
    stale: bool = False
    search: Search = Search()

    @classmethod
    def of(
        cls,
        search: str | Collection[str],
        state: str | Collection[str],
        status: str | Collection[str],
        owner: str | Collection[str | None] | None,
        labels: str | Collection[str],
        parent: str | None,
        stale: bool,
        closed: bool,
    ) -> "TaskFilter":
        """From the arguments of `Board.tasks`."""
        states, statuses = _choices("state", state, STATES), _choices("status", status, STATUSES)
        if not states:
            states = set(STATES if closed or statuses else OPEN_STATES)
        owners = {owner} if isinstance(owner, str) else set(owner or ())
        tags = {trim(label) for label in one_or_many("labels", labels or ())} - {""}
        return cls(states, statuses, owners, tags, parent, stale, Search.of(search))

    def subset(self) -> Subset:
        """A subset that holds every task that passes, and is likely to be small."""
        if self.parent is not None:
            return "parent", self.parent
        if self.labels:
            return "label", min(self.labels)
        return ("owner", next(iter(self.owners))) if len(self.owners) == 1 else ALL


def _choices(name: str, given: str | Collection[str], known: tuple[Choice, ...]) -> set[Choice]:
    values = one_or_many(name, given or ())
    for value in values:
        one_of(name, value, known)
    return {choice for choice in known if choice in values}


def select_tasks(board: BoardState, wanted: TaskFilter, limit: int | None) -> list[ListedTask]:
    if wanted.parent is not None:
        wanted = wanted._replace(parent=board.row(wanted.parent).task.key)
    return TaskLister(board).select(wanted, limit)


class TaskLister:
    """Valid for as long as its `board`."""

    def __init__(self, board: BoardState) -> None:
        self._board, self._people = board, People(board)

    def select(self, wanted: TaskFilter, limit: int | None = None) -> list[ListedTask]:
        """Running, ready and other open tasks in claiming order, then closed ones newest first."""
        found = (row.task for row in self._candidates(wanted) if self._passes(row, wanted))
        return list(map(self.listed, islice(found, limit)))

    def listed(self, task: Task) -> ListedTask:
        """`task` may be a version that the board has since replaced or removed."""
        board, key, is_open = self._board, task.key, task.status != "completed"
        row = board.rows.get(key)
        if row is not None and row.task == task:
            state, stale = board.state(key), board.is_stale(row)
        else:
            state, stale = Readiness(board.find, board.families).state(task, board.now)[0], False
        reason, progress = reason_for(board, task, state), board.progress(key)
        return ListedTask(  # type: ignore[misc]
            *_stored_fields(task),
            state=state,
            shown_status=self._shown_status(task, state),
            waiting_for=unresolved(task, board.find) if is_open else [],
            blockers=blockers(task, board.find) if is_open else [],
            awaits=awaited_identity(task, state),
            awaits_merge=task.held and task.stage == "finished",
            reason=reason and cut(reason, REASON_CHARS),
            progress=SubtaskCounts(*progress) if task.group or progress.total else None,
            lost_claims=sum(run.outcome == "lost" for run in row.history.runs) if row else 0,
            owner_state=self._people.state(task.owner) if task.owner and is_open else None,
            stale=stale,
        )

    def status_counts(self) -> dict[Status, int]:
        """How many tasks have each `shown_status`."""
        states = self._board.state_counts()
        counts = {
            status: sum(map(states.__getitem__, of)) for status, of in STATES_SHOWN_AS.items()
        }
        held_up = sum(map(self._board.is_blocked, self._board.work.in_state["running"]))
        counts["in_progress"] -= held_up
        counts["blocked"] += held_up
        return counts

    def _shown_status(self, task: Task, state: State) -> Status:
        find = self._board.find
        is_held_up = state == "running" and (unresolved(task, find) or blockers(task, find))
        return "blocked" if is_held_up else _SHOWN_AS[state]

    def _passes(self, row: TaskRow, wanted: TaskFilter) -> bool:
        task, state = row.task, self._board.state(row.task.key)
        return (
            state in wanted.states
            and (not wanted.statuses or self._shown_status(task, state) in wanted.statuses)
            and (not wanted.owners or task.owner in wanted.owners)
            and all(label in task.labels for label in wanted.labels)
            and (not wanted.stale or self._board.is_stale(row))
            and wanted.search.finds_task(task)
        )

    def _candidates(self, wanted: TaskFilter) -> Iterator[TaskRow]:
        for status, shown in STATES_SHOWN_AS.items():
            states = [state for state in shown if state in wanted.states]
            # A running task is shown as blocked while something holds it up.
            may_pass = not wanted.statuses or status in (*wanted.statuses, "in_progress")
            if not states or not may_pass:
                continue
            if status != "completed":
                yield from in_order(self._board, states, wanted.subset())
            elif not wanted.stale:
                yield from self._closed(wanted)

    def _closed(self, wanted: TaskFilter) -> Iterator[TaskRow]:
        board = self._board
        if wanted.parent is not None:
            family = subtasks(wanted.parent, board.families, board.find)
            keys = {task.key for task in family if task.status == "completed"}
        elif "done" not in wanted.states:
            keys = board.fold.index(Cancelled).keys
        else:
            oldest_first = board.fold.index(ClosedTasks).entries
            return (board.rows[key] for _, _, key in reversed(oldest_first))
        return iter(sorted(map(board.rows.__getitem__, keys), key=fold_order, reverse=True))
