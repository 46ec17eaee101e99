"""Starts a task that belongs to no caller.

A task group would wrap the caller's exceptions and tie the board to the task that opened it,
while frameworks and fixtures often close it from another.
"""

import sys
from collections.abc import Callable, Coroutine

import anyio

_running: set[object] = set()  # asyncio holds its tasks only weakly


def spawn(main: Callable[[], Coroutine[None, None, None]]) -> None:
    trio = sys.modules.get("trio")
    if trio is not None and anyio.get_cancelled_exc_class() is trio.Cancelled:
        trio.lowlevel.spawn_system_task(main, name="towerdo board")
    else:
        import asyncio

        task = asyncio.get_running_loop().create_task(main(), name="towerdo board")
        _running.add(task)
        task.add_done_callback(_running.discard)
