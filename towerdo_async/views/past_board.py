"""A board, or one task, as it stood at an earlier revision."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..core import notes
from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.events import Event, MessageEvent, NonEvent, TaskEvent
from ..core.log.attachments import ATTEMPTS
from ..core.log.decode import decode
from ..core.log.fold import Fold
from ..core.records import STATES, Record, Task
from ..core.rules.restore import Version
from ..core.text import quote
from .chronicle import Step, are_one_write
from .findings import FindingJson
from .history import differences, shortened
from .messages import MessageJson
from .task_detail import task_detail
from .tasks import ListedTask, TaskFilter, TaskLister
from .widen import widen


class PastBoard(Record, frozen=True, omit_defaults=False):
    """The board just before the write that followed a revision."""

    revision: int
    at: float | None
    """The time of its last event."""
    tasks: list[ListedTask]
    """Open ones first; in full if they were named. Who was live is not on record, so `ownerState`
    is null."""
    messages: list[MessageJson]
    """Mail and notes. A result over 32 KB is cut to 2,000 characters here."""
    findings: list[FindingJson]


class Rewind:
    """Folds each log's lines up to the write that would take the board past `revision`."""

    def __init__(self, revision: int) -> None:
        self._fold, self._revision, self._log = Fold(), revision, 0
        self._held: list[Event | NonEvent] = []
        """What has come since that revision. The last of it may belong to the next write."""

    def read(self, log: int, lines: Sequence[bytes]) -> bool:
        """Whether it has arrived."""
        if log != self._log:
            self._fold, self._log, self._held = Fold(), log, []
        fold, start = self._fold, 0
        while start < len(lines):
            frame = fold.frame
            safe = max(self._revision - fold.revision, frame.snapshot_left) if frame.started else 0
            if not safe and fold.revision == self._revision:
                (event,) = decode([lines[start]])
                if isinstance(event, TaskEvent):
                    self._held = _without_lead_in(self._held, event)
                    return True
                if frame.started or isinstance(event, MessageEvent):
                    self._held.append(event)
                    start += 1
                    continue
            fold.feed(lines[start : start + (safe or 1)])
            start += safe or 1
            require_on_record(self._revision, fold.revision)
        return False

    def finish(self) -> Fold:
        self._fold.apply(self._held)
        return self._fold


def require_on_record(revision: int, first_revision: int) -> None:
    if revision < first_revision:
        raise InvalidInput(
            f"the history begins at revision {first_revision}, since the archives before it are "
            "gone",
            f"ask for {first_revision} or later",
            code="pruned",
        )


def state_of(fold: Fold, present: BoardState) -> BoardState:
    """An earlier fold, at the time of its last event."""
    at = _last_time(fold) or present.now
    # With no heartbeats to read, every owner counts as live, so no claim shows as stale.
    return BoardState(fold, at, present.settings, present.session, present.log, lambda: None)


def past_board(board: BoardState, keys: Sequence[str]) -> PastBoard:
    fold = board.fold
    tasks: list[ListedTask] = [task_detail(board, _require_then(fold, key)) for key in keys]
    mail = (m for m in fold.messages.rows.values() if not keys or m.task_key in keys)
    filed = () if keys else fold.findings.rows.values()
    return PastBoard(
        revision=fold.revision,
        at=_last_time(fold),
        tasks=[
            replace(task, owner_state=None) if task.owner_state else task
            for task in tasks or TaskLister(board).select(TaskFilter(STATES))
        ],
        messages=[widen(replace(m, body=shortened(m).body), MessageJson) for m in mail],
        findings=[widen(row.finding, FindingJson) for row in filed],
    )


def earlier_version(key: str, steps: Sequence[Step], revision: int | None) -> Version:
    """Task `key` at `revision`, or else before its latest change. `steps` are those about it."""
    if not steps:
        cause = f"no task {quote(key)} is in the board's history"
        raise InvalidInput(cause, "check the key", code="not_in_history", key=key)
    if revision is None:
        end = next((n for n in reversed(range(len(steps))) if _overwrites(steps[n])), 0)
    else:
        end = sum(step.revision <= revision for step in steps)
    events: list[Event | NonEvent] = [step.event for step in steps[:end]]
    if end < len(steps) and isinstance(following := steps[end].event, TaskEvent):
        events = _without_lead_in(events, following)
    fold = Fold()
    fold.apply(events)
    task = _last_version(steps[:end])
    if task is None or key not in fold.tasks.rows:
        raise _not_then(key, revision)
    thread, messages = fold.threads.rows.get(key), fold.messages.rows
    result = notes.standing_result(task, thread, messages)
    found = notes.newest_first(key, thread, messages)
    return Version(
        task=task,
        input=fold.inputs.rows.get(key),
        notes=[note for note in found if note.subject != notes.RESULT or note == result][::-1],
        history=fold.tasks.rows[key].history,
        latest=_last_version(steps) or task,
    )


def _last_version(steps: Sequence[Step]) -> Task | None:
    return next((step.after for step in reversed(steps) if step.after), None)


def _last_time(fold: Fold) -> float | None:
    return max((event.at for event in fold.recent), default=None)


def _without_lead_in(events: list[Event | NonEvent], write: TaskEvent) -> list[Event | NonEvent]:
    """A write puts a task's input, record, result and reasons before its row: drop those."""
    end = len(events)
    while end and write.op == "upsert" and isinstance(last := events[end - 1], MessageEvent):
        is_own_write = last.message.subject in (notes.NOTE, notes.REOPENED, notes.REMOVED, ATTEMPTS)
        if is_own_write or not are_one_write(last, write):
            break
        end -= 1
    return events[:end]


def _overwrites(step: Step) -> bool:
    if not isinstance(step.before, Task) or step.is_snapshot:
        return False
    return step.after is None or bool(differences(step.before, step.after))


def _require_then(fold: Fold, key: str) -> str:
    if key not in fold.tasks.rows:
        raise _not_then(key, fold.revision)
    return key


def _not_then(key: str, revision: int | None) -> InvalidInput:
    absent = f"was not on the board at revision {revision}"
    cause = "has no earlier version on record" if revision is None else absent
    remedy = "its history shows each version's revision"
    return InvalidInput(f'task "{key}" {cause}', remedy, code="no_such_version", key=key)
