"""The lines of a board's logs as steps: each event, with the task that it replaced and left."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from ..core import limits, notes
from ..core.events import Event, MessageEvent, NonEvent, TaskEvent
from ..core.log.attachments import ATTEMPTS, RECORD, extras_of, is_attachment, without_signs
from ..core.log.decode import decode
from ..core.log.fold import Fold
from ..core.log.header import Frame
from ..core.log.tables import Tables
from ..core.records import Task

_NOT_A_TASK = b'{"kind":"message"', b'{"kind":"finding"'
# Searching for more keys than this takes longer than decoding.
_MOST_KEYS_SEARCHED = 8


class Step(NamedTuple):
    revision: int
    """The board's, just after the event."""
    event: Event
    before: Task | UnsetType | None = None
    """What a task event replaced; unset if that lies further back than was read."""
    after: Task | None = None
    """What a task event left, with the fields that only its record holds."""
    note: str | None = None
    """The kind of note that was written along with a task event."""
    is_snapshot: bool = False
    """A compaction's copy of a row: a state, and not something that happened."""


class Miscounted(Exception):
    """A log that was skimmed has lines that do not fold, so it has to be read in full."""


def key_of(event: Event) -> str | None:
    """The task that an event is about."""
    if isinstance(event, TaskEvent):
        return event.task.key if event.task and event.op == "upsert" else event.key
    return event.message.task_key if isinstance(event, MessageEvent) else None


def _are_one_write(note: MessageEvent, event: TaskEvent) -> bool:
    is_same_task = note.message.is_note and note.message.task_key == event.key
    return is_same_task and (note.at, note.by) == (event.at, event.by)


def without_lead_in(events: list[Event | NonEvent], write: TaskEvent) -> list[Event | NonEvent]:
    """A write puts a task's input, record, result and reasons before its row: drop those."""
    end = len(events)
    while end and write.op == "upsert" and isinstance(last := events[end - 1], MessageEvent):
        is_separate = last.message.subject in (notes.NOTE, notes.REOPENED, notes.REMOVED, ATTEMPTS)
        if is_separate or not _are_one_write(last, write):
            break
        end -= 1
    return events[:end]


def recent_steps(fold: Fold) -> list[Step]:
    """The last events of the live log, which the fold keeps, so they cost no reading."""
    header = fold.frame.header
    since_snapshot = fold.lines - fold.skipped - (header.snapshot_lines + 1 if header else 0)
    events = fold.recent[-since_snapshot:] if since_snapshot > 0 else []
    revision = fold.revision - sum(type(event) is TaskEvent for event in events)
    return list(_Versions(revision, is_partial=revision > 0).follow(events))


class Chronicle:
    """Turns each log's lines into steps, oldest log first: all of them, or those about `keys`.

    With `skim`, lines that cannot be about `keys`, or that come before revision `start`, are
    counted and not decoded, which is several times as fast. The count can only be too high, so
    it is right if it comes to the revision on record.
    """

    def __init__(self, keys: Collection[str] = (), *, skim: bool = False, start: int = 0) -> None:
        self._keys, self._skim, self._start = frozenset(keys), skim, start
        self._quoted_keys = [f'"{key}"'.encode() for key in keys]
        self._log, self._frame, self._versions = -1, Frame(), _Versions(0)

    def read(self, log: int, lines: Sequence[bytes]) -> Iterator[Step]:
        if log != self._log:
            self._log, self._frame = log, Frame()
        was_started, versions = self._frame.started, self._versions
        snapshot, events = self._frame.split(lines)
        if not was_started and (header := self._frame.header):
            if log:
                self.confirm(header.revision)
            versions.revision = header.revision
        if versions.revision >= self._start and self._may_name_keys(snapshot):
            yield from versions.follow(decode(snapshot), self._keys, is_snapshot=True)
        is_early = versions.revision + len(events) < self._start
        if self._skim and (is_early or not self._may_name_keys(events)):
            versions.revision += sum([not line.startswith(_NOT_A_TASK) for line in events])
            if is_early:
                self._versions = _Versions(versions.revision, is_partial=True)
        else:
            versions.is_partial |= bool(snapshot) and versions.revision < self._start
            yield from versions.follow(decode(events), self._keys)

    def confirm(self, revision: int) -> None:
        """Call with the revision that the lines so far are known to add up to."""
        if self._skim and revision != self._versions.revision:
            raise Miscounted

    def _may_name_keys(self, lines: Sequence[bytes]) -> bool:
        if not 0 < len(self._quoted_keys) <= _MOST_KEYS_SEARCHED:
            return True
        data = b"".join(lines)
        escapes = b"\\" in data and b"\\u00" in data  # JSON may spell any letter of a key so
        return escapes or any(key in data for key in self._quoted_keys)


