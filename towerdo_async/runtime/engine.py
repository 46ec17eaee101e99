"""An open store and the background work that goes with it, shared by every identity on a board.

Everything above goes through `Engine`, whose calls work from any thread's event loop.
"""

import math
import os
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterator,
    Sequence,
)
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

import anyio
import anyio.to_thread

from ..core.board_state import Query
from ..core.errors import BoardError, InvalidInput, StorageError, UnknownOutcome
from ..core.session import NotOnRecord
from ..core.settings import Settings
from ..store import Location, is_database, named_location, open_store
from ..store.protocol import Block, Clock, Store, closed
from .changes import Changes, Listener
from .heartbeat import HeartbeatKeeper
from .loops import Loop, LoopStopped
from .writer import Rule, Undo, Write, Writer

if TYPE_CHECKING:
    from ..system.git import Worktree

T = TypeVar("T")

READ_BEFORE_RETRY = "read the board before you retry"


class ReadHints(TypedDict, total=False):
    """See `LogStore.read`."""

    quick: bool
    peers: bool
    fresh: bool


@asynccontextmanager
async def open_engine(
    location: Location | None,
    identity: str | None,
    *,
    read_only: bool = False,
    clock: Clock | None = None,
    checkpoint: bool | None = None,
) -> AsyncIterator["Engine"]:
    """`checkpoint` says whether closing may save one; by default, unless it is `read_only`."""
    location = named_location(location)
    store = await open_store(location, identity, read_only=read_only, clock=clock)
    address = str(location) if is_database(location) else store.location
    engine = Engine(store, address, read_only=read_only, checkpoint=checkpoint)
    try:
        await engine.announce()
        yield engine
    finally:
        await engine.close()


