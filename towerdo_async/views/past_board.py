"""A board as it stood at an earlier revision."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.events import Event, MessageEvent, NonEvent, TaskEvent
from ..core.log.decode import decode
from ..core.log.fold import Fold
from ..core.records import STATES, Record
from .chronicle import without_lead_in
from .events import shortened
from .findings import FindingJson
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
        """Returns whether it has reached that write."""
        if log != self._log:
            self._fold, self._log, self._held = Fold(), log, []
        fold, start = self._fold, 0
        while start < len(lines):
            frame = fold.frame
            # So many lines cannot take the fold past the revision.
            safe = max(self._revision - fold.revision, frame.snapshot_left) if frame.started else 0
            if not safe and fold.revision == self._revision:
                (event,) = decode([lines[start]])
                if isinstance(event, TaskEvent):
                    self._held = without_lead_in(self._held, event)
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


def past_state(fold: Fold, present: BoardState) -> BoardState:
    """An earlier fold, at the time of its last event."""
    at = _last_time(fold) or present.now
    # With no heartbeats to read, every owner counts as live, so no claim shows as stale.
    return BoardState(fold, at, present.settings, present.session, present.log, lambda: None)


def past_board(board: BoardState, keys: Sequence[str]) -> PastBoard:
    fold = board.fold
    for key in keys:
        if key not in board.rows:
            raise no_such_version(key, fold.revision)
    tasks: list[ListedTask] = [task_detail(board, key) for key in keys]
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


def _last_time(fold: Fold) -> float | None:
    return max((event.at for event in fold.recent), default=None)


def no_such_version(key: str, revision: int | None) -> InvalidInput:
    absent = f"was not on the board at revision {revision}"
    cause = "has no earlier version on record" if revision is None else absent
    remedy = "its history shows each version's revision"
    return InvalidInput(f'task "{key}" {cause}', remedy, code="no_such_version", key=key)
