"""The one commit path. Writes that wait together share a lease and a sync, and fail alone."""

from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from copy import copy
from typing import Any, Generic, TypeVar

import anyio
import anyio.lowlevel

from ..core import limits
from ..core.errors import BoardError, InvalidInput
from ..core.events import encode
from ..core.fold import TakesLong
from ..core.scene import Decision, Scene
from ..store.protocol import Store
from .signal import Signal

T = TypeVar("T")
Rule = Callable[[Scene, str], Decision[T]]
Undo = Callable[[Scene, str, T], Decision[None]]

# Bounds how long one process keeps the lease from the others.
GROUP_WRITES = 256


class Write(Generic[T]):
    __slots__ = ("abandoned", "caller", "done", "error", "result", "rule", "undo", "wrote")

    result: T

    def __init__(self, caller: str, rule: Rule[T], undo: Undo[T] | None) -> None:
        self.caller, self.rule, self.undo = caller, rule, undo
        self.done = anyio.Event()
        self.error: Exception | None = None
        self.abandoned = self.wrote = False


class Group:
    """Writes that share a commit. Those that arrive before it is decided join it."""

    def __init__(self, queue: deque[Write[Any]]) -> None:
        self._queue = queue
        self.writes = [queue.popleft() for _ in range(min(len(queue), GROUP_WRITES))]

    def is_wanted(self) -> bool:
        return not all(write.abandoned for write in self.writes)

    def decide(self, scene: Scene) -> bytes:
        while self._queue and len(self.writes) < GROUP_WRITES:
            self.writes.append(self._queue.popleft())
        fold, session = scene.fold, scene.session
        lines = []
        for write in self.writes:
            write.error, write.wrote = None, False
            if write.abandoned:
                continue
            try:
                if not session.speaks_as(write.caller):
                    session.admit(write.caller, fold)
                events, write.result = write.rule(scene, write.caller)
                data = encode(events)
                if len(data) > limits.LINE_BYTES:
                    _check_lengths(data)
            except TakesLong:
                raise
            except Exception as error:
                write.error = error
            else:
                if events:
                    fold.append(events)
                    lines.append(data)
                    write.wrote = True
        return b"".join(lines)


def _check_lengths(data: bytes) -> None:
    if max(map(len, data.splitlines(keepends=True))) > limits.LINE_BYTES - 64:
        raise InvalidInput(
            f"this write needs a line of over {limits.LINE_BYTES >> 20} MiB, which no reader "
            "would fold; send less at once"
        )


class Writer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue: deque[Write[Any]] = deque()
        self._arrived = Signal()
        self._stopping = False
        self._group: Group | None = None

    async def submit(self, caller: str, rule: Rule[T], undo: Undo[T] | None) -> T:
        """`undo` is committed if the write lands but its caller is no longer there to learn it."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        write = Write(caller, rule, undo)
        self._enqueue(write)
        try:
            await write.done.wait()
        except BaseException:
            write.abandoned = True
            if write.done.is_set():
                self._take_back(write)
            raise
        if write.error is not None:
            raise write.error
        return write.result

    async def run(self, committed: Callable[[bool], Awaitable[None]]) -> None:
        """Commit until stopped and drained. `committed` is awaited before callers are told."""
        while self._queue or not self._stopping:
            if not self._queue:
                await self._arrived.next().wait()
                continue
            group = self._group = Group(self._queue)
            try:
                if group.is_wanted():
                    await self._store.commit(group)
            except BoardError as error:
                _fail(group.writes, error)
            await committed(any(write.wrote for write in group.writes))
            self._group = None
            for write in group.writes:
                write.done.set()
                if write.abandoned:
                    self._take_back(write)
            # Callers go first: one may write again, or need an undo, which spares a wake-up.
            await anyio.lowlevel.checkpoint()

    def stop(self) -> None:
        self._stopping = True
        self._arrived.fire()

    def abandon(self) -> None:
        """Let no write be decided from now on."""
        for write in [*self._queue.copy(), *(self._group.writes if self._group else [])]:
            write.abandoned = True

    def abort(self, in_flight: BoardError, queued: BoardError) -> None:
        """Answer every write that `run` left unanswered."""
        for writes, error in (
            (self._group.writes if self._group else [], in_flight),
            (list(self._queue), queued),
        ):
            _fail(writes, error)
            for write in writes:
                write.done.set()

    def _enqueue(self, write: Write[Any]) -> None:
        self._queue.append(write)
        self._arrived.fire()

    def _take_back(self, write: Write[T]) -> None:
        if write.wrote and write.error is None and (undo := write.undo):
            self._enqueue(Write(write.caller, lambda s, by: undo(s, by, write.result), None))


def _fail(writes: Iterable[Write[Any]], error: BoardError) -> None:
    for write in writes:
        write.error = copy(error)  # one each, since raising it adds to its traceback
        write.error.__cause__ = error.__cause__
