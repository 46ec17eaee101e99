"""An entry of the history in words, for `towerdo log` and `top` alike."""

from collections.abc import Iterator

from ..core import limits
from ..core.events import TaskEvent
from ..core.fields import FIELDS
from ..core.records import State, Task
from ..core.text import iso_time, quoted
from ..views.history import HistoryEntry
from .rows import event_summary, state_of_line
from .states import STATE_GLYPHS, STATE_STYLES
from .styled import Styled
from .words import brief, word

VALUE_CHARS, COMMIT_CHARS = 60, 12

_SHOWN_FIELDS = {*(field.wire for field in FIELDS.values()), "branch", "commit"}
# These say more than the change of status that comes with them.
_TELLING_VERBS = "approved", "rejected", "asked", "answered", "cancelled", "submitted"


def entry_summary(entry: HistoryEntry) -> Styled:
    """What it is about."""
    if (task := _written(entry)) is None:
        return Styled(event_summary(entry.event))
    state = _state_after(entry, task)
    text = f"{STATE_GLYPHS[state]} {task.key} {quoted(task.subject, 80)}"
    return Styled(text, STATE_STYLES[state])


def entry_detail(entry: HistoryEntry) -> str:
    """What it did to a task."""
    if (task := _written(entry)) is None:
        return ""
    verb = _verb(entry, task)
    if entry.action == "updated":
        return "; ".join([*filter(None, [verb]), *_changes(entry, bool(verb))]) or "unchanged"
    facts = {"owner": task.owner, "under": task.parent}
    if entry.action == "added":
        facts |= {"approver": task.approver, "reviewer": task.reviewer}
    said = [
        "added" if entry.action == "added" else "",
        verb or ("cancelled" if task.stage == "cancelled" else task.status),
        "group" if task.group else "",
        *(f"{name} {_value(value)}" for name, value in facts.items() if value),
    ]
    return ", ".join(filter(None, said))


def _written(entry: HistoryEntry) -> Task | None:
    event = entry.event
    return event.task if isinstance(event, TaskEvent) and event.op == "upsert" else None


def _state_after(entry: HistoryEntry, task: Task) -> State:
    if entry.verb == "cancelled":
        return "cancelled"
    # A writer that ignores gates marks the line completed.
    is_gated = entry.verb == "submitted" and task.status == "completed"
    return "needs_review" if is_gated else state_of_line(task)


def _verb(entry: HistoryEntry, task: Task) -> str:
    if entry.verb == "asked" and task.asked_of:
        return f"asked {_value(task.asked_of)}"
    if entry.verb == "submitted" and task.stage == "review":
        return f"submitted for review by {_value(task.reviewer)}"
    if entry.verb == "approved" and task.status == "completed":
        return "approved, and so done"
    return entry.verb if entry.verb in _TELLING_VERBS else ""


def _changes(entry: HistoryEntry, has_verb: bool) -> Iterator[str]:
    for name, (old, new) in entry.changes.items():
        if name == "status" and entry.changes.get("stage", [None])[0] == "cancelled":
            old = "cancelled"
        if name == "commit":
            old, new = (commit and commit[:COMMIT_CHARS] for commit in (old, new))
        if name == "notBefore":
            old, new = (at if at is None else iso_time(at) for at in (old, new))
            yield f"{name}: {old or 'none'} → {new or 'none'}"
        elif name in _SHOWN_FIELDS and not (has_verb and name == "status"):
            yield f"{name}: {_value(old)} → {_value(new)}"
        elif name == "inputDigest":
            yield "input changed" if new else "input cleared"
        elif name == "approved" and new is None:
            yield "approval void"
        elif name == "stage" and new is None and not has_verb and "status" not in entry.changes:
            yield f"no longer {word(old, limits.KEY_CHARS)}"


def _value(value: object) -> str:
    if value is None or value == ():
        return "none"
    if isinstance(value, tuple):
        return f"[{brief(value, VALUE_CHARS)}]"
    return word(str(value).lower() if isinstance(value, bool) else str(value), VALUE_CHARS)
