"""What tower-do would drop from a task's line, kept in messages that it leaves alone.

A task may have three, each with a fixed id, so that the last one wins: its `record` of our own
fields, its `input` and its `attempts`. Their time is 0, so they push no mail out of an inbox.
"""

from operator import itemgetter
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from .. import limits, notes
from ..events import MessageEvent
from ..fields import FIELDS
from ..gates import as_group, finished, lacks_approval, lacks_review
from ..records import Family, History, Message, Record, Stage, Status, Task
from ..text import cut, iso_time, trim

RECORD, INPUT, ATTEMPTS = "record", "input", "attempts"

_SHARED = {"key", "updated_at", *(name for name, field in FIELDS.items() if field.is_shared)}
OUR_FIELDS = [field for field in msgspec.structs.fields(Task) if field.name not in _SHARED]
_NAMES = [field.name for field in OUR_FIELDS]
_DEFAULTS = tuple([field.default for field in OUR_FIELDS])
_pick_ours = itemgetter(*map(Task.__struct_fields__.index, _NAMES))

# A struct with each of `OUR_FIELDS`, the description if it is too long for the line, and whether
# the fold has changed it since it was written, in which case our next write must write it again.
Extras: Any = msgspec.defstruct(
    "Extras",
    [
        *((f.name, f.type, f.default) for f in OUR_FIELDS),
        ("description", str | None, None),
        ("outdated", bool, False),
    ],
    bases=(Record,),
    module=__name__,
    forbid_unknown_fields=False,
)
NO_EXTRAS = Extras()

# Begins a blocker that is on the line only so that tower-do's agents can see a gate or a time.
_SIGN = "towerdo: "
_SIGNS = (
    f"{_SIGN}needs approval by ",
    f"{_SIGN}needs review by ",
    f"{_SIGN}needs an answer from ",
    f"{_SIGN}not before ",
)
_STATUSES: dict[Stage, tuple[Status, ...]] = {
    "answer": ("blocked",),
    "review": ("blocked",),
    "finished": ("pending", "in_progress"),
    "cancelled": ("completed",),
}
_DECODERS = {
    RECORD: msgspec.json.Decoder(Extras).decode,
    ATTEMPTS: msgspec.json.Decoder(History).decode,
    INPUT: str,
}


def attachment(key: str, kind: str, content: object, by: str | None, now: float) -> MessageEvent:
    body = content if isinstance(content, str) else msgspec.json.encode(content).decode()
    message = notes.note(f"{kind}:{key}", key, kind, body, by or "tower", 0)
    return MessageEvent(message=message, by=by, at=now)


def is_attachment(message: Message) -> bool:
    return message.subject in _DECODERS and message.id == f"{message.subject}:{message.task_key}"


def content_of(message: Message) -> Any:
    """None if it cannot be read."""
    try:
        return _DECODERS[message.subject](message.body)
    except (ValueError, RecursionError):
        return None


def extras_of(task: Task) -> Any:
    is_long = task.description is not None and len(task.description) > limits.DESCRIPTION_CHARS
    return Extras(*_pick_ours(astuple(task)), task.description if is_long else None)


def for_the_line(task: Task, now: float) -> Task:
    """`task` as tower-do can read it."""
    if task.description is not None and len(task.description) > limits.DESCRIPTION_CHARS:
        task = replace(task, description=_beginning(task.description))
    if (task.approver or task.stage or task.not_before) and task.status != "completed":
        signs = [cut(_SIGN + sign, limits.BLOCKER_CHARS) for sign in _signs(task, now)]
        task = replace(task, blocked_by=(*task.blocked_by, *signs)[: limits.BLOCKERS])
    return task


def from_the_line(task: Task, extras: Any, family: Family | None) -> Task:
    """The task that a line stands for, given its record and its subtasks."""
    if extras is not None:
        task = _filled(task, extras)
    if task.stage and task.status not in _STATUSES[task.stage]:
        task = replace(task, stage=None)
    if task.group:
        return as_group(task, family)
    is_unchecked = task.status == "completed" and task.stage is None
    if is_unchecked and (task.held or lacks_approval(task) or lacks_review(task)):
        return finished(task)
    return task


def without_signs(blockers: tuple[str, ...]) -> tuple[str, ...]:
    return tuple([reason for reason in blockers if not reason.startswith(_SIGNS)])


def _filled(task: Task, extras: Any) -> Task:
    """`task` with what its line lacks taken from its record."""
    *recorded, description, _ = astuple(extras)
    lacking: dict[str, Any] = {}
    if list(written := _pick_ours(astuple(task))) != recorded:
        for name, ours, kept, default in zip(_NAMES, written, recorded, _DEFAULTS, strict=True):
            if ours == default != kept:
                lacking[name] = kept
    if description is not None and task.description == _beginning(description):
        lacking["description"] = description
    if task.blocked_by and (real := without_signs(task.blocked_by)) != task.blocked_by:
        lacking["blocked_by"] = real
    return replace(task, **lacking) if lacking else task


def _beginning(description: str) -> str:
    return trim(description[: limits.DESCRIPTION_CHARS])


def _signs(task: Task, now: float) -> list[str]:
    signs = []
    if lacks_approval(task):
        signs.append(f"needs approval by {task.approver}")
    if task.stage == "review":
        signs.append(f"needs review by {task.reviewer}")
    if task.stage == "answer":
        signs.append(f"needs an answer from {task.asked_of}")
    if task.not_before is not None and now < task.not_before:
        signs.append(f"not before {iso_time(task.not_before)}")
    return signs
