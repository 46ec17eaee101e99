"""What `--json` prints for a record. Unlike on the wire, every key is always there."""

from typing import Any, Literal, TypeVar

from msgspec.structs import asdict

from ..core.finding_state import FindingState
from ..core.records import Finding, Message, Record, Status, Task

OwnerState = Literal["working", "silent", "idle", "offline", "gone", "unknown"]
Wider = TypeVar("Wider", bound=Record)


class Shape(Record, frozen=True, omit_defaults=False):
    pass


def widen(record: Record, shape: type[Wider], **more: Any) -> Wider:
    return shape(**asdict(record), **more)


class TaskJson(Task, frozen=True, omit_defaults=False):
    """A task as it is stored."""


class ListedTask(TaskJson, frozen=True, kw_only=True):
    """A task, and what follows from the rest of the board."""

    shown_status: Status
    """`blocked` if it is parked, names a blocker or waits for a dependency; else `status`."""
    waiting_for: list[str]
    """Its dependencies that are unfinished or missing."""
    owner_state: OwnerState | None
    """As in `who`. Null if the task is completed or has no owner."""
    stale: bool
    """Its owner has been gone for so long that anyone may claim it."""


class MessageJson(Message, frozen=True, omit_defaults=False):
    """A piece of mail, or a note, whose `subject` is `note`, `result` or `failure`."""


class TaskDetail(ListedTask, frozen=True, kw_only=True):
    """A task with everything that someone working on it needs."""

    needed_by: list[str]
    """The open tasks that depend on it."""
    result: str | None
    """What it was completed with."""
    dependency_results: dict[str, str]
    """The results of its dependencies, by key."""
    notes: list[MessageJson]
    """Oldest first."""


class ListedMessage(MessageJson, frozen=True, kw_only=True):
    """A piece of mail in an inbox."""

    new: bool
    """It was unread before this command."""


class FindingJson(Finding, frozen=True, omit_defaults=False):
    """A finding as it is stored."""


class ListedFinding(FindingJson, frozen=True, kw_only=True):
    """A finding, and where it stands now."""

    state: FindingState
    """An accepted finding whose owner is not live, or a snooze that has ended, is `actionable`."""
    overdue: bool
    """It is actionable and has not changed for 7 days."""


class Person(Shape, frozen=True):
    """An agent or a person who owns open work, is live or has written to the board."""

    identity: str
    state: OwnerState
    live: bool
    """A running session speaks as this label."""
    last_seen_at: float | None
    """Their latest write."""
    owner_of: list[str]
    """Their open tasks."""
    stale: list[str]
    """Those of them that anyone may now claim."""
