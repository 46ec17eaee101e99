"""`towerdo mcp`: the board as an MCP server."""

import asyncio
import os
from collections.abc import Collection
from importlib.util import find_spec

import click

from ..agents.identity import starting_agent
from ..agents.identity.binding import bound
from .event_loop import run
from .shared_options import board_options

may_act_as_option = click.option(
    "--may-act-as",
    metavar="IDENTITY",
    multiple=True,
    help="Let the agent act as IDENTITY too, such as tower. '*' is anyone, but passes no gate. "
    "Repeatable.",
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

    The agent gets an identity of its own, which its hooks and its `towerdo` commands share, and
    cannot act as anyone else. Started outside any project, it uses the board of the client's root.
    `towerdo setup` has the host run it.

    \b
    Examples:
      towerdo mcp
      towerdo mcp --as lead --may-act-as tower
    """
    require_sdk()
    run(_serve(location, identity, may_act_as))


async def _serve(location: str | None, identity: str | None, may_act_as: Collection[str]) -> None:
    serving = None
    try:
        async with bound(starting_agent(), location, identity) as binding:
            from ..agents.mcp import serve  # slow, so the identity is on record before it

            serving = asyncio.create_task(serve(binding, may_act_as=may_act_as))
            await asyncio.shield(serving)
    finally:
        # Stopped by a signal. The board is closed, but the SDK's read of stdin cannot be cancelled.
        if serving and not serving.done():
            os._exit(0)
