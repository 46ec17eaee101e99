"""What can be asked about one task. A `View` and a rule's `BoardState` answer alike."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, overload

from msgspec.structs import replace

from . import notes, readiness
from .attempts import Attempt, attempts_of
from .errors import InvalidInput
from .notes import Thread
from .records import Family, Message, State, Task, TaskRow
from .values import digest, from_json

T = TypeVar("T")

_BLOCKED_STATES = ("waiting", "scheduled", "needs_approval")


class Progress(NamedTuple):
    """How far a task's own subtasks have got."""

    total: int
    done: int
    cancelled: int


class TaskFacts:
    _rows: Mapping[str, TaskRow]
    _threads: Mapping[str, Thread]
    _messages: Mapping[str, Message]
    _inputs: Mapping[str, str]
    _families: Mapping[str, Family]

    def state(self, key: str) -> State:
        raise NotImplementedError

    def find(self, key: str) -> Task | None:
        row = self._rows.get(key)
        return None if row is None else row.task

    def unresolved(self, key: str) -> list[str]:
        """The dependencies of task `key` that are unfinished, cancelled or missing."""
        return readiness.unresolved(self._rows[key].task, self.find)

    def blockers(self, key: str) -> list[str]:
        """The blockers of task `key`, but for those that name a task which is done."""
        return readiness.blockers(self._rows[key].task, self.find)

    def is_blocked(self, key: str) -> bool:
        """Whether task `key` is open, and is parked or waits for something."""
        task = self._rows[key].task
        if task.status == "in_progress":
            return bool(self.unresolved(key) or self.blockers(key))
        return task.status == "blocked" or self.state(key) in _BLOCKED_STATES

    def children(self, key: str) -> list[Task]:
        """The subtasks of task `key`, in the order added."""
        found = readiness.subtasks(key, self._families, self.find)
        return sorted(found, key=lambda task: self._rows[task.key].slot)

    def progress(self, key: str) -> Progress:
        """How many subtasks task `key` has, and how many are done or cancelled."""
        if (family := self._families.get(key)) is None:
            return Progress(0, 0, 0)
        done = family.total - family.open - family.cancelled
        return Progress(family.total, done, family.cancelled)

    def sources(self, key: str) -> Iterator[str]:
        """The tasks whose results task `key` builds on.

        Those are its dependencies, its ancestors' and its subtasks, with each group's subtasks in
        its place. Cancelled tasks are left out.
        """
        task = self._rows[key].task
        line = (task, *readiness.ancestors(task, self.find))
        dependencies = filter(None, (self.find(k) for member in line for k in member.depends_on))
        under = partial(readiness.subtasks, families=self._families, find=self.find)
        # Depth first, so that the first few are found without opening every group.
        levels = [under(key), iter(sorted(dependencies, key=attrgetter("group")))]
        seen = {key}
        while levels:
            if (found := next(levels[-1], None)) is None:
                levels.pop()
            elif found.key not in seen:
                seen.add(found.key)
                if found.group:
                    levels.append(under(found.key))
                elif found.stage != "cancelled":
                    yield found.key

    def attempts(self, key: str) -> list[Attempt]:
        """Each run of task `key`, oldest first, up to the latest 256."""
        return attempts_of(self._rows[key])

    @overload
    def input(self, key: str) -> Any: ...
    @overload
    def input(self, key: str, type: type[T]) -> T: ...
    @overload
    def input(self, key: str, type: Any) -> Any: ...
    def input(self, key: str, type: Any = Any) -> Any:
        """The input of task `key` as `type`. A task with none has None."""
        try:
            return from_json("input", self.input_json(key) or "null", type)
        except InvalidInput as error:
            raise error.on_task(key) from None

    def input_json(self, key: str) -> str | None:
        """The input of task `key` as JSON text, if it has one."""
        expected = self._rows[key].task.input_digest
        text = self._inputs.get(key) if expected else None
        return text if text is not None and digest(text) == expected else None

    @overload
    def result(self, key: str) -> str | None: ...
    @overload
    def result(self, key: str, type: type[T]) -> T | None: ...
    @overload
    def result(self, key: str, type: Any) -> Any: ...
    def result(self, key: str, type: Any = str) -> Any:
        """What task `key` was finished with, as `type`. As `str`, a value is its JSON.

        None if it has no result, or was reopened since. Work that awaits review has its result.
        """
        if (note := self.result_note(key)) is None:
            return None
        try:
            return notes.value_of(note).read(type)
        except InvalidInput as error:
            raise error.on_task(key) from None

    def result_note(self, key: str) -> Message | None:
        return notes.standing_result(self.find(key), self._threads.get(key), self._messages)

    def notes(self, key: str) -> list[Message]:
        """The notes on task `key`, oldest first. `subject` says what kind each is."""
        return list(self.newest_notes(key))[::-1]

    def newest_notes(self, key: str) -> Iterator[Message]:
        return notes.newest_first(key, self._threads.get(key), self._messages)

    def last_note(self, key: str, *subjects: str) -> Message | None:
        return next((note for note in self.newest_notes(key) if note.subject in subjects), None)

    def notes_to_show(self, key: str, count: int) -> tuple[list[Message], bool]:
        """The last `count` notes, newest first, with void results named so; and if more exist."""
        standing = self.result_note(key)
        found = [
            replace(note, subject=notes.VOID_RESULT)
            if note.subject == notes.RESULT and note != standing
            else note
            for note in islice(self.newest_notes(key), count + 1)
        ]
        return found[:count], len(found) > count

    def handover(self, key: str) -> list[Message]:
        """What the next holder of task `key` must read first, oldest first.

        That is each question and answer, the last rejection and the last failure.
        """
        last = (
            self.last_note(key, notes.REJECTION),
            self.last_note(key, notes.FAILURE, notes.ATTEMPT),
        )
        talk = notes.QUESTION, notes.ANSWER
        return [note for note in self.notes(key) if note.subject in talk or note in last]