class _Versions:
    """The latest version of each task, derived as the fold derives it."""

    def __init__(self, revision: int, *, is_partial: bool = False) -> None:
        self.revision = revision
        self.is_partial = is_partial
        """Earlier lines were not read, so a task or its record may be unknown."""
        self._tables = Tables()
        self._tasks: dict[str, Task | None] = {}
        self._with_record: set[str] = set()
        self._last_note: MessageEvent | None = None

    def follow(
        self,
        events: Iterable[Event | NonEvent],
        keys: Collection[str] = (),
        *,
        is_snapshot: bool = False,
    ) -> Iterator[Step]:
        for event in events:
            if isinstance(event, NonEvent):
                continue
            if type(event) is TaskEvent and not is_snapshot:
                self.revision += 1
            if keys and key_of(event) not in keys:
                continue
            if type(event) is TaskEvent:
                yield self._write(event, is_snapshot)
                continue
            after = None
            if type(event) is MessageEvent and (key := event.message.task_key):
                if not is_attachment(event.message):
                    self._last_note = event
                elif event.message.subject == RECORD:
                    self._tables.put_note(event.message, key, event.at)
                    self._with_record.add(key)
                    # In a snapshot a record follows its row. Elsewhere the row is yet to come.
                    if is_snapshot and key in self._tables.tasks.rows:
                        after = self._tasks[key] = self._derived(key)
            yield Step(self.revision, event, None, after, None, is_snapshot)

    def _write(self, event: TaskEvent, is_snapshot: bool) -> Step:
        key, after = key_of(event) or event.key, None
        before = self._tasks.get(key, UNSET if self.is_partial else None)
        if event.task is None or event.op == "remove":
            self._tables.remove_task(key)
        elif key in self._with_record:
            self._tables.put_task(event, event.task)
            after = self._derived(key)
        else:
            after = event.task
            if is_snapshot:
                self._tables.put_task(event, after)
            if self.is_partial and after.blocked_by:
                after = replace(after, blocked_by=without_signs(after.blocked_by))
        if self.is_partial and after and isinstance(before, Task):
            before = self._comparable(before, after)
        self._tasks[key] = after
        note, self._last_note = self._last_note, None
        subject = note.message.subject if note and _are_one_write(note, event) else None
        return Step(self.revision, event, before, after, subject, is_snapshot)

    def _derived(self, key: str) -> Task:
        row = self._tables.tasks.rows[key]
        if not (row.task.group and row.written):
            return row.task
        # A group's subtasks may not have been read, so take its status from its own line.
        record = self._tables.extras.rows.get(key)
        stage = row.written.stage or (record and record.stage)
        return replace(row.task, status=row.written.status, stage=stage)

    def _comparable(self, before: Task, after: Task) -> Task | UnsetType:
        """`before`, allowing for what a record that was not read may hold."""
        if after.key not in self._with_record:
            # Our fields change only with the record, so one of these lines merely lacks them.
            return before if extras_of(before) == extras_of(after) else UNSET
        start, whole = before.description or "", after.description or ""
        if (
            len(start) <= limits.DESCRIPTION_CHARS < len(whole)
            and start
            and whole.startswith(start)
        ):
            return replace(before, description=whole)
        return before
