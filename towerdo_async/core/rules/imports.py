"""Taking in a plan: what it adds, what it may change, and what only the board decides."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, takewhile
from typing import Any, Final, NamedTuple

from msgspec.structs import replace

from .. import notes, readiness
from ..board_state import BoardState, Decision
from ..errors import BoardError, InvalidInput
from ..fields import FIELDS, wire_name
from ..gates import finished, is_done, is_finished, terms_of
from ..identity import TOWER
from ..indexes.dependents import Dependents
from ..patches import Patch
from ..records import Change, Task
from ..spelling import CANCELLED
from ..text import quote
from ..values import Value
from .dependencies import has_started
from .draft import Draft
from .gate_guard import closed_gates
from .lines import NO_DETAILS
from .tasks import edits_for

IN_REVIEW = "needs_review"
ON_HOLD_BLOCKER = "on hold in the plan"

_PROBLEMS_SHOWN = 200
# The line of a description that says why the plan had its task on hold.
_HOLD_REASON = re.compile(r"(?:^|\n\n)Status: .*\Z")
_INHERITED: Final = ("priority", "labels")


class Problem(NamedTuple):
    line: int
    place: str
    text: str
    differs: bool = False
    """The task is fine, and the board has another version of it."""


class PlanRow(NamedTuple):
    line: int
    place: str
    fields: Mapping[str, Any]
    """Its `status` may also be `CANCELLED` or `IN_REVIEW`."""
    result: Value | None = None
    is_approved: bool = False
    has_twin: bool = False
    """Only its position tells it from another task, and an edit may have changed that."""


class Intake(NamedTuple):
    change: Change
    ready: int
    assumed: dict[str, list[str]]
    """Each way in which the plan was not taken as written, and the keys that it concerns."""
    absent: list[str]
    """In an update, the board's open tasks that the plan does not have."""


def take_in(
    board: BoardState,
    caller: str,
    rows: Sequence[PlanRow],
    problems: Sequence[Problem],
    *,
    update: bool,
) -> Decision[Intake]:
    """All of `rows` or none. `problems` were found in reading, and are raised with the rest."""
    board.require_thread()
    return _Import(board, caller, rows, list(problems)).decide(update)


