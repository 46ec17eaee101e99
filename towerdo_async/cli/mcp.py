"""`towerdo mcp`: the board as an MCP server."""

import asyncio
import os
from collections.abc import Collection
from importlib.util import find_spec

import click

from ..agents.identity import starting_agent
from ..agents.identity.binding import Binding
from ..board import open_board
from .command import board_options, run

may_act_as_option = click.option(
    "--may-act-as",
    metavar="LABEL",
    multiple=True,
    help="Let the agent act as LABEL too, such as tower; '*' is anyone. Repeatable.",
)


def require_sdk() -> None:
    if not find_spec("mcp"):
        raise click.ClickException(
            'the MCP server needs the mcp extra; in the source directory, run: pip install ".[mcp]"'
        )


@click.command()
@may_act_as_option
@board_options
def mcp(may_act_as: tuple[str, ...], location: str | None, identity: str | None) -> None:
    """Serve the board to an agent, as an MCP server on standard input and output.

    The agent gets a label of its own, which its hooks and its `towerdo` commands share, and
    cannot act as anyone else. `towerdo setup` has the host run it.

    \b
    Examples:
      towerdo mcp
      towerdo mcp --as lead --may-act-as tower
    """
    require_sdk()
    run(_serve(location, identity, "*" in may_act_as or may_act_as))


async def _serve(
    location: str | None, identity: str | None, may_act_as: bool | Collection[str]
) -> None:
    agent, serving = starting_agent(), None
    try:
        async with open_board(location, identity=identity or agent.derived_label) as board:
            binding = Binding(board, agent, label_is_chosen=bool(identity))
            from ..agents.mcp import serve  # slow, so the label is on record before it

            serving = asyncio.create_task(serve(binding.board_for, may_act_as=may_act_as))
            await asyncio.shield(serving)
    finally:
        # Stopped by a signal. The board is closed, but the SDK's read of stdin cannot be cancelled.
        if serving and not serving.done():
            os._exit(0)
