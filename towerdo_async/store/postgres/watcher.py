"""Says when a board may have changed. NOTIFY is only a hint: its last commit is polled too."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

from ...core import limits
from ...core.errors import BoardError
from .link import Connection, Link, Outage
from .tail import Tail

POLL_SECONDS = 1.0
# Where no hint can come: behind a pooler, or before the schema exists.
UNHINTED_POLL_SECONDS = 0.1


async def watch_board(link: Link, tail: Tail, wake: Callable[[], None]) -> None:
    board, pooled = link.address.board, link.address.pooled

    async def listen(connection: Connection) -> None:
        if not own.has_schema:
            await asyncio.sleep(UNHINTED_POLL_SECONDS)
            return
        if not pooled:
            await connection.add_listener(f"towerdo.{board}", lambda *_: wake())
            await connection.execute("SELECT pg_advisory_lock_shared(towerdo.watch_key($1))", board)
        lost, seen = asyncio.Event(), object()
        connection.add_termination_listener(lambda _: lost.set())
        while True:
            row = await connection.fetchrow(
                "SELECT log, settings, (towerdo.span(log, $2, 0)).head FROM towerdo.boards"
                " WHERE name = $1",
                *(board, limits.SAFE_INTEGER),
            )
            # With the tail: a reader may have met a board that came and went between two polls.
            if (state := (row, tail.place, tail.epoch)) != seen:
                seen = state
                wake()
            with suppress(TimeoutError):
                async with asyncio.timeout(UNHINTED_POLL_SECONDS if pooled else POLL_SECONDS):
                    await lost.wait()

    async with aclosing(link.another()) as own:
        while True:
            try:
                await own.run(listen)
            except Outage:
                pass
            except BoardError:
                wake()  # so that readers meet the error themselves
                await asyncio.sleep(POLL_SECONDS)
