"""Arguments and options that several commands take, and what a shell completes them with."""

import re
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, BinaryIO

import anyio
import click

from ..board import Board
from ..core import limits
from ..core.errors import BoardError
from ..core.records import KEY_PATTERN
from ..core.spelling import key_meant
from ..core.text import duration, well_formed
from .command import opened
from .event_loop import run
from .shared_options import Callback
from .times import parse_duration

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

# Far more than any text may have, and room for a tool call with a whole plan in it.
MOST_STDIN_BYTES = 16 * limits.LINE_BYTES
_NOT_UTF8 = "the text is not UTF-8; convert it first"


def completing(names: Callable[[Board], Awaitable[Iterable[str]]]) -> Completer:
    def complete(ctx: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
        async def read() -> list[str]:
            async with opened(ctx.params.get("location"), None, read_only=True) as board:
                return sorted(await names(board))

        try:
            found = run(read())
        except BoardError:
            return []  # the command itself will say why
        # A shell puts a completion on the command line unquoted.
        return [name for name in found if name.startswith(start) and re.fullmatch(r"[\w.-]+", name)]

    return complete


@completing
async def open_keys(board: Board) -> Iterable[str]:
    return (task.key for task in (await board.view()).open_tasks)


@completing
async def all_keys(board: Board) -> Iterable[str]:
    return (await board.view()).tasks


@completing
async def authors(board: Board) -> Iterable[str]:
    return (person.identity for person in await board.people(everyone=True))


@completing
async def finding_ids(board: Board) -> Iterable[str]:
    return (finding.id for finding in await board.findings())


def task_key(text: str) -> str:
    """A click `type=` that reads "SHOP-4" and "#7". What is no key is left to be refused."""
    meant = key_meant(text)
    return meant if re.fullmatch(KEY_PATTERN, meant) else text


key_argument = click.argument("key", type=task_key, shell_complete=all_keys)
open_key_argument = click.argument("key", type=task_key, shell_complete=open_keys)
keys_argument = click.argument(
    "keys", nargs=-1, required=True, type=task_key, shell_complete=all_keys
)
open_keys_argument = click.argument(
    "keys", nargs=-1, required=True, type=task_key, shell_complete=open_keys
)


def read_text(stream: BinaryIO, most_bytes: int, encoding: str = "utf-8-sig") -> str:
    """It stops at the limit, so that an endless stream is refused too."""
    data = stream.read(most_bytes + 1)
    if len(data) > most_bytes:
        remedy = "put the long part in a file and give its path"
        raise click.ClickException(f"the text given has over {most_bytes:,} bytes; {remedy}")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        raise click.BadParameter(_NOT_UTF8) from None


# Streams are read by callbacks, before the event loop starts: a blocked loop would ignore signals.
def text_or_stdin(ctx: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
    """A click callback: "-" stands for standard input."""
    if text != "-" or ctx.resilient_parsing:
        return text
    return read_text(sys.stdin.buffer, MOST_STDIN_BYTES)


def value_options(
    *names: str, read: Callable[[BinaryIO], str], **settings: Any
) -> Callable[[Callback], Callback]:
    """An option for which "-" is stdin, and a twin ending in -file. Both give one parameter."""
    flag = max(names, key=len)

    def from_file(ctx: click.Context, _: click.Parameter, file: BinaryIO | None) -> None:
        if file is not None and not ctx.resilient_parsing:
            ctx.meta[flag] = read(file)

    def from_either(ctx: click.Context, _: click.Parameter, text: str | None) -> str | None:
        if text is not None and flag in ctx.meta:
            raise click.UsageError(f"{flag} and {flag}-file were both given; keep one")
        if text is not None and well_formed(text) != text:
            raise click.BadParameter(_NOT_UTF8)
        is_stdin = text == "-" and not ctx.resilient_parsing
        return read(sys.stdin.buffer) if is_stdin else ctx.meta.get(flag, text)

    direct = click.option(*names, callback=from_either, **settings)
    twin = click.option(
        f"{flag}-file",
        type=click.File("rb"),
        callback=from_file,
        is_eager=True,
        expose_value=False,
        metavar="FILE",
        help=f"Read {flag} from a file.",
    )
    return lambda callback: direct(twin(callback))


def split_commas(
    _ctx: click.Context, _parameter: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    """A click callback: `-l a,b` is `-l a -l b`."""
    return tuple(name.strip() for value in values for name in value.split(","))


labels_option = click.option(
    "-l",
    "--label",
    "labels",
    multiple=True,
    callback=split_commas,
    metavar="NAME",
    help="Only tasks that have this label. Repeat it to require several.",
)
limit_option = click.option(
    "-n", "--limit", type=click.IntRange(1, 2**31), metavar="N", help="At most this many."
)
timeout_option = click.option(
    "--timeout",
    "longest_wait",
    type=parse_duration,
    metavar="DURATION",
    help="Give up waiting after this long, such as 90s or 5m.",
)


@contextmanager
def within(longest_wait: timedelta | None, awaited: str) -> Iterator[None]:
    seconds = None if longest_wait is None else longest_wait.total_seconds()
    with anyio.move_on_after(seconds) as scope:
        yield
    if longest_wait is not None and scope.cancelled_caught:
        waited = duration(longest_wait / timedelta(milliseconds=1))
        raise click.ClickException(f"waited {waited} for {awaited}; try again, or raise --timeout")
