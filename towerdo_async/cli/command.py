"""Makes a command of an async function: opens its board, and prints what it returns."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import wraps
from typing import Any, TypeVar

import click

from ..board import Board, open_board
from ..core.errors import BoardError, InvalidInput
from ..core.ids import new_id
from .caller import identify
from .errors import worded
from .event_loop import run
from .output import echo_lines, print_json, progress
from .shared_options import Callback, board_options, json_option

T = TypeVar("T")
Body = Callable[..., Awaitable[T]]

_REMARKS, _FAILURES = "towerdo.remarks", "towerdo.failures"


@asynccontextmanager
async def opened(
    location: str | None, identity: str | None, *, read_only: bool
) -> AsyncIterator[Board]:
    """The board, as the person or agent who ran the command."""
    identity = identify(identity)
    # A session counts its own identity as live, and looking must not keep an owner's claim fresh.
    session = new_id("reader") if read_only else identity
    async with open_board(
        location, identity=session, read_only=read_only, checkpoint=True
    ) as board:
        yield board.acting_as(identity)


def on_board(*, read_only: bool) -> Callable[[Body[None]], Callable[..., None]]:
    """Makes a click callback of `async def body(board, **parameters)`. Goes nearest the def."""

    def decorate(body: Body[None]) -> Callable[..., None]:
        async def work(location: str | None, identity: str | None, **parameters: Any) -> None:
            async with opened(location, identity, read_only=read_only) as board:
                await body(board, **parameters)

        @wraps(body)
        def callback(**parameters: Any) -> None:
            run(work(**parameters))

        return board_options(callback)

    return decorate


def reporting(
    show: Callable[[T], None],
    *,
    read_only: bool | Callable[[dict[str, Any]], bool],
    failed: Callable[[T], bool] = lambda _: False,
    warns: bool = True,
) -> Callable[[Body[T]], Callable[..., None]]:
    """Like `on_board`, for a body that returns what `--json` prints and `show` puts in words.

    The body's return annotation is the shape that docs/cli.md documents. `read_only` may be a test
    of the parameters. `warns=False` is for a command whose own output mentions unreadable lines and
    a board that was probably meant.
    """

    def decorate(body: Body[T]) -> Callable[..., None]:
        async def work(
            caveats: list[str], location: str | None, identity: str | None, **parameters: Any
        ) -> T:
            reads = read_only if isinstance(read_only, bool) else read_only(parameters)
            with progress(click.get_current_context().command_path):
                async with opened(location, identity, read_only=reads) as board:
                    if warns and location is None:
                        caveats += await _likely_board(board)
                    try:
                        result = await body(board, **parameters)
                    except click.UsageError:
                        raise
                    except (InvalidInput, click.ClickException) as error:
                        # A refusal about a task may mean that this is the wrong board.
                        if warns and (isinstance(error, click.ClickException) or error.key):
                            caveats[:0] = await caveats_of(board, skipped=True)
                        raise
                    if reads or not result:
                        caveats[:0] = await caveats_of(board, skipped=warns)
                    return result

        @prints(body.__annotations__["return"])
        @wraps(body)
        def callback(as_json: bool, **parameters: Any) -> None:
            caveats: list[str] = []
            meta = click.get_current_context().meta
            try:
                result = run(work(caveats, **parameters))
            except BoardError as error:
                raise worded(error) from None
            finally:
                echo_lines(([caveat] for caveat in caveats), err=True)
            (print_json if as_json else show)(result)
            echo_lines(([line] for line in meta.get(_REMARKS, ())), err=True)
            for failure in meta.get(_FAILURES, ()):
                failure.show()
            if failed(result) or _FAILURES in meta:
                sys.exit(1)

        return json_option(board_options(callback))

    return decorate


def remark(text: str) -> None:
    """From a `reporting` body: say this on stderr, after the result."""
    click.get_current_context().meta.setdefault(_REMARKS, []).append(text)


def fail_afterwards(error: BoardError) -> None:
    """From a `reporting` body that goes on to its other keys: show `error` last and exit with 1."""
    click.get_current_context().meta.setdefault(_FAILURES, []).append(worded(error))


def option_value(name: str) -> Any:
    """A parameter of the command that is running, such as `as_json`."""
    return click.get_current_context().params[name]


def prints(shape: object) -> Callable[[Callback], Callback]:
    """Names the type that a command's `--json` prints, for docs/cli.md."""

    def decorate(callback: Callback) -> Callback:
        vars(callback)["json_shape"] = shape
        return callback

    return decorate


async def caveats_of(board: Board, *, skipped: bool) -> list[str]:
    """Warnings, so that a mistyped --board or a damaged log is not taken for an emptier board."""
    try:
        found = await board.info()
    except BoardError:
        return []  # a warning is not worth failing the command for
    if not found.exists:
        return [f"There is no board at {board.location} yet."]
    if skipped and found.skipped:
        return [f"Unreadable lines in {board.location}: {found.skipped:,}. See `towerdo doctor`."]
    return []


async def _likely_board(board: Board) -> list[str]:
    """Asked before the command, since its first write would create a second board unnoticed."""
    with suppress(BoardError):  # the command itself will report it
        if not (await board.info()).exists:
            return [other.hint for other in await board.likely_boards()][:1]
    return []
