"""`towerdo needs`: what the plan cannot settle by itself."""

from typing import Any

import click

from ..board import Board
from ..core.identity import TOWER
from ..text.needs import need_page, settling_commands
from ..text.styled import spaced
from ..views.needs import Need
from ..views.widen import widen
from .caller import is_person, name_to_type
from .command import caveats_of, opened, option_value, prints, remark, reporting
from .event_loop import run
from .output import echo_lines, hint, json_text, wall_clock
from .parameters import limit_option
from .shared_options import board_options, json_option

NEEDS_SHOWN = 20


class ListedNeed(Need, frozen=True, kw_only=True):
    """Something that awaits you."""

    commands: list[str]
    """Each would settle it. The usual one is first, and a word in capitals is for you to fill."""


def _listed(need: Need) -> ListedNeed:
    commands = settling_commands(need, name_to_type(need.identity))
    return widen(need, ListedNeed, commands=commands)


def _viewer(board: Board) -> Board:
    return board.acting_as(TOWER) if is_person() else board


def _print_needs(found: list[ListedNeed]) -> None:
    now = wall_clock()
    echo_lines(spaced(need_page(need, now, need.commands) for need in found))
    if not found:
        hint("Nothing needs you.")


async def _follow(location: str | None, identity: str | None, as_json: bool) -> None:
    async with opened(location, identity, read_only=True) as board:
        echo_lines(([caveat] for caveat in await caveats_of(board, skipped=True)), err=True)
        async for need in _viewer(board).follow_needs():
            listed = _listed(need)
            if as_json:
                click.echo(json_text(listed).encode())
            else:
                echo_lines([*need_page(listed, wall_clock(), listed.commands), []])


@reporting(_print_needs, read_only=True)
async def _list(board: Board, everything: bool, limit: int | None) -> list[ListedNeed]:
    if limit is None and not everything and not option_value("as_json"):
        limit = NEEDS_SHOWN
    found = await _viewer(board).needs(limit=limit and limit + 1)
    if limit and len(found) > limit:
        remark(f"Those are the oldest {limit:,}. For the rest: towerdo needs --all")
    return [_listed(need) for need in found[:limit]]


@click.command()
@click.option("-f", "--follow", is_flag=True, help="Go on, and print each new one as it comes.")
@click.option(
    "-a", "--all", "everything", is_flag=True, help=f"More than the oldest {NEEDS_SHOWN}."
)
@limit_option
@json_option
@board_options
@prints(list[ListedNeed])
def needs(follow: bool, **parameters: Any) -> None:
    """List what awaits you, oldest first, with the commands that settle it.

    That is approvals, reviews and questions. Tower, and a person at the command line, see those of
    everyone, and also failed and abandoned tasks. JSON has them all, and with --follow it is one
    object on each line.

    \b
    Examples:
      towerdo needs
      towerdo needs --follow --json --as critic
    """
    if follow:
        run(_follow(parameters["location"], parameters["identity"], parameters["as_json"]))
    else:
        _list(**parameters)
