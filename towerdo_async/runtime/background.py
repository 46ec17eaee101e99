"""What we take from the event loop itself, and not from anyio."""

import sys
from collections.abc import Awaitable, Callable, Coroutine
from types import ModuleType
from typing import Protocol, cast

import anyio

_running: set[object] = set()  # asyncio holds its tasks only weakly


class Flag(Protocol):
    def set(self) -> None: ...

    def is_set(self) -> bool: ...

    def wait(self) -> Awaitable[object]: ...


def flag_class() -> Callable[[], Flag]:
    """The loop's own `Event`. anyio's works out anew for each one which loop is running."""
    return cast(Callable[[], Flag], _library().Event)


def defer_ctrl_c(function: Callable[..., object]) -> None:
    """Make Ctrl-C wait for the next `await` in `function`, as `asyncio.run` does everywhere."""
    if (library := _library()).__name__ == "trio":
        library.lowlevel.enable_ki_protection(function)


def spawn(main: Callable[[], Coroutine[None, None, None]]) -> None:
    """Start a task that belongs to no caller.

    A task group would wrap the caller's exceptions and tie the board to the task that opened it,
    while frameworks and fixtures often close it from another.
    """
    library = _library()
    if library.__name__ == "trio":
        library.lowlevel.spawn_system_task(main, name="towerdo board")
    else:
        task = library.create_task(main(), name="towerdo board")
        _running.add(task)
        task.add_done_callback(_running.discard)


def _library() -> ModuleType:
    trio = sys.modules.get("trio")
    if trio is not None and anyio.get_cancelled_exc_class() is trio.Cancelled:
        return trio
    import asyncio

    return asyncio
