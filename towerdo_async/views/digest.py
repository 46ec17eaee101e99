"""The digest: a checkpoint for a transcript, in which no field grows with the board's history."""

import sys
from collections import Counter
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ..core import fields, limits
from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.events import FindingEvent, TaskEvent
from ..core.finding_state import by_pressure, state_of
from ..core.indexes.findings import Backlog
from ..core.log.fold import Fold
from ..core.records import (
    STATUSES,
    Finding,
    FindingKind,
    FindingStatus,
    Severity,
    Status,
    Task,
)
from ..core.rules.mail import count_unread
from ..core.text import cut, inert
from .fold_order import OpenTasks

INCOMPLETE = (
    "⚠ Incomplete: the board is missing, and this is what a saved digest remembers of it. "
    "A write starts from an empty board at revision 0."
)
DIGEST_BYTES = 1 << 20

_ONE_LINE = r"\A[^\r\n\u2028\u2029\ud800-\udfff]*\Z"
_Count = Annotated[int, Meta(ge=0, le=limits.SAFE_INTEGER)]
_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_Label = Annotated[str, Meta(max_length=limits.LABEL_CHARS, pattern=_ONE_LINE)]


class _Part(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    pass


class DigestTask(_Part, frozen=True, kw_only=True):
    key: Annotated[str, Meta(pattern=rf"\A{fields.KEY_PATTERN}\Z")]
    status: Literal["pending", "in_progress", "blocked"]
    owner: _Label | None = None
    subject: Annotated[str, Meta(min_length=1, max_length=limits.SUBJECT_CHARS, pattern=_ONE_LINE)]


class DigestFinding(_Part, frozen=True, kw_only=True):
    id: _Label
    severity: Severity
    kind: FindingKind
    title: Annotated[str, Meta(max_length=limits.FINDING_TITLE_CHARS, pattern=_ONE_LINE)]
    owner: _Label | None = None
    state: Literal["actionable", "claimed", "snoozed"]
    snooze_until: _Count | _Finite | None = None


class TaskCounts(_Part, frozen=True):
    by_status: Annotated[dict[Status, _Count], Meta(min_length=len(STATUSES))]
    open: _Count


class FindingCounts(_Part, frozen=True):
    actionable: _Count
    claimed: _Count
    snoozed: _Count
    closed: _Count
    retired: _Count


class Counts(_Part, frozen=True):
    tasks: TaskCounts
    findings: FindingCounts
    unread: _Count


class Digest(_Part, frozen=True):
    digest_version: Literal[1]
    schema_version: Literal[1]
    revision: _Count
    identity: _Label
    counts: Counts
    open_tasks: Annotated[list[DigestTask], Meta(max_length=limits.OPEN_TASKS)]
    findings: Annotated[list[DigestFinding], Meta(max_length=limits.OPEN_FINDINGS)]


def digest(board: BoardState, caller: str, fallback: object = None) -> dict[str, Any]:
    if fallback is not None and board.log().size is None:
        return _as_json(read_digest(fallback))  # a board rebuilt from it has no closed rows
    rows, oldest = board.work.open, board.fold.index(OpenTasks).entries
    tasks = [rows[key].task for _, _, key in islice(oldest, limits.OPEN_TASKS)]
    by_status = Counter(board.work.statuses)
    by_status["completed"] = board.state_counts()["done"]
    backlog = board.fold.index(Backlog)
    findings = [(f, state_of(board, f)) for f in by_pressure(board, backlog.open())]
    states = Counter(state for _, state in findings)
    counts = Counts(
        TaskCounts({status: by_status[status] for status in STATUSES}, len(rows)),
        FindingCounts(
            states["actionable"],
            states["claimed"],
            states["snoozed"],
            *backlog.closed_and_retired(board.now),
        ),
        count_unread(board, caller),
    )
    task_rows = [
        DigestTask(key=task.key, status=task.status, owner=task.owner, subject=task.subject)
        for task in tasks
        if task.status != "completed"
    ]
    # The fold lets a finding's text be any length, but one long title would void the digest.
    finding_rows = [
        DigestFinding(
            id=_bounded(finding.id, limits.LABEL_CHARS),
            severity=finding.severity,
            kind=finding.kind,
            title=_bounded(finding.title, limits.FINDING_TITLE_CHARS),
            owner=_bounded(finding.owner or "", limits.LABEL_CHARS) if state == "claimed" else None,
            state=state,
            snooze_until=finding.snooze_until if state == "snoozed" else None,
        )
        for finding, state in findings[: limits.OPEN_FINDINGS]
        if state != "closed"
    ]
    return _as_json(Digest(1, 1, board.fold.revision, caller, counts, task_rows, finding_rows))


def _as_json(saved: _Part) -> dict[str, Any]:
    return msgspec.to_builtins(saved)  # type: ignore[no-any-return]


def read_digest(data: object) -> Digest:
    """Validate a digest, parsed or as JSON text. Its revision becomes a missing board's: 0."""
    try:
        if isinstance(data, str | bytes):
            if len(data) > DIGEST_BYTES:
                raise ValueError(f"it is over {DIGEST_BYTES >> 20} MiB")
            data = msgspec.json.decode(data)
        saved = msgspec.convert(data, Digest)
        _check_counts(saved)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"that is not a board digest ({inert(cut(str(error), 200))})",
            "pass what digest() returned",
        ) from None
    return msgspec.structs.replace(saved, revision=0)


def _check_counts(saved: Digest) -> None:
    counts, rows = saved.counts.tasks, saved.open_tasks
    if counts.open != sum(counts.by_status.values()) - counts.by_status["completed"]:
        raise ValueError("its task counts contradict each other")
    if len({row.key for row in rows}) < len(rows):
        raise ValueError("it lists a task twice")
    listed = Counter[str]([*(row.status for row in rows), *(f.state for f in saved.findings)])
    counted = _as_json(saved.counts.findings) | _as_json(counts)["byStatus"]
    if any(number > counted[name] for name, number in listed.items()):
        raise ValueError("it lists more rows than it counts")


def board_or_fallback(board: BoardState, fallback: object) -> tuple[BoardState, bool]:
    """The board to display, and whether the digest `fallback` stands in for a missing board."""
    if fallback is None or board.log().size is not None:
        return board, False
    saved, fold, now = read_digest(fallback), Fold(), board.now
    for row in saved.open_tasks:
        task = Task(**msgspec.structs.asdict(row), depends_on=(), blocked_by=(), updated_at=now)
        fold.apply([TaskEvent(op="upsert", key=task.key, task=task, at=now)])
    statuses: dict[str, FindingStatus] = {
        "actionable": "open",
        "claimed": "accepted",
        "snoozed": "snoozed",
    }
    for entry in saved.findings:
        values = msgspec.structs.asdict(entry)
        finding = Finding(
            status=statuses[values.pop("state")], summary="", filed_by="?", at=now, **values
        )
        fold.apply([FindingEvent(finding=finding, at=now)])
    fold.revision = fold.lines = 0
    return BoardState(fold, now, board.settings, board.session, board.log, board.peers), True


def _bounded(text: str, width: int) -> str:
    return cut(inert(text[: width + 1]), width)
