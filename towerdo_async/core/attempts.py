"""A task's attempts. They are derived from its lines, so that a claim needs no line of its own."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from . import limits
from .gates import is_finished
from .records import History, Outcome, Record, Run, Task, TaskRow

Usage = Mapping[str, int | float]

# The outcomes that count towards parking a task.
FAILURES: tuple[Outcome, ...] = ("error", "timeout", "lost", "rejected")


class Attempt(Record, frozen=True, omit_defaults=False):
    """One run of a task. `ended` and `outcome` are None while it lasts."""

    worker: str | None
    started: float
    ended: float | None
    outcome: Outcome | None
    """`failed` parked the task, and `waiting` left it for a time, subtasks or an answer."""
    error: str | None
    usage: dict[str, int | float]


class Ending(NamedTuple):
    """What a write knows of the attempt that it ends, beyond what the task's line shows."""

    outcome: Outcome | None = None
    error: str | None = None
    usage: Usage | None = None


def attempts_of(row: TaskRow) -> list[Attempt]:
    found = [
        Attempt(run.worker, run.started, run.ended, run.outcome, run.error, dict(run.usage or {}))
        for run in row.history.runs
    ]
    if row.history.started is not None:
        found.append(Attempt(row.task.owner, row.history.started, None, None, None, {}))
    return found


def advanced(
    history: History, old: Task | None, new: Task, by: str | None, at: float, is_claim: bool
) -> History:
    """`history` after `by` wrote `new`. `is_claim` says so where the two tasks cannot."""
    runs, started, failures = history.runs, history.started, history.failures
    is_running, queued = new.status == "in_progress", None
    if old is None:
        return History(runs, at, history.claims + 1, failures) if is_running else history
    if started is not None:
        if is_running and not is_claim and new.owner == old.owner:
            return history
        outcome = _outcome(new, is_running and by == new.owner)
        runs += (Run(old.owner, started, at, outcome, None, None, history.queued),)
        if outcome == "lost":
            failures += 1
        if len(runs) > limits.ATTEMPTS_KEPT:
            runs = _without_oldest(runs)
    elif failures and _starts_over(old, new):
        failures = 0
    elif not is_running:
        return history
    if not is_running:
        return History(runs, None, history.claims, failures, history.was_assigned)
    if started is None:
        queued = old.updated_at if old.not_before is None else max(old.updated_at, old.not_before)
    was_assigned = old.status == "pending" and old.owner == new.owner
    return History(runs, at, history.claims + 1, failures, was_assigned, queued)


def amended(history: History, ending: Ending) -> History:
    """`history` with `ending` applied to its latest run."""
    failures = history.failures + (ending.outcome in FAILURES)
    if not history.runs:
        return replace(history, failures=failures)
    last = history.runs[-1]
    last = replace(
        last,
        outcome=ending.outcome or last.outcome,
        error=ending.error or last.error,
        usage=summed(last.usage, ending.usage),
    )
    return replace(history, runs=(*history.runs[:-1], last), failures=failures)


def summed(*usages: Usage | None) -> dict[str, int | float] | None:
    total: dict[str, int | float] = {}
    for usage in filter(None, usages):
        for name, amount in usage.items():
            total[name] = total.get(name, 0) + amount
    return total or None


def _without_oldest(runs: tuple[Run, ...]) -> tuple[Run, ...]:
    """The next run takes over its usage, so that the total stays right."""
    if runs[0].usage is None:
        return runs[1:]
    return replace(runs[1], usage=summed(runs[0].usage, runs[1].usage)), *runs[2:]


def _outcome(new: Task, is_taken: bool) -> Outcome:
    if new.status == "in_progress":
        return "lost" if is_taken else "released"
    if is_finished(new):
        return "done"
    if new.stage:
        return "cancelled" if new.stage == "cancelled" else "waiting"
    return "failed" if new.status == "blocked" else "released"


def _starts_over(old: Task, new: Task) -> bool:
    was_over = old.status == "completed" or (old.status == "blocked" and old.stage is None)
    return was_over and new.status in ("pending", "in_progress")
