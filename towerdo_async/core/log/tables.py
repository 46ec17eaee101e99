"""The tables of a fold, and how a task's line and its notes change them."""

from typing import Any

from msgspec.structs import replace

from .. import limits, notes
from ..attempts import advanced
from ..events import TaskEvent
from ..gates import is_finished, place_in_family, recounted
from ..notes import Thread
from ..records import NO_HISTORY, Family, FindingRow, History, Message, Task, TaskRow
from .attachments import ATTEMPTS, INPUT, NO_EXTRAS, content_of, from_the_line, is_attachment
from .table import Journal, Table


class Tables:
    def __init__(self) -> None:
        self.journal = Journal()
        self.tasks: Table[TaskRow] = Table(self.journal)
        self.messages: Table[Message] = Table(self.journal)
        self.findings: Table[FindingRow] = Table(self.journal)
        self.threads: Table[Thread] = Table(self.journal)
        self.extras: Table[Any] = Table(self.journal)
        self.inputs: Table[str] = Table(self.journal)
        self.families: Table[Family] = Table(self.journal)
        self.last_seen: Table[float] = Table(self.journal)
        self.slots = 0

    @property
    def tables(self) -> tuple[Table[Any], ...]:
        about_tasks = self.threads, self.extras, self.inputs, self.families
        return self.tasks, self.messages, self.findings, *about_tasks, self.last_seen

    def put_task(self, event: TaskEvent, written: Task) -> None:
        key, owner, at, task = written.key, written.owner, event.at, written
        old, line = self.tasks.rows.get(key), None
        if key in self.extras.rows or task.group or task.stage or task.approver or task.reviewer:
            task = self._derived(old, written)
            line = None if task is written else written
        touched_at = at if owner and event.by == owner else None
        session, by_worker = event.session, event.worker
        if old is None:
            slot = self.slots = self.slots + 1
            before, history, is_claim = None, NO_HISTORY, False
        else:
            slot, before, history = old.slot, old.task, old.history
            is_claim = session is not None and session != old.session
            if before.owner == owner:
                if touched_at is None or (old.touched_at is not None and at < old.touched_at):
                    touched_at = old.touched_at
                if task.status == "in_progress" and old.session and not session:
                    session, by_worker, is_claim = old.session, old.by_worker, False
            if key in self.threads.rows:
                self._review_result(before, task)
        if event.history is not None:
            history = _fitted(event.history, task, at)
        elif history is not NO_HISTORY or task.status == "in_progress":
            history = advanced(history, before, task, event.by, at, is_claim)
        self.tasks.put(key, TaskRow(task, slot, touched_at, session, history, by_worker, line))
        if task.parent or (before is not None and before.parent):
            self._recount(before, task)

    def remove_task(self, key: str) -> None:
        if (old := self.tasks.rows.get(key)) is None:
            return
        self.tasks.put(key, None)
        self._recount(old.task, None)
        if key in self.threads.rows or key in self.extras.rows or old.history.failures:
            self._drop_notes(key)
            self.extras.put(key, None)
            self.inputs.put(key, None)

    def put_note(self, note: Message, key: str, at: float) -> None:
        if is_attachment(note) and (content := content_of(note)) is not None:
            self.messages.put(note.id, None)  # one that could not be read was kept as a note
            self._attach(key, note.subject, content, is_snapshot=at == 0)
            return
        row = self.tasks.rows.get(key)
        if row is None or note.subject == notes.REMOVED:
            self._drop_notes(key)
        elif note.subject == notes.REOPENED:
            self._void_result(key)
        else:
            self._add_note(note, key)
            # A result need not move the clock, since its task's line follows.
            is_work = note.subject != notes.RESULT and note.sender == row.task.owner
            if is_work and row.claim_clock < note.at:
                self.tasks.put(key, replace(row, touched_at=note.at))

    def _derived(self, old: TaskRow | None, written: Task) -> Task:
        extras = self.extras.rows.get(written.key)
        if extras is not None and old is not None:
            extras = self._outdate(extras, old.written or old.task, written)
        return from_the_line(written, extras, self.families.rows.get(written.key))

    def _outdate(self, extras: Any, old: Task, new: Task) -> Any:
        """Another writer's change of status voids what the record says about the old status."""
        if old.status == new.status:
            return extras
        current = replace(extras, stage=new.stage, reviewed=new.reviewed, delivered=new.delivered)
        if old.status == "completed":
            current = replace(current, approved=new.approved)
        if current != extras:
            self.extras.put(new.key, current := replace(current, outdated=True))
        return current

    def _review_result(self, old: Task, new: Task) -> None:
        """A result stands only if the write that finished its task brought it."""
        if is_finished(old) != (is_now_finished := is_finished(new)):
            thread = self.threads.rows[new.key]
            result = self.messages.rows.get(thread.result or "")
            if result is not None and not (is_now_finished and result.at == new.updated_at):
                self._void_result(new.key)
        elif old.subject != new.subject or old.description != new.description:
            result = notes.standing_result(old, self.threads.rows[new.key], self.messages.rows)
            if result and (name := notes.renamed(result, new)) != result.id:
                self._add_note(replace(result, id=name), new.key)

    def _void_result(self, key: str) -> None:
        if (thread := self.threads.rows.get(key)) and thread.result and not thread.is_void:
            self.threads.put(key, replace(thread, is_void=True))

    def _add_note(self, note: Message, key: str) -> None:
        old = self.messages.rows.get(note.id)
        self.messages.put(note.id, note)
        if old is not None and old.to == note.to and old.is_note:
            return
        if (thread := self.threads.rows.get(key)) is None:
            result = note.id if note.subject == notes.RESULT else None
            self.threads.put(key, Thread([note.id], 1, result))
            return
        ids, length, result, is_void = thread.ids, thread.length, thread.result, thread.is_void
        ids[length:] = [note.id]
        if note.subject == notes.RESULT:
            if result and (serial := notes.serial_of(result)) and note.id.endswith(serial):
                self.messages.put(result, None)
            result, is_void = note.id, False
        self.threads.put(key, Thread(ids, length + 1, result, is_void))

    def _drop_notes(self, key: str) -> None:
        for note in list(notes.newest_first(key, self.threads.rows.get(key), self.messages.rows)):
            self.messages.put(note.id, None)
        self.threads.put(key, Thread([]))

    def _attach(self, key: str, kind: str, content: Any, *, is_snapshot: bool) -> None:
        row = self.tasks.rows.get(key)
        if kind == INPUT:
            self.inputs.put(key, content or None)
        elif kind != ATTEMPTS:
            self.extras.put(key, None if content == NO_EXTRAS else content)
            # A snapshot has the row first. In a write the row follows, and the two apply together.
            if row is not None and is_snapshot:
                self._recount(*self._derive_again(row))
        elif row is None:
            self._drop_notes(key)
        else:
            history = _fitted(content, row.task, row.history.started or row.claim_clock)
            self.tasks.put(key, replace(row, history=history))

    def _derive_again(self, row: TaskRow) -> tuple[Task, Task]:
        """Bring a row up to date with its record and its subtasks. Returns its old and new task."""
        key, written = row.task.key, row.written or row.task
        task = from_the_line(written, self.extras.rows.get(key), self.families.rows.get(key))
        if task != row.task:
            line = None if task is written else written
            history = _fitted(row.history, task, row.claim_clock)
            self.tasks.put(key, replace(row, task=task, written=line, history=history))
        return row.task, task

    def _recount(self, old: Task | None, new: Task | None) -> None:
        """Carry a subtask's change to its parent, and on up through any groups that it changes."""
        changes = [(old, new)]
        for _ in range(2 * limits.SUBTASK_DEPTH):  # another writer could have made a loop
            if not changes:
                return
            old, new = changes.pop()
            if place_in_family(old) == place_in_family(new):
                continue
            for parent, family in self._families_after(old, new).items():
                self.families.put(parent, family if family.total else None)
                if (row := self.tasks.rows.get(parent)) and row.task.group:
                    changes.append(self._derive_again(row))

    def _families_after(self, old: Task | None, new: Task | None) -> dict[str, Family]:
        after: dict[str, Family] = {}
        if old and old.parent:
            after[old.parent] = recounted(self.families.rows.get(old.parent), old, -1)
        if new and new.parent:
            is_joining = new.parent not in after
            family = recounted(after.get(new.parent) or self.families.rows.get(new.parent), new, 1)
            if is_joining:
                family.keys[family.length :] = [new.key]
                family = replace(family, length=family.length + 1)
            after[new.parent] = family
        return after


def _fitted(history: History, task: Task, since: float) -> History:
    """A stored history may be older than its task's line, which says if an attempt is under way."""
    if (history.started is not None) == (task.status == "in_progress"):
        return history
    return replace(history, started=since if history.started is None else None)
