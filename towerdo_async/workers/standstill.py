"""Why idle workers have nothing to take: the plan is done, awaits something, or is stuck."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

from ..core import limits, notes
from ..core.board_state import BoardState
from ..core.errors import BoardError
from ..core.indexes.work import awaited_identity
from ..core.readiness import ancestors, reachable, subtasks
from ..core.records import OPTIONAL, Task, TaskRow
from ..core.rules.workers import errors_of
from ..core.text import duration, iso_time
from ..text.words import brief, first_line, plural, word
from ..views.reasons import why_stranded
from .options import Options

# Workers wait for an absent owner's claim to go stale only if that is this near.
TAKEOVER_WORTH_WAITING_FOR = 15 * limits.MINUTE
REASONS_SHOWN = 10
# Judging this many open tasks takes about a millisecond.
_QUICK_TASKS = 200

_AWAITED = {"needs_approval": "approval", "needs_review": "review", "needs_answer": "answer"}


class PlanStalled(BoardError):
    """Tasks are left that the workers cannot finish.

    `reasons` has one for each of them by key, the causes before the tasks that wait for those.
    `results` is what `run_workers` would have returned. The last exception that failed a task in
    this call is the `__cause__`.
    """

    code = "plan_stalled"

    def __init__(
        self,
        message: str,
        *,
        reasons: Mapping[str, str] | None = None,
        results: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message, key=next(iter(reasons or ()), None))
        self.reasons, self.results = dict(reasons or {}), dict(results or {})


class Prospect(Enum):
    """What may become of an open task that these workers cannot take now."""

    IN_HAND = auto()
    """Someone else is getting on with it."""
    AWAITS_TIME = auto()
    AWAITS_PERSON = auto()
    UNATTENDED = auto()
    """Someone else could take it up, but nobody is seen to."""
    STUCK = auto()
    FOLLOWS = auto()
    """It waits for other open tasks, which decide."""


class Obstacle(NamedTuple):
    prospect: Prospect
    reason: str = ""


_IN_HAND = Obstacle(Prospect.IN_HAND)
_WORTH_WAITING_FOR = {Prospect.IN_HAND, Prospect.AWAITS_TIME, Prospect.AWAITS_PERSON}


class Standstill:
    """What holds up each open task that the workers need. With no obstacles, the plan is done."""

    def __init__(self, obstacles: dict[str, Obstacle]) -> None:
        self.obstacles = obstacles
        self.prospects = {obstacle.prospect for obstacle in obstacles.values()}

    @property
    def is_worth_waiting(self) -> bool:
        return not self.prospects.isdisjoint(_WORTH_WAITING_FOR)

    def error(self, results: Mapping[str, Any]) -> PlanStalled:
        order = sorted(
            self.obstacles.items(), key=lambda item: item[1].prospect is Prospect.FOLLOWS
        )
        reasons = {key: obstacle.reason for key, obstacle in order}
        lines = [f"  {key} {reason}" for key, reason in islice(reasons.items(), REASONS_SHOWN)]
        if len(reasons) > REASONS_SHOWN:
            lines.append(f"  and {len(reasons) - REASONS_SHOWN:,} more")
        head = f"the plan cannot progress, with {plural(len(reasons), 'task')} left:"
        return PlanStalled("\n".join([head, *lines]), reasons=reasons, results=results)


class StandstillFinder:
    """For workers that are all idle with nothing to claim. It may walk every open task."""

    def __init__(self, board: BoardState, caller: str, options: Options) -> None:
        self._board, self._options = board, options
        # Any open task with these labels is part of the plan, whoever must do it.
        self._plan = options.selection._replace(is_runner=True)
        running = board.work.in_state["running"]
        self._attended = {key for key, row in running.items() if self._is_attended(row)}
        # The caller may well hold a task that it cannot finish until these workers do.
        self._busy = {running[key].task.owner for key in self._attended} - {caller}

    def find(self) -> Standstill:
        board = self._board
        for key in self._attended:
            if self._plan.admits(board.rows[key].task):
                return Standstill({key: _IN_HAND})
        open_rows = board.work.open
        board.require_thread(len(open_rows) > _QUICK_TASKS)
        planned = [key for key, row in open_rows.items() if self._plan.admits(row.task)]
        needed = reachable(planned, self._awaited_by)
        return Standstill({key: self._obstacle(open_rows[key]) for key in needed})

    def _awaited_by(self, key: str) -> list[str]:
        """The open tasks that must move before this one can."""
        board = self._board
        task = board.rows[key].task
        keys = [*task.depends_on, *task.blocked_by]
        for parent in self._open_ancestors(task):
            keys += parent.depends_on + parent.blocked_by
            if board.state(parent.key) == "needs_approval":
                keys.append(parent.key)
        if key in board.families:
            found = subtasks(key, board.families, board.find)
            keys += [subtask.key for subtask in found if OPTIONAL not in subtask.labels]
        return [name for name in dict.fromkeys(keys) if name in board.work.open]

    def _open_ancestors(self, task: Task) -> Iterator[Task]:
        return (t for t in ancestors(task, self._board.find) if t.status != "completed")

    def _obstacle(self, row: TaskRow) -> Obstacle:
        task, waits = row.task, self._options.waits
        state = self._board.state(task.key)
        if task.key in self._attended:
            return _IN_HAND
        if state == "scheduled":
            start = max(t.not_before or 0 for t in (task, *self._open_ancestors(task)))
            return Obstacle(Prospect.AWAITS_TIME, f"starts at {iso_time(start)}")
        if state in _AWAITED:
            who = word(awaited_identity(task, state) or "tower")
            prospect = Prospect.STUCK if waits == "never" else Prospect.AWAITS_PERSON
            return Obstacle(prospect, f"needs the {_AWAITED[state]} of {who}")
        if state == "failed":
            obstacle = Obstacle(Prospect.STUCK, self._why_failed(row))
        elif state == "waiting" or self._board.is_blocked(task.key):
            obstacle = self._why_waiting(task)
        else:
            obstacle = self._why_not_taken(row)
        if waits == "always" and obstacle.prospect in (Prospect.STUCK, Prospect.UNATTENDED):
            return obstacle._replace(prospect=Prospect.AWAITS_PERSON)
        return obstacle

    def _why_failed(self, row: TaskRow) -> str:
        note = self._board.last_note(row.task.key, notes.FAILURE, notes.REJECTION)
        why = [first_line(note.body, 300)] if note else []
        errors = errors_of(row.history)
        if errors and not (note and note.body.endswith(errors[0])):
            why.append(f"first error: {first_line(errors[0], 300)}")
        detail = f" ({', '.join(why)})" if why else ""
        return f"is parked as blocked{detail}; retry it or remove it"

    def _why_waiting(self, task: Task) -> Obstacle:
        board, open_rows = self._board, self._board.work.open
        for member in (task, *self._open_ancestors(task)):
            via = "" if member is task else f"is under {member.key}, which "
            if reasons := [r for r in board.blockers(member.key) if r not in open_rows]:
                why = f"is blocked by {brief(reasons)}; retry it once that is settled"
                return Obstacle(Prospect.STUCK, via + why)
            if gone := [key for key in board.unresolved(member.key) if key not in open_rows]:
                how = "cancelled" if gone[0] in board.rows else "not on the board"
                why = f"depends on {brief(gone)}, {how}; bring it back or drop the link"
                return Obstacle(Prospect.STUCK, via + why)
        if why_never := why_stranded(board, task, "waiting"):
            return Obstacle(Prospect.STUCK, f"{why_never}; drop that link")
        if awaited := self._awaited_by(task.key):
            return Obstacle(Prospect.FOLLOWS, f"waits for {brief(awaited)}")
        if task.group:
            return Obstacle(Prospect.STUCK, "is a group with no subtask; add one or cancel it")
        return Obstacle(Prospect.STUCK, "is under a task that is not on the board; move it")

    def _why_not_taken(self, row: TaskRow) -> Obstacle:
        task, selection = row.task, self._options.selection
        if task.status == "in_progress" and task.owner is None:
            return Obstacle(Prospect.UNATTENDED, "is in progress with no owner; release it")
        is_free = task.owner is None or task.stage or self._board.is_stale(row)
        if not is_free or (task.status == "pending" and task.owner and not task.stage):
            return self._why_owned(row)
        if self._busy:  # they may take it next
            return _IN_HAND
        if missing := sorted(selection.labels.difference(task.labels)):
            why = f"is ready but not labelled {brief(missing)}; run a worker that takes it"
        elif excluded := sorted(selection.without.intersection(task.labels)):
            why = f"is ready but labelled {brief(excluded)}; run a worker that takes it"
        elif task.stage and not selection.is_runner:
            why = "is finished, and waits for a runner to merge it; start `towerdo run`"
        elif task.reviewer in self._options.identities:
            why = f"is to be reviewed by {word(task.reviewer or '')}; run another worker to do it"
        else:
            why = "is ready, but clashes with work that has not ended"
        return Obstacle(Prospect.UNATTENDED, why)

    def _why_owned(self, row: TaskRow) -> Obstacle:
        board, task = self._board, row.task
        owner = task.owner or ""
        whose = f"belongs to {word(owner)}, who"
        if task.status == "pending" and owner in self._busy:
            return _IN_HAND
        if board.is_live(owner):
            return Obstacle(Prospect.UNATTENDED, f"{whose} is not working on it; release it")
        remedy = 'start that worker, or release it as "tower"'
        if task.status == "pending":
            return Obstacle(Prospect.UNATTENDED, f"{whose} is not running; {remedy}")
        left = max(row.claim_clock + board.settings.takeover_after - board.now, 0)
        if self._options.selection.admits(task) and left <= TAKEOVER_WORTH_WAITING_FOR:
            return _IN_HAND
        why = f"{whose} is not running, and can be taken over in {duration(left)}; {remedy}"
        return Obstacle(Prospect.UNATTENDED, why)

    def _is_attended(self, row: TaskRow) -> bool:
        """Whether whoever started this task is still there to finish it."""
        board, owner = self._board, row.task.owner
        if owner is None:
            return False
        if row.session is not None:
            return board.is_session_live(row.session)
        if owner in self._options.identities:  # we are idle, so our own heartbeat says nothing
            return board.is_live_elsewhere(owner)
        return board.is_live(owner)
