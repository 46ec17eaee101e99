"""The fold: the rows that a log's lines add up to, updated in place as more arrive."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, TypeVar

from msgspec.structs import replace

from .. import limits
from ..events import BLANK, Event, FindingEvent, MessageEvent, NonEvent, TaskEvent, encode
from ..identity import EVERYONE
from ..indexes.owners import Owners
from ..records import ABSENT, NOTE_PREFIX, FindingRow, Message
from .columns import IS_UNTOUCHED, TASKS
from .decode import decode
from .header import Frame, Header
from .lines import lines_of
from .tables import Tables

Index = TypeVar("Index")
Argument = TypeVar("Argument")
Result = TypeVar("Result")
# A short path takes thrice its text as a string, so a log of long receipts is kept packed.
LONG_RECEIPT = 8
PACK_EVERY = 200


class WouldBlock(Exception):
    """What was tried on the event loop has to be done in a thread."""


class Fold(Tables):
    def __init__(self) -> None:
        super().__init__()
        self.trail: list[Event] = []
        """Ends with the recent events. Trimmed by making a new list, so a savepoint copies none."""
        self.frame = Frame()
        self.revision = 0
        self.skipped = 0
        self.lines = 0
        self.is_rebased = False
        """It remembers recent events that a fresh fold of the compacted log would not."""
        self._bulky: set[str] = set()
        self._is_inline = False
        self._indexes: dict[Callable[[Fold], Any], Any] = {}

    @property
    def recent(self) -> list[Event]:
        return self.trail[-limits.RECENT_EVENTS :]

    def index(self, kind: "Callable[[Fold], Index]") -> Index:
        """The fold's one index of this kind, built on first use."""
        index: Index | None = self._indexes.get(kind)
        if index is None:
            self.require_thread()
            index = self._indexes[kind] = kind(self)
        return index

    def run_inline(self, work: Callable[[Argument], Result], argument: Argument) -> Result:
        """Try `work` on the event loop. It raises `WouldBlock` rather than stall it."""
        self._is_inline = True
        try:
            return work(argument)
        finally:
            self._is_inline = False

    def require_thread(self, is_needed: bool = True) -> None:
        """Call before work that may block or grow with the board."""
        if is_needed and self._is_inline:
            raise WouldBlock

    def read(self, data: bytes) -> None:
        """Fold the log's next whole lines, given in one piece."""
        self.feed(lines_of(data))
        if len(self._bulky) >= PACK_EVERY:
            if self._indexes.keys() <= {Owners}:  # any other may hold the rows
                self.tasks.pack(self._bulky, TASKS)
            self._bulky.clear()

    def feed(self, lines: Sequence[bytes]) -> None:
        """Fold the log's next physical lines."""
        header = self.frame.header
        snapshot, events = self.frame.split(lines)
        if self.frame.header is not None and header is None:
            self.revision = self.frame.header.revision
            self.lines += 1
        if snapshot:
            revision = self.revision
            self.apply(decode(snapshot))
            self.revision = revision
        self.apply(decode(events))

    def append(self, events: Sequence[Event]) -> None:
        """Fold events that are about to be written, as `feed` will fold their lines."""
        if self.frame.started and not self.frame.snapshot_left:
            self.apply(events)
        else:
            self.feed(encode(events).splitlines())

    def rebase(self, header: Header, skipped: int) -> None:
        """Stand at the end of the snapshot of a log that was compacted from this very fold."""
        self.frame, self.is_rebased = Frame(started=True, header=header), True
        self.skipped, self.lines = skipped, header.snapshot_lines + 1
        # A snapshot line counts as its owner's, so there every claim has a clock of its own.
        for key in list(compress(self.tasks.rows, self.tasks.column(IS_UNTOUCHED))):
            row = self.tasks.rows[key]
            self.tasks.put(key, replace(row, touched_at=row.claim_clock))
        for table in (self.threads, self.extras, self.inputs):
            for key in [key for key in table.rows if key not in self.tasks.rows]:
                table.put(key, None)

    def apply(self, events: Sequence[Event | NonEvent]) -> None:
        # The hot loop of a cold fold, hence the locals.
        put_task, last_seen = self.put_task, self.last_seen.rows
        messages, is_mail_followed = self.messages.rows, self.messages.is_followed
        seen: dict[str | None, float] = {}
        task_events, non_events, never = 0, 0, -math.inf
        for event in events:
            if type(event) is TaskEvent:
                task_events += 1
                by, at, task = event.by, event.at, event.task
                if task is None or event.op == "remove":
                    self.remove_task(event.key)
                else:
                    put_task(event, task)
                    if task.changed_files and len(task.changed_files) > LONG_RECEIPT:
                        self._bulky.add(task.key)
                if event.authors is not None:
                    # The snapshot's lines so far name owners, who need not have written anything.
                    for name in list(last_seen):
                        self.last_seen.put(name, None)
                    seen.clear()
                    seen.update(event.authors)
                    continue
            elif type(event) is MessageEvent:
                by, at, message = event.by, event.at, event.message
                if (key := message.task_key) is not None and message.to == NOTE_PREFIX + key:
                    self.put_note(message, key, at)
                elif is_mail_followed or message.to == EVERYONE:
                    self._put_mail(message)
                else:
                    messages[message.id] = message
            elif type(event) is FindingEvent:
                by, at = event.by, event.at
                self._put_finding(event)
            else:
                non_events += 1
                if event is not BLANK:
                    self.skipped += 1
                    self.lines += 1
                continue
            if seen.get(by, never) < at:
                seen[by] = at
        self.revision += task_events
        self.lines += len(events) - non_events
        for by, at in seen.items():
            if by is not None and (by not in last_seen or last_seen[by] < at):
                self.last_seen.put(by, at)
        if non_events:
            events = [event for event in events if type(event) is not NonEvent]
        self.trail += events[-limits.RECENT_EVENTS :]  # type: ignore[arg-type]
        if len(self.trail) > 2 * limits.RECENT_EVENTS:
            self.trail = self.recent

    def _put_mail(self, message: Message) -> None:
        if message.to == EVERYONE and message.audience is ABSENT:
            message = replace(message, audience=self._audience_for(message))
        self.messages.put(message.id, message)

    def _audience_for(self, broadcast: Message) -> tuple[str, ...]:
        old = self.messages.rows.get(broadcast.id)
        if old is not None and old.audience is not ABSENT:
            return old.audience
        return self.index(Owners).audience(broadcast.sender)

    def _put_finding(self, event: FindingEvent) -> None:
        old = self.findings.rows.get(event.finding.id)
        latest = event if old is None or old.by is None or old.at < event.at else old
        self.findings.put(event.finding.id, FindingRow(event.finding, latest.by, latest.at))


class Savepoint:
    """Lets a fold take lines that may not last. End it, once, with `keep` or `roll_back`."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._counters = fold.revision, fold.skipped, fold.lines, fold.slots
        self._frame, self._trail = replace(fold.frame), (fold.trail, len(fold.trail))
        self._mark = len(fold.journal.replaced)
        fold.journal.savepoints += 1

    def keep(self) -> None:
        journal = self._fold.journal
        journal.savepoints -= 1
        if not journal.savepoints:
            journal.replaced.clear()

    def roll_back(self) -> None:
        fold, replaced = self._fold, self._fold.journal.replaced
        for table, key, old in reversed(replaced[self._mark :]):
            table.put(key, old)
        del replaced[self._mark :]
        self.keep()
        fold.revision, fold.skipped, fold.lines, fold.slots = self._counters
        fold.frame, (fold.trail, length) = self._frame, self._trail
        del fold.trail[length:]