class Engine:
    def __init__(
        self, store: Store, address: str, *, read_only: bool, checkpoint: bool | None
    ) -> None:
        self.address = address
        """What another process would open. It may hold a password, so never show it."""
        self.store, self.session, self.read_only = store, store.session, read_only
        self._saves_checkpoint = not read_only if checkpoint is None else checkpoint
        self._changes = Changes(store)
        self._loop, self._pid = Loop(), os.getpid()
        self._heartbeat = HeartbeatKeeper(store)
        self._writer = Writer(store, self._loop, self._changes, self._heartbeat)
        self._finishers: set[Callable[[], Coroutine[Any, Any, None]]] = set()
        self._closed = False
        self._failure: BaseException | None = None
        self._finished = self._loop.new_flag()
        self._loop.spawn(self._main)

    @property
    def location(self) -> str:
        return self.store.location

    @property
    def known_settings(self) -> Settings:
        """As of the latest read or commit."""
        return self.store.known_settings

    def require_open(self, *, writing: bool = False) -> Store:
        if os.getpid() != self._pid:
            raise StorageError(
                "this board was opened before the process forked",
                "open it again in the child",
                code="forked",
            )
        if self._failure is not None:
            raise StorageError(
                f"the board's background task failed ({self._failure!r})", "open the board again"
            ) from self._failure
        if self._closed:
            raise closed()
        if writing and self.read_only:
            raise InvalidInput(
                "the board was opened read-only",
                "open it without read_only to write",
                code="read_only",
            )
        return self.store

    def run(self, work: Callable[[Store], Awaitable[T]], *, writing: bool = False) -> Awaitable[T]:
        """Use the store, on the loop that it belongs to."""
        self.require_open(writing=writing)
        return self._loop.run(lambda: work(self.require_open()))  # it may have closed on the way

    async def read(self, query: Query[T], **hints: Unpack[ReadHints]) -> T:
        try:
            return await self.run(lambda store: store.read(query, **hints))
        except StorageError:
            self.require_open()  # if the board has failed meanwhile, that is the cause
            raise

    async def commit(
        self,
        caller: str,
        rule: Rule[T],
        undo: Undo[T] | None = None,
        *,
        known_to: Listener | None = None,
    ) -> T:
        """`undo` is committed if the write lands but its caller is no longer there to learn it.

        The write wakes every listener but `known_to`.
        """
        await self.commit_together([write := Write(caller, rule, undo, known_to)])
        if isinstance(write.error, NotOnRecord):
            await self.announce()  # there was no board to record it on, or it was deleted
            await self.commit_together([write := Write(caller, rule, undo, known_to)])
        if write.error is not None:
            raise write.error
        return write.result

    def commit_together(self, writes: Sequence[Write[Any]]) -> Awaitable[None]:
        """Decide `writes` in order, in one commit. Each fails alone, and keeps its own `error`."""
        self.require_open(writing=True)
        if self._loop.is_current():
            return self._writer.submit(*writes)
        return self._commit_from_another_loop(writes)

    async def _commit_from_another_loop(self, writes: Sequence[Write[Any]]) -> None:
        try:
            await self.run(lambda _: self._writer.submit(*writes))
        except BaseException as error:
            # Here too, since they may have been answered there just as their caller was cancelled.
            for write in writes:
                write.abandoned = True
                self._loop.call(partial(self._writer.abandon, write))
            if isinstance(error, LoopStopped) and hasattr(writes[0], "done"):
                raise UnknownOutcome(f"{error.cause} in mid-write", READ_BEFORE_RETRY) from error
            raise

    async def wait(
        self,
        query: Query[T],
        is_met: Callable[[T], object] = bool,
        *,
        recheck: float | Callable[[T], float] = math.inf,
        **hints: Unpack[ReadHints],
    ) -> T:
        """The first answer to `query` that `is_met`.

        `recheck` is the seconds after which time alone may change an answer, or works them out
        from that answer.
        """
        with self.listen() as listener:
            while not is_met(answer := await self.read(query, **hints)):
                await listener.wait(recheck(answer) if callable(recheck) else recheck)
            return answer

    def listen(self) -> AbstractContextManager[Listener]:
        """For a loop of one's own: read, then `await listener.wait(seconds)`, and so on."""
        return self._changes.listen()

    def wake(self) -> None:
        """Make every waiter look again, as after a clock has jumped. Call it from any thread."""
        self._changes.fire()

    async def history(self, *, archives: bool = True) -> AsyncGenerator[Block, None]:
        """The bytes of each archived log that leads up to the live one, then of that."""
        blocks = self.require_open().history(archives=archives)
        try:
            while block := await self.run(lambda _: anext(blocks, None)):
                yield block
        finally:
            if self._loop.is_current():  # otherwise it may still be running, and its loop closes it
                await blocks.aclose()

    async def configure(self, change: Callable[[Settings], Settings]) -> Settings:
        settings = await self.run(lambda store: store.configure(change), writing=True)
        self._heartbeat.keep_pace(settings.heartbeat_seconds)
        self.wake()
        return settings

    async def announce(self) -> None:
        """Record the session's heartbeat now."""
        if not self.read_only:
            await self.run(lambda _: self._heartbeat.beat())

    async def count_files(self) -> tuple[int, int] | None:
        return await in_thread(self._worktree.count)

    @cached_property
    def _worktree(self) -> "Worktree":
        from ..system.git import Worktree
        from ..system.paths import project_root

        return Worktree(project_root())

    @contextmanager
    def before_closing(self, finish: Callable[[], Awaitable[None]]) -> Iterator[None]:
        """While in this block, `close` first awaits `finish` on this loop. It may still write."""
        self._finishers.add(finisher := partial(_if_still_running, Loop(), finish))
        try:
            yield
        finally:
            self._finishers.remove(finisher)

    async def close(self) -> None:
        """Finish the writes that are queued, then stop. A forked child leaves all to its parent."""
        if os.getpid() != self._pid:
            return
        with anyio.CancelScope(shield=True):
            try:
                async with anyio.create_task_group() as tasks:
                    for finisher in self._finishers.copy():
                        tasks.start_soon(finisher)
            finally:
                self._closed = True
                self._loop.call(self._writer.stop)
            if not self._finished.is_set():
                await self._loop.run(self._finished.wait)

    async def _main(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._changes.run)
                tasks.start_soon(self.store.maintain)
                if not self.read_only:
                    tasks.start_soon(self._heartbeat.run)
                await self._writer.run()
                tasks.cancel_scope.cancel()
            if self._saves_checkpoint:
                await self.store.save_checkpoint()
        except Exception as error:
            self._failure = error
            while isinstance(self._failure, ExceptionGroup):
                self._failure = self._failure.exceptions[0]
        finally:
            if os.getpid() == self._pid:
                await self._shut_down()

    async def _shut_down(self) -> None:
        self._closed = True
        self._writer.halt()
        try:
            with anyio.CancelScope(shield=True), suppress(BoardError):  # its heartbeat will expire
                await self.store.close()
        finally:
            # Only now, when no commit can still be under way.
            why = f"the board stopped ({self._failure!r})" if self._failure else "the board closed"
            self._writer.abort(
                UnknownOutcome(f"{why} during this write", READ_BEFORE_RETRY),
                StorageError(f"{why} before this write", "open it again"),
            )
            self.wake()
            self._finished.set()


async def _if_still_running(loop: Loop, work: Callable[[], Awaitable[None]]) -> None:
    with suppress(LoopStopped):
        await loop.run(work)


async def in_thread(work: Callable[[], T]) -> T:
    """Outside the host's pool, which may be full of callers who are waiting for us."""
    return await anyio.to_thread.run_sync(work, limiter=anyio.CapacityLimiter(1))
