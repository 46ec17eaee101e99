"""One connection to the server, made again whenever it is lost."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import asyncpg

from ...core.errors import BoardBusy, BoardError, StorageError
from ...core.text import cut, inert
from .. import protocol
from .address import Address

T = TypeVar("T")
if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

SCHEMA_VERSION = 1
CONNECT_SECONDS = 10.0
# A server that is silent this long is taken to be gone. Longer than any wait for the turn.
SILENCE_SECONDS = 30.0

_FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
# By SQLSTATE: connection trouble, a shutdown, a turn held too long, no free slot, a clash.
_PASSING = ("08", "57P0", "25P03", "53300", "40")
_BUSY = "55P03"
_REMEDIES = {
    "28": "check the user and password",
    "3D": "create the database, or correct its name",
    "42501": 'grant this role the rights to the schema "towerdo"',
    "25006": "connect to the primary server",
    "53": "free some disk space, memory or connections on the server",
    "08P01": "if this is a transaction pooler, add pooled=true to the URL",
    "42P05": "behind a transaction pooler, add pooled=true to the URL",
    "26000": "behind a transaction pooler, add pooled=true to the URL",
}


class Outage(StorageError):
    """The server cannot be reached for now."""


def once() -> bool:
    """For `Link.run`: do not retry."""
    return False


def is_rejection(error: BaseException) -> bool:
    """Whether the server answered with a no, so that the statement certainly did nothing."""
    return getattr(error, "severity_en", None) == "ERROR"


def random_id() -> int:
    return int.from_bytes(os.urandom(8)) >> 1 | 1


class Link:
    def __init__(self, address: Address, *, may_create: bool) -> None:
        self.address, self._may_create = address, may_create
        self.has_schema = False
        """False until someone who may write has opened the database."""
        self._connection: Connection | None = None
        self._opening: asyncio.Task[Connection] | None = None
        self._has_worked = self._is_closed = False
        self._free = asyncio.Lock()

    def another(self) -> "Link":
        """A link of its own for long work, which would hold up this one."""
        link = Link(self.address, may_create=self._may_create)
        link._has_worked = self._has_worked
        return link

    async def run(
        self, work: Callable[[Connection], Awaitable[T]], retry: Callable[[], bool] = lambda: True
    ) -> T:
        """Do `work`, again and again through a short outage for as long as `retry` says."""
        deadline, pause, blocked = None, 0.01, False
        while True:
            try:
                async with self._free:
                    return await self._attempt(work, blocked)
            except _FAILURES as error:
                state = getattr(error, "sqlstate", None) or ""
                blocked = state == _BUSY
                passing = blocked or not state or state.startswith(_PASSING)
                deadline = deadline or time.monotonic() + protocol.BUSY_SECONDS
                if not (passing and self._has_worked and retry() and time.monotonic() < deadline):
                    # Without its cause, whose frames hold the password.
                    raise self._failure(error, state, Outage if passing else StorageError) from None
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.5)

    async def aclose(self) -> None:
        self._is_closed = True
        if self._opening is not None:
            self._opening.cancel()
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(*_FAILURES):
                await connection.close(timeout=1)

    async def _attempt(self, work: Callable[[Connection], Awaitable[T]], blocked: bool) -> T:
        if self._is_closed:
            raise protocol.closed()
        try:
            connection = self._connection
            if connection is None or connection.is_closed():
                connection = await (self._reconnect() if self._has_worked else self._open())
            elif not self.has_schema:
                self.has_schema = await self._check_schema(connection)
            if blocked:
                await connection.execute("SELECT towerdo.end_frozen_turn($1)", self.address.board)
            return await work(connection)
        except BaseException:
            # Ends whatever statement or transaction was left open, and so gives up the turn.
            if self._connection is not None:
                self._connection.terminate()
            raise

    async def _reconnect(self) -> Connection:
        """Outlives its caller, or calls with a time-out shorter than a login would all fail."""
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open())
            # A failure is no news to a caller that has gone: the next one tries again.
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([self._opening])
        if self._is_closed:
            raise protocol.closed()
        return self._opening.result()

    async def _open(self) -> Connection:
        connection = await self._connect()
        try:
            self.has_schema = await self._check_schema(connection)
        except BaseException:
            connection.terminate()
            raise
        self._connection, self._has_worked = connection, True
        return connection

    async def _connect(self) -> Connection:
        pooled = self.address.pooled
        try:
            return await asyncpg.connect(
                self.address.dsn,
                timeout=CONNECT_SECONDS,
                command_timeout=SILENCE_SECONDS,
                statement_cache_size=0 if pooled else 100,
                server_settings={}
                if pooled
                else {"default_transaction_isolation": "read committed"},
            )
        except (ValueError, OverflowError) as error:
            raise self._failure(error, "", StorageError) from None

    async def _check_schema(self, connection: Connection) -> bool:
        # From the catalogue itself: a name lookup could answer from a cache older than the lock.
        exists = (
            "SELECT EXISTS (SELECT FROM pg_tables"
            " WHERE schemaname = 'towerdo' AND tablename = 'version')"
        )
        if not await connection.fetchval(exists):
            if not self._may_create:
                return False
            async with connection.transaction(isolation="read_committed"):
                await connection.execute(
                    "SET LOCAL idle_in_transaction_session_timeout = '10s';"
                    "SELECT pg_advisory_xact_lock(hashtextextended('towerdo', 7300))"
                )
                if not await connection.fetchval(exists):
                    await connection.execute(_schema())
        version = await connection.fetchval("SELECT version FROM towerdo.version")
        if version != SCHEMA_VERSION:
            raise StorageError(
                f"{self.address.shown} has schema version {version} and this release reads "
                f"version {SCHEMA_VERSION}; upgrade towerdo-async"
            )
        return True

    def _failure(self, error: Exception, state: str, kind: type[StorageError]) -> BoardError:
        place = self.address.shown
        if state == _BUSY:
            return BoardBusy(f"another writer has kept {place} for too long; retry")
        cause = inert(cut(str(error).partition("\n")[0] or "the server did not answer", 200))
        remedy = next(
            (remedy for prefix, remedy in _REMEDIES.items() if state.startswith(prefix)),
            "check the URL, and that the server is running",
        )
        return kind(f"cannot use {place}: {cause}; {remedy}")


def _schema() -> str:
    from importlib.resources import files

    return files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