def refusal(problems: Sequence[Problem]) -> InvalidInput:
    lines = [f"{problem.place}: {problem.text}" for problem in sorted(set(problems))]
    shown = lines[:_PROBLEMS_SHOWN]
    shown += [f"and {len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
    cause = lines[0] if len(lines) == 1 else "\n  ".join([f"{len(lines):,} errors", *shown])
    if not any(problem.differs for problem in problems):
        return InvalidInput(cause, code="bad_plan", problems=lines)
    remedy = "pass update=True to overwrite the board's, or prefix= if this is another plan"
    return InvalidInput(cause, remedy, code="plan_differs", problems=lines)


class _Import:
    def __init__(
        self, board: BoardState, caller: str, rows: Sequence[PlanRow], problems: list[Problem]
    ) -> None:
        self._board, self._caller, self._problems = board, caller, problems
        self._rows = {row.fields["key"]: row for row in rows}
        self._edits = edits_for(board, caller, rows)
        # The board as the plan would leave it, to look ahead in before `_edits` is written.
        self._draft = Draft(board)
        self._new: list[str] = []
        self._assumed: dict[str, list[str]] = {}
        self._keepers: dict[bool, dict[str | None, set[str]]] = {False: {}, True: {}}
        self._reopenable: dict[str, bool] = {}

    def decide(self, update: bool) -> Decision[Intake]:
        for row in self._rows.values():
            try:
                self._take(row)
            except InvalidInput as error:
                self._refuse(row, error.describe(spell=wire_name))
        if update:
            self._remove_emptied_groups()
        self._draft.settle_groups()
        self._close_ticked_tasks()
        for key in self._new:
            self._check_history(self._rows[key], self._task(key))
        for key, row in self._rows.items():
            if key in self._board.rows and key in self._edits.wanted:
                self._check_overwrite(row, update)
        if self._problems:
            raise refusal(self._problems)
        try:
            lines, change = self._edits.write(history=self._rows)
        except BoardError as error:
            if error.key in self._rows:
                error.about = ": ".join(filter(None, [self._rows[error.key].place, error.about]))
            raise
        still_open = filter(None, map(self._draft.find, self._board.work.open)) if update else ()
        absent = [t.key for t in still_open if t.key not in self._rows and t.status != "completed"]
        return lines, Intake(change, self._count_ready(), self._assumed, absent)

    def _take(self, row: PlanRow) -> None:
        old = self._board.find(row.fields["key"])
        self._want(self._added(row) if old is None else self._changed(row, old))

    def _want(self, task: Task) -> None:
        self._edits.wanted[task.key] = task
        self._draft.put(task.key, task)

    def _task(self, key: str) -> Task:
        task = self._edits.wanted[key]
        assert task is not None
        return task

    def _assume(self, what: str, key: str) -> None:
        self._assumed.setdefault(what, []).append(key)

    def _refuse(self, row: PlanRow, text: str, *, differs: bool = False) -> None:
        self._problems.append(Problem(row.line, row.place, text, differs))

    def _added(self, row: PlanRow) -> Task:
        given = dict(row.fields)
        key, status = given["key"], given.get("status", "pending")
        parent = self._draft.find(given.get("parent") or "")
        is_open = status not in ("completed", CANCELLED)
        if parent and is_open and parent.stage == CANCELLED:
            self._assume("A task under a cancelled one is cancelled too", key)
            status = CANCELLED
        elif parent and is_open and not self._may_reopen(parent.key):
            self._assume("Its group is done and later work has begun, so it stands alone", key)
            del given["parent"]
        given["status"] = "completed" if status in (CANCELLED, IN_REVIEW) else status
        task = _keeping_its_own(self._edits.patch(Patch(given)), given)
        self._new.append(key)
        if row.is_approved and task.approver and self._caller in (TOWER, task.approver):
            self._assume("The plan says that it is approved already", key)
            task = replace(task, approved=terms_of(task))
        if status == CANCELLED:
            self._add_details(key, notes=[(notes.CANCELLATION, "Cancelled in the plan")])
            return replace(task, stage="cancelled")
        if row.result and status in ("completed", IN_REVIEW):
            self._add_details(key, result=row.result)
        return finished(task) if status == IN_REVIEW else task

    def _add_details(self, key: str, **details: Any) -> None:
        self._edits.details[key] = replace(self._edits.details.get(key, NO_DETAILS), **details)

    def _may_reopen(self, key: str) -> bool:
        """Whether task `key` can gain a subtask without undoing what has been built on it."""
        if key not in self._reopenable:
            board, task = self._board, self._board.find(key)
            lineage = _lineage(task, board.find) if task and is_done(task) else ()
            reopened = [member.key for member in lineage if member.group and is_done(member)]
            dependents = board.fold.index(Dependents).of
            waiting = chain.from_iterable(dependents.get(group, ()) for group in reopened)
            later = chain.from_iterable(map(Draft(board).descendants, waiting))
            self._reopenable[key] = not any(map(has_started, later))
        return self._reopenable[key]

    def _changed(self, row: PlanRow, old: Task) -> Task:
        """`old` with the plan's text and links. Closing it comes later, when the order is known."""
        given, key = dict(row.fields), old.key
        if old.stage == CANCELLED:
            if given.get("status") != CANCELLED:
                self._assume("What was cancelled on the board stays cancelled", key)
            return old
        if given.get("status") == CANCELLED and old.status != "completed":
            self._assume("Import does not cancel a task that is on the board; cancel it there", key)
        self._keep_progress(given, old)
        parent = self._board.find(given.get("parent") or "")
        if parent and parent.key != old.parent and old.status != "completed":
            is_closed = parent.stage == CANCELLED or (is_finished(parent) and not parent.group)
            if is_closed or not self._may_reopen(parent.key):
                self._assume("A task is not moved under a parent that has closed", key)
                del given["parent"]
        given["depends_on"] = list(self._dependencies(old, given.get("depends_on", old.depends_on)))
        if {*given["depends_on"]} == {*old.depends_on}:
            del given["depends_on"]  # another order is no change
        task = self._edits.patch(Patch(given))
        return task if task.parent == old.parent else _keeping_its_own(task, given)

    def _keep_progress(self, given: dict[str, Any], old: Task) -> None:
        """Takes out of `given` what would undo work. Until that begins, the plan sets the holds."""
        status = given.pop("status", None)
        given.pop("changed_files", None)
        has_begun = old.stage or self._board.rows[old.key].history.runs
        if old.status != "pending" or has_begun:
            given.pop("owner", None)
            given.pop("blocked_by", None)
            # A person or the plan may have parked it, and the board does not know which.
            if (old.status, status) == ("blocked", "pending") and not has_begun:
                self._assume("What is parked on the board stays parked; retry it there", old.key)
            return
        if status == "blocked" and not old.group:
            given["status"] = status
        if status and ON_HOLD_BLOCKER in old.blocked_by:
            given.setdefault("blocked_by", [b for b in old.blocked_by if b != ON_HOLD_BLOCKER])
            if ON_HOLD_BLOCKER not in given["blocked_by"]:
                given.setdefault("description", _HOLD_REASON.sub("", old.description or ""))
                self._assume("The plan no longer has it on hold", old.key)

    def _dependencies(self, old: Task, wanted: Sequence[str]) -> Iterator[str]:
        for name in wanted:
            other = self._board.find(name)
            planned = self._rows[name].fields if name in self._rows else {}
            if planned.get("parent") == old.key:
                continue  # it waits for a subtask anyway
            is_cancelled = other.stage == CANCELLED if other else planned.get("status") == CANCELLED
            is_late = has_started(old) and not (
                is_done(other) or planned.get("status") == "completed"
            )
            if name in old.depends_on or not (is_cancelled or is_late):
                yield name
            else:
                what = "on a cancelled task" if is_cancelled else "of work that has begun"
                self._assume(f"A new dependency {what} is left out", old.key)

    def _remove_emptied_groups(self) -> None:
        """An empty group never closes, so whatever waits for it would wait for ever."""
        stored = filter(None, map(self._board.find, self._rows))
        left = {old.parent: None for old in stored if old.parent}
        pending = list(left)
        while pending:
            group = self._empty_group(pending.pop())
            if group and self._remove(group):
                left |= {group.parent: None} if group.parent else {}
                pending += [key for key in (group.parent, *group.depends_on) if key in left]
        for key in filter(self._empty_group, left):
            self._assume("A group that is now empty never closes; fill it or remove it", key)

    def _empty_group(self, key: str) -> Task | None:
        task = self._draft.find(key)
        is_group = task and task.group and key not in self._rows
        return task if is_group and not any(self._draft.subtasks(key)) else None

    def _remove(self, group: Task) -> bool:
        """Not if it names a person, or if a task outside the plan or a written link needs it."""
        key = group.key
        stored = map(self._draft.find, self._board.fold.index(Dependents).of.get(key, ()))
        dependents = [task for task in stored if task and key in task.depends_on]
        is_needed = key in self._awaited or any(t.key not in self._rows for t in dependents)
        if is_needed or group.owner or group.approver or group.reviewer:
            return False
        for task in dependents:
            self._want(replace(task, depends_on=tuple(k for k in task.depends_on if k != key)))
        self._edits.wanted[key] = None
        self._draft.put(key, None)
        self._assume("A group that is now empty is removed, with the links to it", key)
        return True

    @cached_property
    def _awaited(self) -> set[str]:
        return {key for row in self._rows.values() for key in row.fields.get("depends_on", ())}

    def _close_ticked_tasks(self) -> None:
        """Complete the open tasks that the plan has as done, once nothing is left before them."""
        waiting = [
            key
            for key, row in self._rows.items()
            if row.fields.get("status") == "completed" and key in self._board.rows
            if (task := self._edits.wanted.get(key))
            and not task.group
            and task.status != "completed"
        ]
        count = 0
        while len(waiting) != count:
            count = len(waiting)
            # Each pass goes the other way, so a chain in either order takes two at most.
            waiting = [key for key in waiting if not self._close(key)][::-1]
        for key in waiting:
            self._assume(
                "What the plan has as done, and still waits for other work, stays open", key
            )

    def _close(self, key: str) -> bool:
        task, row = self._task(key), self._rows[key]
        if self._waits(task):
            return False
        files = FIELDS["changed_files"].clean(row.fields.get("changed_files"))
        self._want(replace(task, status="completed", changed_files=files))
        self._draft.settle_groups()
        if row.result:
            self._add_details(key, result=row.result)
        return True

    def _waits(self, task: Task) -> bool:
        find, family = self._draft.find, self._draft.family(task.key)
        has_open_subtask = bool(family and family.awaited)
        return has_open_subtask or any(readiness.unresolved(t, find) for t in _lineage(task, find))

    def _check_history(self, row: PlanRow, task: Task) -> None:
        """A new task may say what happened elsewhere, but not that a gate was passed."""
        if task.status == "in_progress" and (self._waits(task) or self._gates(task)):
            self._assume("Started work that waits for other work is pending", task.key)
            self._want(replace(task, status="pending"))
        elif task.status == "completed" or task.stage:
            if self._caller != TOWER and (keepers := self._gates(task) - {self._caller}):
                keeper = min(keepers)
                self._refuse(
                    row,
                    f'task "{task.key}" is closed, and the gate of {quote(keeper)} comes before '
                    f'that; leave it open, or have them or "tower" import it',
                )
        elif any((t := self._draft.find(k)) and t.stage == CANCELLED for k in task.depends_on):
            self._assume(
                "What depends on a cancelled task waits until you drop that link", task.key
            )

    def _gates(self, task: Task) -> set[str]:
        """Whose word it would have taken to start `task`, or to close it."""
        is_cancelled = task.stage == CANCELLED
        # Remembered for each ancestor, so that a deep plan is not walked again for each task.
        known = self._keepers[is_cancelled]
        unknown = takewhile(lambda t: t.key not in known, _lineage(task, self._draft.find))
        for member in reversed(list(unknown)):
            # As stored and not as in the draft, where this very task may have closed a group.
            stored = map(self._board.find, (member.key, *member.depends_on))
            versions = filter(None, (self._edits.wanted.get(member.key), *stored))
            known[member.key] = known.get(member.parent, set()) | {
                gate.keeper
                for gate in chain.from_iterable(map(closed_gates, versions))
                # A parent's review comes after its subtasks, so only cancelling them avoids it.
                if is_cancelled or (gate.key, gate.kind) != (member.key, "review")
            }
        if task.status != "completed":
            return known[task.key]
        reviews_own_work = task.reviewer is not None and task.reviewer == task.owner
        own = [task.approver, TOWER if reviews_own_work else task.reviewer]
        return known[task.key] | set(filter(None, own))

    def _check_overwrite(self, row: PlanRow, update: bool) -> None:
        key = row.fields["key"]
        old, task = self._board.rows[key].task, self._task(key)
        names = [
            field.wire for name, field in FIELDS.items() if _value(old, name) != _value(task, name)
        ]
        if names and row.has_twin:
            self._refuse(row, twin_problem(task.subject))
        elif names and not update:
            text = f'task "{key}" is on the board with another {", ".join(names)}'
            self._refuse(row, text, differs=True)

    def _count_ready(self) -> int:
        draft = self._draft
        families = {key: family for key in self._rows if (family := draft.family(key))}
        state = readiness.Readiness(draft.find, families).state
        tasks = filter(None, map(draft.find, self._rows))
        return sum(state(task, self._board.now)[0] == "ready" for task in tasks)


def twin_problem(subject: str) -> str:
    return (
        f"several tasks have the subject {quote(subject)}, so which this is cannot be told; "
        "give each its key, as an export does"
    )


def _lineage(task: Task, find: Callable[[str], Task | None]) -> Iterator[Task]:
    return chain([task], readiness.ancestors(task, find))


def _keeping_its_own(task: Task, given: Mapping[str, Any]) -> Task:
    """A subtask does not inherit what the plan gives it, even if that is the default."""
    own = tuple([name for name in _INHERITED if name in given or name in task.overrides])
    return replace(task, overrides=own) if task.parent else task


def _value(task: Task, name: str) -> object:
    return task.input_digest if name == "input" else getattr(task, name)
