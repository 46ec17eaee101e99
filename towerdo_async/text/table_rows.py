"""Tasks, people, findings and conflicts as rows of a table, for the commands and `top` alike."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..core import limits
from ..core.records import Severity, State
from ..core.text import duration
from ..views.people import OwnerState, Person
from ..views.tasks import ListedTask
from .states import STATE_STYLES
from .styled import Line, Part, Style, Styled
from .words import age

if TYPE_CHECKING:
    from ..views.conflicts import Conflict
    from ..views.findings import ListedFinding

# In the order in which a supervisor wants to hear of them.
STATE_TITLES: dict[State, str] = {
    "failed": "Failed",
    "needs_approval": "To approve",
    "needs_review": "To review",
    "needs_answer": "To answer",
    "running": "Running",
    "ready": "Ready",
    "waiting": "Waiting",
    "scheduled": "Scheduled",
    "done": "Done",
    "cancelled": "Cancelled",
}
OWNER_STYLES: dict[OwnerState | None, Style] = {
    "working": "green",
    "silent": "yellow",
    "idle": "cyan",
    "offline": "dim",
    "gone": "red",
    "unknown": "magenta",
    None: "",
}
SEVERITY_STYLES: dict[Severity, Style] = {"high": "red", "medium": "yellow", "low": ""}

TASK_COLUMNS = ("KEY", "STATE", "PRI", "OWNER", "SUBJECT", "LABELS", "CHANGED", "NOTE")
PERSON_COLUMNS = ("WHO", "STATE", "LAST WRITE", "OWNS", "STALE")
FINDING_COLUMNS = ("ID", "SEVERITY", "KIND", "STATE", "OWNER", "TITLE", "CHANGED")
CONFLICT_COLUMNS = ("KIND", "TASK", "WITH", "FILE")

_ALWAYS_COUNTED = "running", "ready", "done"


def tally_line(counts: Mapping[State, int]) -> Line:
    """Such as "1 failed, 2 running, 0 ready, 7 done"."""
    parts: list[Part] = []
    for state, title in STATE_TITLES.items():
        if (count := counts.get(state, 0)) or state in _ALWAYS_COUNTED:
            style = STATE_STYLES[state] if count else "dim"
            parts += [", ", Styled(f"{count:,} {title.lower()}", style)]
    return parts[1:]


def some(names: Sequence[str], most: int, total: int | None = None, gap: str = ", ") -> str:
    """The first `most` of `names`, and how many more there are."""
    left = (len(names) if total is None else total) - len(names[:most])
    return gap.join(names[:most]) + (f" and {left:,} more" if left else "")


def progress_text(task: ListedTask) -> str:
    """Such as "3/10 done, 1 cancelled", or nothing for a task that is no parent."""
    if (counts := task.progress) is None:
        return ""
    if not counts.total:
        return "no subtasks yet"
    cancelled = f", {counts.cancelled:,} cancelled" if counts.cancelled else ""
    return f"{counts.done:,}/{counts.total - counts.cancelled:,} done{cancelled}"


def task_note(task: ListedTask, now: float, *, progress: bool = True) -> Styled:
    """How far a parent has got, and why a task is not moving if it is not."""
    text, style = _hold_up(task, now)
    parts = [progress_text(task) if progress else "", text]
    return Styled("; ".join(filter(None, parts)), style or "dim")


def _hold_up(task: ListedTask, now: float) -> Styled:
    reason = " ".join((task.reason or "").split())
    if task.state == "failed":
        return Styled(reason or ", ".join(task.blockers) or "needs a retry", "red")
    if task.awaits:
        return Styled(f"awaits {task.awaits}" + (f": {reason}" if reason else ""), "magenta")
    if task.state in ("done", "cancelled"):
        return Styled(reason)
    if task.stale:
        return Styled("stale claim", "red")
    causes = {"waits for": task.waiting_for, "blocked by": task.blockers}
    said = [f"{cause} {', '.join(names)}" for cause, names in causes.items() if names]
    if reason:  # it can never start
        is_only_cause = len(task.waiting_for) + len(task.blockers) == 1
        return Styled(reason if is_only_cause else "; ".join([reason, *said]), "red")
    if said:
        return Styled("; ".join(said))
    if task.not_before is not None and task.not_before > now:
        return Styled(f"starts in {duration(task.not_before - now)}")
    counts = task.progress
    waits_for_subtasks = task.group or (counts and counts.total > counts.done + counts.cancelled)
    if task.state == "scheduled" or (task.state == "waiting" and not waits_for_subtasks):
        return Styled(f"waits with its parent {task.parent}" if task.parent else "")
    if task.awaits_merge:
        return Styled("finished, and not yet merged")
    if task.owner_state in ("silent", "gone"):
        return Styled(f"owner {task.owner_state}", OWNER_STYLES[task.owner_state])
    return Styled("")


def task_row(task: ListedTask, now: float) -> Line:
    return [
        Styled(task.key, "bold"),
        Styled(task.state, STATE_STYLES[task.state]),
        Styled(str(task.priority), "red" if task.priority < limits.DEFAULT_PRIORITY else "dim"),
        Styled(task.owner or "", "cyan"),
        task.subject,
        Styled(",".join(task.labels), "magenta"),
        Styled(age(now, task.updated_at), "dim"),
        task_note(task, now),
    ]


def person_row(person: Person, now: float) -> Line:
    return [
        Styled(person.identity, "cyan"),
        Styled(person.state, OWNER_STYLES[person.state]),
        Styled("never" if person.last_seen_at is None else age(now, person.last_seen_at), "dim"),
        some(person.owner_of, len(person.owner_of), person.open_tasks, ","),
        Styled(",".join(person.stale), "red"),
    ]


def finding_state(finding: "ListedFinding") -> Styled:
    if finding.overdue:
        return Styled("overdue", "red")
    return Styled(finding.status if finding.state == "closed" else finding.state)


def finding_row(finding: "ListedFinding", now: float) -> Line:
    return [
        Styled(finding.id, "bold"),
        Styled(finding.severity, SEVERITY_STYLES[finding.severity]),
        finding.kind,
        finding_state(finding),
        Styled(finding.owner or "", "cyan"),
        finding.title,
        Styled(age(now, finding.at), "dim"),
    ]


def conflict_row(conflict: "Conflict") -> Line:
    return [
        Styled(conflict.kind, "red" if conflict.kind == "collision" else "yellow"),
        Styled(conflict.task_key, "bold"),
        conflict.peer_key,
        Styled(conflict.path or "", "dim"),
    ]
