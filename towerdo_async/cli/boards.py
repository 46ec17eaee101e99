"""`towerdo boards` and `towerdo use`: which boards there are, and which is this project's."""

import os
from datetime import datetime

import click
from msgspec.structs import replace

from ..core.text import well_formed
from ..system.boards import KnownBoard, likely_boards, list_boards, use_board
from ..text.styled import Styled
from .command import prints
from .output import byte_size, echo, print_json, table
from .shared_options import json_option


@click.command()
@json_option
@prints(list[KnownBoard])
def boards(as_json: bool) -> None:
    """List your projects' boards, the most recently written first.

    A star marks the one that this project uses. Boards that you named with --board or
    TOWERDO_BOARD are not listed.

    \b
    Examples:
      towerdo boards
      towerdo boards --json | jq -r '.[] | select(.projectIsGone) | .location'
    """
    known = list_boards()
    if as_json:
        print_json([_printable(board) for board in known])
    elif known:
        table(("", "PROJECT", "WRITTEN", "SIZE", "BOARD"), map(_row, known))
    else:
        echo("No project has a board yet. The first `towerdo add` makes one.", err=True)


@click.command()
@click.argument("board", required=False, metavar="[BOARD|PROJECT]")
@click.option("--reset", is_flag=True, help="Go back to the project's own board.")
def use(board: str | None, reset: bool) -> None:
    """Attach a board to this project and all its worktrees.

    Name a board's file, or the folder of a project that has one. With no argument it takes the
    one that was probably meant, as after a rename or in a submodule. No board is changed or
    merged. tower-do does not know of the choice, and keeps to the project's own board.

    \b
    Examples:
      towerdo use
      towerdo use ../main-project
      towerdo use .        # keep this project's own board, and stop the hints
      towerdo use --reset
    """
    if reset and board is not None:
        raise click.UsageError("--reset takes no board; leave one of them out")
    if not reset and not (board and board.strip()):
        likely = [] if board is not None else likely_boards()
        if len(likely) != 1:
            choices = " or ".join(other.project for other in likely)
            raise click.UsageError(f"say which board: {choices or 'see `towerdo boards`'}")
        board = likely[0].location
    before = next((known.location for known in list_boards() if known.in_use), None)
    location = use_board(board)
    echo(Styled("This project now uses", "green"), f" {location}")
    if before not in (None, location):
        echo(f"Its earlier board is kept: {before}")
    if os.environ.get("TOWERDO_BOARD"):
        echo("TOWERDO_BOARD is set, and wins over this choice until you unset it.", err=True)


def _printable(board: KnownBoard) -> KnownBoard:
    project = board.project and well_formed(board.project)
    return replace(board, location=well_formed(board.location), project=project)


def _row(board: KnownBoard) -> list[str]:
    project = (board.project or "?") + (" (gone)" if board.project_is_gone else "")
    written = datetime.fromtimestamp(board.modified_at / 1000).strftime("%Y-%m-%d %H:%M")
    return ["*" if board.in_use else "", project, written, byte_size(board.size), board.location]
