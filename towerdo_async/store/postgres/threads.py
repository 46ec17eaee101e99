"""Keeps long work on the fold off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import anyio

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Waits for `work` even if cancelled, so that the caller's lock covers all of it."""
    # A thread of its own, since a host's pool may be full of callers who are waiting for us.
    pool = ThreadPoolExecutor(1)
    future = asyncio.wrap_future(pool.submit(work))
    pool.shutdown(wait=False)
    try:
        return await asyncio.shield(future)
    finally:
        await _outlast(future)


async def in_thread_during(request: Awaitable[T], work: Callable[[], None]) -> T:
    """The reply to `request`, which is sent before `work` can take the GIL."""
    reply = asyncio.ensure_future(request)
    try:
        await asyncio.sleep(0)
        await in_thread(work)
        return await reply
    finally:
        reply.cancel()
        await _outlast(reply)


async def _outlast(future: "asyncio.Future[T]") -> None:
    with anyio.CancelScope(shield=True):
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
