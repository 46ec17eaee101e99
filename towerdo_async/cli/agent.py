"""`towerdo call` and `context`: the board as an agent meets it."""

from typing import Any, get_args

import click
import msgspec

from ..board import Board
from ..core.records import STATES, STATUSES, Record, State, Status
from ..text.dashboard import Mode
from ..text.styled import paragraph
from .command import reporting
from .errors import Failure
from .output import echo_lines
from .parameters import authors, limit_option, text_or_stdin


class ToolReply(Record, frozen=True, omit_defaults=False):
    """What a tool answered."""

    text: str
    """What a model would read."""
    is_error: bool
    details: dict[str, Any]
    """The same facts, for a program."""


def _tool_names(_ctx: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from ..agents import TOOLS

    return [name for name in TOOLS if name.startswith(start)]


def _print_reply(reply: ToolReply) -> None:
    if reply.is_error:
        raise Failure(reply.text.split("\n"))
    echo_lines(paragraph(reply.text))


@click.command()
@click.argument("tool", shell_complete=_tool_names)
@click.argument("arguments", metavar="[JSON]", default="{}", callback=text_or_stdin)
@reporting(_print_reply, read_only=False, failed=lambda reply: reply.is_error)
async def call(board: Board, tool: str, arguments: str) -> ToolReply:
    """Call one of the agents' tools. A JSON of "-" reads stdin.

    TOOL is tower_do_task, tower_do_status, tower_do_talk or tower_do. A refusal exits with 1, and
    with --json it is still printed.

    \b
    Examples:
      towerdo call tower_do_status
      towerdo call tower_do_task '{"action": "claim", "key": "parse"}' --as coder-1
    """
    from ..agents.hooks.told_file import ToldFile
    from ..agents.tools import call_tool
    from ..agents.tools.notices import remember, told_to

    try:
        parsed = msgspec.json.decode(arguments, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"the arguments must be one JSON object: {error}") from None
    # Each call is a new process, so what it has told this caller is kept on disk.
    file = ToldFile(board.location, board.identity)
    remember(board, file.load())
    result = await call_tool(board, tool, parsed)
    file.save(told_to(board))
    return ToolReply(result.text, result.is_error, result.details)


class Context(Record, frozen=True, omit_defaults=False):
    """One of the texts that agents are given."""

    text: str
    """Empty for a reminder with nothing to say."""


def _print_context(context: Context) -> None:
    echo_lines(paragraph(context.text) if context.text else ())


@click.command()
@click.argument(
    "form",
    type=click.Choice(["dashboard", "reminder", "digest", "widget"]),
    default="dashboard",
    metavar="[dashboard|reminder|digest|widget]",
)
@click.option("--view", type=click.Choice(get_args(Mode)), help="Which of its rows are in full.")
@click.option(
    "-o", "--owner", metavar="IDENTITY", shell_complete=authors, help="Only this owner's."
)
@click.option(
    "-s", "--status", type=click.Choice([*STATUSES, *STATES]), help="Only this status or state."
)
@limit_option
@reporting(_print_context, read_only=True)
async def context(
    board: Board,
    form: str,
    view: Mode | None,
    owner: str | None,
    status: Status | State | None,
    limit: int | None,
) -> Context:
    """Print what an agent is told about the board.

    That is the dashboard, which the options narrow; the reminder that hooks add to a prompt; the
    digest that is kept in a transcript; or the widget for a status line.

    \b
    Examples:
      towerdo context --as coder-1 --view mine
      towerdo context reminder --as coder-1
    """
    if form == "dashboard":
        return Context(
            await board.status(view=view or "layers", owner=owner, status=status, limit=limit)
        )
    if view or owner or status or limit:
        raise click.UsageError(f"only the dashboard can be narrowed; give {form} no such option")
    if form == "digest":
        return Context(msgspec.json.encode(await board.digest()).decode())
    return Context(await (board.reminder() if form == "reminder" else board.widget()) or "")
