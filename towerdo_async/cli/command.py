"""What every command shares: `--board`, `--as`, an event loop, and errors as one line."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, TypeVar

import click

from ..board import open_board
from ..core.errors import BoardError
from ..core.text import inert
from .caller import default_identity

T = TypeVar("T")
Callback = TypeVar("Callback", bound=Callable[..., Any])


def board_options(callback: Callback) -> Callback:
    """Adds the parameters `location` and `identity`."""
    location = click.option(
        "--board",
        "location",
        envvar="TOWERDO_BOARD",
        metavar="PATH|URL",
        help="The board. Default: $TOWERDO_BOARD, else this project's.",
    )
    identity = click.option(
        "--as",
        "identity",
        envvar="TOWERDO_IDENTITY",
        metavar="LABEL",
        help="Who is acting. Default: $TOWERDO_IDENTITY, else you.",
    )
    return location(identity(callback))


def on_board(*, read_only: bool) -> Callable[[Callable[..., Awaitable[None]]], Callable[..., None]]:
    """Makes a click callback of `async def body(board, **parameters)`. Goes nearest the def."""

    def decorate(body: Callable[..., Awaitable[None]]) -> Callable[..., None]:
        async def opened(location: str | None, identity: str | None, **parameters: Any) -> None:
            identity = default_identity() if identity is None else identity
            async with open_board(location, identity=identity, read_only=read_only) as board:
                await body(board, **parameters)

        @wraps(body)
        def callback(**parameters: Any) -> None:
            run(opened(**parameters))

        return board_options(callback)

    return decorate


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` as a command. SIGINT and SIGTERM cancel it, so that it can clean up."""

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            loop.add_signal_handler(signal.SIGTERM, task.cancel)
        return await task

    try:
        return asyncio.run(main())
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    except asyncio.CancelledError:
        raise SystemExit(128 + signal.SIGTERM) from None
    except BrokenPipeError:
        # Whoever reads us has had enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(0) from None
    except (BoardError, OSError) as error:
        raise click.ClickException(inert(str(error))) from None
