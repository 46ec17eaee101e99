"""What happened on a board, in entries that say what each event did."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec import UNSET
from msgspec.structs import astuple

from ..core import notes
from ..core.events import Event, FindingEvent, MessageEvent
from ..core.gates import is_finished
from ..core.identity import same_agent
from ..core.records import Record, Task
from .chronicle import Step, key_of
from .events import is_bookkeeping, with_result_shortened

Action = Literal["added", "updated", "written", "removed", "note", "message", "finding"]
Verb = Literal[
    "claimed",
    "released",
    "completed",
    "submitted",
    "failed",
    "retried",
    "reopened",
    "approved",
    "rejected",
    "asked",
    "answered",
    "cancelled",
]

_VERBS_OF_NOTES: dict[str | None, Verb] = {
    notes.REJECTION: "rejected",
    notes.QUESTION: "asked",
    notes.ANSWER: "answered",
    notes.FAILURE: "failed",
    notes.CANCELLATION: "cancelled",
}


class HistoryEntry(Record, frozen=True, omit_defaults=False):
    """Something that happened on the board."""

    revision: int
    """The board's, just after it. Only a task event moves that."""
    at: float
    by: str | None
    action: Action
    """`written` is added or updated, where the version before was not looked up."""
    verb: Verb | None
    """What it did to the task's progress, if anything. `submitted` work awaits a review, an
    approval or a merge."""
    key: str | None
    """The task that it is about."""
    changes: dict[str, tuple[Any, Any]]
    """For `updated`: the old and the new value of each field that changed."""
    event: Event
    """As it is in the log, but for a result over 32 KB, which is shortened."""


class HistoryFilter(NamedTuple):
    authors: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None

    def keeps(self, step: Step) -> bool:
        event = step.event
        return (
            not step.is_snapshot
            and (self.since is None or event.at >= self.since)
            and (self.until is None or event.at < self.until)
            and (not self.authors or any(same_agent(name, event.by or "") for name in self.authors))
            and not is_bookkeeping(event)
        )


def entries_of(steps: Iterable[Step]) -> list[HistoryEntry]:
    return list(map(_entry, steps))


def differences(old: Task, new: Task) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each field that changed, by its name on the wire."""
    fields = zip(Task.__struct_encode_fields__, astuple(old), astuple(new), strict=True)
    return {name: (was, now) for name, was, now in fields if was != now and name != "updatedAt"}


def _entry(step: Step) -> HistoryEntry:
    revision, event, before, after, note, _ = step
    action: Action
    if isinstance(event, MessageEvent):
        action = "note" if event.message.is_note else "message"
    elif isinstance(event, FindingEvent):
        action = "finding"
    elif after is None:
        action = "removed"
    else:
        action = "written" if before is UNSET else "added" if before is None else "updated"
    verb, changes = _VERBS_OF_NOTES.get(note) if after else None, {}
    if after and isinstance(before, Task):
        verb, changes = verb or _verb(before, after), differences(before, after)
    shown = with_result_shortened(event)
    return HistoryEntry(revision, event.at, event.by, action, verb, key_of(event), changes, shown)


def _verb(old: Task, new: Task) -> Verb | None:
    if new.approved not in (None, old.approved) or new.reviewed not in (None, old.reviewed):
        # An edit of done work renews its digests too.
        return None if old.status == "completed" else "approved"
    if (old.status, old.stage) == (new.status, new.stage):
        return "claimed" if new.status == "in_progress" and old.owner != new.owner else None
    if new.status == "completed":
        return "cancelled" if new.stage else "completed"
    if is_finished(new):
        return "submitted" if new.stage == "review" or not is_finished(old) else None
    if new.status != "pending":
        return "claimed" if new.status == "in_progress" else "asked" if new.stage else "failed"
    if is_finished(old) and old.stage != "cancelled":
        return "reopened"
    return "released" if old.status == "in_progress" else "retried"
