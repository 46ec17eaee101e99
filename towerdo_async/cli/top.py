"""`towerdo top`: the board, live on a terminal."""

import asyncio
import sys
from functools import partial
from importlib.util import find_spec

import click

from ..board import open_board
from ..core.identity import TOWER
from .command import opened
from .event_loop import run
from .output import is_terminal, progress
from .shared_options import board_options


@click.command()
@click.argument("words", nargs=-1)
@board_options
def top(words: tuple[str, ...], location: str | None, identity: str | None) -> None:
    """Watch the board live, and step in. WORDS are the first filter.

    It writes nothing until you confirm an action, which is then done as "tower". Press ? for the
    keys. It needs the "top" extra.

    \b
    Examples:
      towerdo top
      towerdo top coder-1
    """
    if find_spec("textual") is None:
        raise click.ClickException('top needs Textual; in a checkout, run: pip install ".[top]"')
    if not (sys.stdin.isatty() and is_terminal(sys.stdout) and is_terminal(sys.stderr)):
        raise click.ClickException(
            "top needs a terminal; in a script, use `towerdo status` or `towerdo watch`"
        )
    run(_show(" ".join(words), location, identity))


async def _show(words: str, location: str | None, identity: str | None) -> None:
    from ..agents import task_diff
    from ..top.app import Top

    async with opened(location, identity, read_only=True) as board:
        with progress(f"Reading {board.location}"):
            await board.view()  # a board that cannot be read is refused before the screen clears
        as_tower = partial(open_board, location, identity=TOWER)
        app = Top(board, as_tower, task_diff, words)
        showing = asyncio.create_task(app.run_async())
        try:
            await asyncio.wait([showing])  # not awaited directly: it would swallow a cancellation
        except asyncio.CancelledError:
            app.exit()
            await showing
            raise
        if (fault := showing.result()) is not None:
            raise fault
