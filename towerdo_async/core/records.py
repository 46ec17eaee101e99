"""The three kinds of row. Fields are in wire order and have camelCase names in JSON."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, field

from . import limits

Status = Literal["pending", "in_progress", "completed", "blocked"]
FindingKind = Literal["bug", "improve", "vuln", "idea"]
Severity = Literal["low", "medium", "high"]
FindingStatus = Literal["open", "accepted", "snoozed", "rejected", "done"]

STATUSES: tuple[Status, ...] = get_args(Status)
FINDING_KINDS: tuple[FindingKind, ...] = get_args(FindingKind)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
FINDING_STATUSES: tuple[FindingStatus, ...] = get_args(FindingStatus)

# Epoch milliseconds. JavaScript reads a larger integer as a double, and so do we.
Time = Annotated[int, Meta(ge=-limits.SAFE_INTEGER, le=limits.SAFE_INTEGER)] | float

NOTE_PREFIX = "task:"


def _up_to(limit: int, least: int = 1) -> Meta:
    """Lets the decoder check a length, so that only a line that breaks it takes the slow road."""
    return Meta(min_length=least, max_length=limit)


_Path = Annotated[str, _up_to(limits.PATH_CHARS)]
_Blocker = Annotated[str, _up_to(limits.BLOCKER_CHARS)]
_Label = Annotated[str, _up_to(limits.TASK_LABEL_CHARS)]


class _Absent(tuple[str, ...]):
    """An empty list that stays off the wire, where a written `[]` stays on it."""


ABSENT: tuple[str, ...] = _Absent()


class Record(
    Struct, frozen=True, gc=False, omit_defaults=True, rename="camel", forbid_unknown_fields=True
):
    """Immutable and invisible to the garbage collector, since a board holds millions."""


class Task(Record, frozen=True, kw_only=True):
    """One task. `priority` runs from 0 (first) to 4."""

    key: str
    subject: Annotated[str, _up_to(limits.SUBJECT_CHARS)]
    status: Status
    description: Annotated[str, _up_to(limits.DESCRIPTION_CHARS)] | None = None
    owner: str | None = None
    depends_on: Annotated[tuple[str, ...], _up_to(limits.DEPENDENCIES, 0)]
    scope: Annotated[tuple[_Path, ...], _up_to(limits.SCOPE_GLOBS, 0)] = ()
    changed_files: Annotated[tuple[_Path, ...], _up_to(limits.CHANGED_FILES, 0)] = ()
    blocked_by: Annotated[tuple[_Blocker, ...], _up_to(limits.BLOCKERS, 0)]
    updated_at: Time
    priority: Annotated[int, Meta(ge=0, le=limits.LOWEST_PRIORITY)] = limits.DEFAULT_PRIORITY
    labels: Annotated[tuple[_Label, ...], _up_to(limits.TASK_LABELS, 0)] = ()


class Message(Record, frozen=True, kw_only=True):
    """A piece of mail, or a note on a task. `sender` is `from` on the wire."""

    id: str
    to: str
    sender: str = field(name="from")
    subject: str
    body: str
    at: Time
    task_key: str | None = None
    read_by: tuple[str, ...] = ABSENT
    audience: tuple[str, ...] = ABSENT

    @property
    def is_note(self) -> bool:
        return self.task_key is not None and self.to == NOTE_PREFIX + self.task_key


class Envelope(Record, frozen=True, array_like=True, cache_hash=True):
    """The fields of a message that decide where it is delivered."""

    to: str
    sender: str
    read_by: tuple[str, ...]
    audience: tuple[str, ...]
    task_key: str | None


class Finding(Record, frozen=True, kw_only=True):
    """Something noticed outside the task at hand. `filed_by` is `from` on the wire."""

    id: str
    kind: FindingKind
    title: str
    severity: Severity
    status: FindingStatus
    summary: str
    location: str | None = None
    suggested_fix: str | None = None
    owner: str | None = None
    reason: str | None = None
    snooze_until: Time | None = None
    filed_by: str = field(name="from")
    at: Time

    @property
    def is_closed(self) -> bool:
        return self.status in ("done", "rejected")


class TaskRow(Record, frozen=True, array_like=True):
    """A task, and what the fold remembers of its past."""

    task: Task
    slot: int
    """Its place in the order that tasks were added."""
    touched_at: Time | None
    """Its owner's latest event on it since it became theirs."""
    session: str | None
    """The session that holds it, if the claim is one that a restarted worker may resume."""

    @property
    def claim_clock(self) -> float:
        return self.task.updated_at if self.touched_at is None else self.touched_at


class FindingRow(Record, frozen=True, array_like=True):
    """A finding, and the author and time of its latest line."""

    finding: Finding
    by: str | None
    at: Time


fold_order: Callable[[TaskRow], tuple[float, int]] = attrgetter("task.updated_at", "slot")
