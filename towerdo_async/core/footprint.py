"""What a commit read and what it changed, so that a store can merge commits that do not meet.

A commit decided on an old fold is still right if no later commit changed anything that it read.
Reads are recorded as rules make them, through a stand-in for the fold. Whatever the stand-in does
not know counts as the whole board, so a new rule can be slow but never wrong. Changes come from the
fold's own journal, and so include all that the fold derives.

Three things are relaxed on purpose. A claim ignores tasks that became ready at its own priority. A
parent's count of open subtasks may be too high, though never when it should be zero. And
`Work.claimed_in` serves only to find the claims of sessions that have ended.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, cast
from zlib import crc32

from . import limits, readiness
from .board_state import BoardState, Log
from .gates import is_done
from .indexes.queues import Queue, Selection
from .indexes.work import Work
from .liveness import Heartbeat
from .log.fold import Fold
from .records import OPTIONAL, Family, State, Task, TaskRow

# A task is named by its key, which stands for its row, notes, record, input and subtasks. The other
# names begin with a character that no key has.
_MESSAGE = "#"  # and its id
_AUTHOR = "^"  # and an identity, which has now written
_WAITERS = "<"  # and a key: the tasks that wait for it
_READY = "+"  # and a priority: an unowned task may have become ready
_ASSIGNED = "@"  # and an identity: one of its tasks may have become ready
_HELD = "!"  # and an identity: its tasks under a runner
_GROWTH, _NEW_GATE, _WORKER_CLAIM = "*growth", "*gate", "*claim"

# Past these, to name the whole board costs less than to name its parts.
MOST_NAMES, MOST_VISITS = 2_000, 256


class Footprint(NamedTuple):
    """Hashes of names, where None stands for the whole board. A collision is only a conflict."""

    reads: list[int] | None
    writes: list[int] | None
    claims: bool = False
    """Whether it looked for a task in a queue."""


EVERYTHING = Footprint(None, None)


class _TooWide(Exception):
    """A change has more consequences than are worth listing."""


class _Reads:
    def __init__(self) -> None:
        self.names = set[str]()
        self.states = set[str]()
        """Tasks whose state was read, which rests on other tasks too."""
        self.is_whole = False
        self.counts_open = self.seeks_lost_claims = self.has_heartbeats = False
        self.queue_head: int | None = None
        """The worst priority found at the head of a queue of unowned tasks."""


class _StandIn:
    """Passes on whatever a subclass does not define, as a read of the whole board."""

    def __init__(self, real: Any, reads: _Reads) -> None:
        self._real, self._reads = real, reads

    def __getattr__(self, name: str) -> Any:
        self._reads.is_whole = True
        return getattr(self._real, name)


class _Rows(Mapping[str, Any]):
    def __init__(self, rows: Mapping[str, Any], reads: _Reads, prefix: str = "") -> None:
        self._rows, self._reads, self._prefix = rows, reads, prefix

    def __getitem__(self, key: str) -> Any:
        self._reads.names.add(self._prefix + key)
        return self._rows[key]

    def get(self, key: str, default: Any = None) -> Any:
        self._reads.names.add(self._prefix + key)
        return self._rows.get(key, default)

    def __contains__(self, key: Any) -> bool:
        self._reads.names.add(self._prefix + key)
        return key in self._rows

    def __iter__(self) -> Iterator[str]:
        self._reads.is_whole = True
        return iter(self._rows)

    def __len__(self) -> int:
        self._reads.is_whole = True
        return len(self._rows)


class _TaskRows(_Rows):
    def __len__(self) -> int:
        self._reads.names.add(_GROWTH)  # a removal conflicts with everything
        return len(self._rows)


class _OpenRows(_Rows):
    def __len__(self) -> int:
        # Too high a count can only refuse a write, and then it is checked in full.
        self._reads.names.add(_GROWTH)
        self._reads.counts_open = True
        return len(self._rows)


class _Authors(_Rows):
    """Only for asking who has written, since every line changes when they last did."""

    def __getitem__(self, key: str) -> Any:
        self._reads.is_whole = True
        return self._rows[key]

    def get(self, key: str, default: Any = None) -> Any:
        self._reads.is_whole = True
        return self._rows.get(key, default)


class _Gates(_StandIn):
    """A set that rules consult only to skip checks, so one that has since shrunk does no harm."""

    def __bool__(self) -> bool:
        self._reads.names.add(_NEW_GATE)
        return bool(self._real)

    def __contains__(self, name: object) -> bool:
        self._reads.names.add(_NEW_GATE)
        return name in self._real

    def __iter__(self) -> Iterator[str]:
        self._reads.is_whole = True
        yield from self._real

    def __getitem__(self, name: str) -> Any:
        self._reads.is_whole = True
        return self._real[name]


class _Table(_StandIn):
    def __init__(self, table: Any, reads: _Reads, rows: _Rows) -> None:
        self._real, self._reads, self.rows = table, reads, rows


class _Work(_StandIn):
    _real: Work

    def __init__(self, work: Work, reads: _Reads) -> None:
        super().__init__(work, reads)
        self.advance = work.advance
        self.open = _OpenRows(work.open, reads)
        self.under_runner = _Rows(work.under_runner, reads, _HELD)
        self.gated, self.reviewed_by = _Gates(work.gated, reads), _Gates(work.reviewed_by, reads)

    @property
    def unmirrored(self) -> set[str]:
        # Our writers leave none, so an empty set stays so.
        self._reads.is_whole |= bool(self._real.unmirrored)
        return self._real.unmirrored

    @property
    def claimed_in(self) -> dict[str, set[str]]:
        self._reads.seeks_lost_claims = True
        return self._real.claimed_in

    def state(self, key: str) -> State | None:
        self._reads.states.add(key)
        return self._real.state(key)

    def waiting_on(self, key: str) -> Iterator[str]:
        self._reads.names.add(_WAITERS + key)
        for name in self._real.waiting_on(key):
            self._reads.names.add(name)
            yield name

    def running_since(self, cutoff: float) -> list[TaskRow]:
        rows = self._real.running_since(cutoff)  # a later line can only make a claim newer
        self._reads.names.update(row.task.key for row in rows)
        return rows

    def queue(self, selection: Selection, owner: str | None) -> Queue:
        queue, reads = self._real.queue(selection, owner), self._reads
        if owner is None:
            head = queue[0][0] if queue else limits.LOWEST_PRIORITY + 1
            reads.queue_head = max(reads.queue_head or 0, head)
        else:
            reads.names.add(_ASSIGNED + owner)
        return queue


class _Fold(_StandIn):
    _real: Fold

    def __init__(self, fold: Fold, reads: _Reads) -> None:
        super().__init__(fold, reads)
        self.append, self.require_thread = fold.append, fold.require_thread
        self.tasks = _Table(fold.tasks, reads, _TaskRows(fold.tasks.rows, reads))
        self.messages = _Table(fold.messages, reads, _Rows(fold.messages.rows, reads, _MESSAGE))
        self.families, self.threads, self.extras, self.inputs = (
            _Table(table, reads, _Rows(table.rows, reads))
            for table in (fold.families, fold.threads, fold.extras, fold.inputs)
        )

    @property
    def last_seen(self) -> _Table:
        table = self._real.last_seen
        return _Table(table, self._reads, _Authors(table.rows, self._reads, _AUTHOR))

    def index(self, kind: Any) -> Any:
        if kind is Work:
            return _Work(self._real.index(Work), self._reads)
        self._reads.is_whole = True
        return self._real.index(kind)


class Recorder:
    """Make it within a savepoint. Decide on `fold`, fold the lines, then take the footprint."""

    def __init__(self, fold: Fold) -> None:
        self._fold, self._reads = fold, _Reads()
        self._mark = len(fold.journal.replaced)
        self._find = readiness.finder(fold.tasks.rows)
        self._writes = set[str]()
        self._claimed: list[Task] = []
        self.fold = cast(Fold, _Fold(fold, self._reads))

    def watch(self, board: BoardState) -> BoardState:
        """`board`, which was made on `fold`, with its other sources recorded too."""
        heartbeats, log, reads = board.heartbeats, board.log, self._reads

        def read_heartbeats() -> Sequence[Heartbeat] | None:
            reads.has_heartbeats = True
            return heartbeats()

        def read_log() -> Log:
            reads.is_whole = True
            return log()

        board.heartbeats, board.log = read_heartbeats, read_log
        return board

    def footprint(self, *, has_refusal: bool) -> Footprint:
        reads = self._reads
        try:
            self._note_changes()
        except _TooWide:
            return EVERYTHING._replace(claims=reads.queue_head is not None)
        if reads.queue_head is not None:
            taken = (task.priority for task in self._claimed)
            worst = max(reads.queue_head, max(taken, default=limits.LOWEST_PRIORITY + 1))
            reads.names.update(f"{_READY}{priority}" for priority in range(worst))
        # Heartbeats come with a fresh fold, and a session that has claimed since then was live.
        if reads.seeks_lost_claims and not reads.has_heartbeats:
            reads.names.add(_WORKER_CLAIM)
        for key in reads.states:
            self._read_state(key)
        is_whole = reads.is_whole or (has_refusal and reads.counts_open)
        return Footprint(
            None if is_whole else _hashes(reads.names),
            _hashes(self._writes),
            claims=reads.queue_head is not None,
        )

    def _note_changes(self) -> None:
        fold, reads, writes = self._fold, self._reads, self._writes
        replaced = fold.journal.replaced[self._mark :]
        if len(replaced) > MOST_NAMES:
            raise _TooWide
        # Reversed, so that each row is left with what it was before the whole commit.
        for (table, key), old in {(t, k): old for t, k, old in reversed(replaced)}.items():
            if table is fold.tasks:
                self._note_task(key, old, table.rows.get(key))
            elif table is fold.families:
                self._note_family(key, old, table.rows.get(key))
            elif table is fold.last_seen:
                writes.update([_AUTHOR + key] if old is None else ())
            elif table is fold.messages:
                writes.add(_MESSAGE + key)
                reads.names.add(_MESSAGE + key)
            elif table in (fold.threads, fold.extras, fold.inputs):
                writes.add(key)
                reads.names.add(key)
            else:
                reads.is_whole = True  # as is every other reader of that table

    def _note_task(self, key: str, old_row: TaskRow | None, row: TaskRow | None) -> None:
        if row is None:
            raise _TooWide
        old, task, writes = old_row.task if old_row else None, row.task, self._writes
        writes.add(key)
        self._reads.states.add(key)
        if task.status != "completed":
            was_open = old if old and old.status != "completed" else None
            if was_open is None:
                writes.add(_GROWTH)
            keepers = task.approver, task.reviewer
            if any(keepers) and not (
                was_open and keepers == (was_open.approver, was_open.reviewer)
            ):
                writes.add(_NEW_GATE)
            awaited = task.depends_on + task.blocked_by
            if not (was_open and awaited == was_open.depends_on + was_open.blocked_by):
                writes.update(_WAITERS + name for name in awaited)
        writes.update(_HELD + t.owner for t in (old, task) if t and t.held and t.owner)
        if task.status == "in_progress" and task != old:
            self._claimed.append(task)
            writes.update([_WORKER_CLAIM] if row.by_worker else ())
        if task.status == "pending" or key in self._fold.families.rows:
            self._may_become_ready([key])
        if is_done(task) and not is_done(old):
            # Even those that wait for more as we see it: a peer may have finished the rest.
            self._reads.names.add(_WAITERS + key)
            waiters = self._fold.index(Work).waiting_on(key)
            self._may_become_ready(list(islice(waiters, MOST_VISITS + 1)))

    def _note_family(self, key: str, old: Family | None, new: Family | None) -> None:
        self._reads.names.add(key)
        if new and new.awaited:
            # So that whoever closes the last subtask knows it, and siblings need not conflict.
            self._reads.names.add(self._an_awaited_subtask(key, new))
        if not (old and new and _outline(old) == _outline(new)):
            self._writes.add(key)
            if (task := self._find(key)) and task.status == "pending":
                self._writes.add(_queue_of(task))

    def _an_awaited_subtask(self, key: str, family: Family) -> str:
        """From the end, since those are claimed last."""
        for position in reversed(range(max(family.length - MOST_VISITS, 0), family.length)):
            task = self._find(family.keys[position])
            is_open = task is not None and task.parent == key and task.status != "completed"
            if task and is_open and OPTIONAL not in task.labels:
                return task.key
        raise _TooWide

    def _may_become_ready(self, keys: list[str]) -> None:
        """These tasks, and all that are under them."""
        families = self._fold.families.rows
        for visits, key in enumerate(keys):
            family, task = families.get(key), self._find(key)
            # Its priority or its owner decides which queue is named, so it must be as we see it.
            self._reads.names.add(key)
            if task and task.status == "pending":
                self._writes.add(_queue_of(task))
            if visits + (family.length if family and family.open else 0) > MOST_VISITS:
                raise _TooWide
            if family and family.open:
                subtasks = readiness.subtasks(key, families, self._find)
                keys += [t.key for t in subtasks if t.status != "completed"]

    def _read_state(self, key: str) -> None:
        self._reads.names.add(key)
        if task := self._find(key):
            for member in (task, *readiness.ancestors(task, self._find)) if task.parent else [task]:
                self._reads.names.update(member.depends_on, member.blocked_by)
                self._reads.names.update([member.parent] if member.parent else ())


def _outline(family: Family) -> object:
    """All about a task's subtasks that its state rests on."""
    return family.length, family.total, family.cancelled, bool(family.awaited)


def _queue_of(task: Task) -> str:
    if task.owner is None or task.stage:
        return f"{_READY}{task.priority}"
    return _ASSIGNED + task.owner


def _hashes(names: set[str]) -> list[int] | None:
    if len(names) > MOST_NAMES:
        return None
    return [crc32(name.encode(errors="surrogatepass")) >> 1 for name in names]
