"""`towerdo who`: who is around, and whether they are still at work."""

import click

from ..agents.identity.whereabouts import whereabouts
from ..board import Board
from ..core.text import well_formed
from ..text.styled import Line, Styled
from ..text.table_rows import PERSON_COLUMNS, person_row
from ..views.people import Person
from ..views.widen import widen
from .command import reporting
from .output import hint, table, wall_clock


class LocatedPerson(Person, frozen=True, kw_only=True):
    """A person or an agent, and where it works if its server or hooks ran on this machine."""

    host: str | None
    """The coding agent that it runs in, such as `claude`."""
    worktree: str | None


def _located(board: Board, person: Person) -> LocatedPerson:
    host, worktree = whereabouts(board.location, person.identity)
    return widen(person, LocatedPerson, host=host, worktree=worktree and well_formed(worktree))


def _row(person: LocatedPerson, now: float) -> Line:
    return [*person_row(person, now), person.host or "", Styled(person.worktree or "", "dim")]


def _print_people(people: list[LocatedPerson]) -> None:
    now = wall_clock()
    table((*PERSON_COLUMNS, "HOST", "WORKTREE"), (_row(person, now) for person in people))
    if not people:
        hint("Nobody is around. Earlier authors are listed with --all.")


@click.command()
@click.option("-a", "--all", "everyone", is_flag=True, help="Everyone who ever wrote, too.")
@reporting(_print_people, read_only=True)
async def who(board: Board, everyone: bool) -> list[LocatedPerson]:
    """List who owns open work, is live, or wrote in the last hour.

    An agent whose server or hooks ran on this machine is shown with its host and worktree.

    \b
    States:
      working  live, owns open work, and wrote in the last 10 minutes
      silent   live and owns open work, but has not written for longer
      idle     live, and owns no open work
      offline  not live, but wrote in the last 10 minutes or has yet to
               start; so is anyone between two commands
      gone     not live, and either died or has not written for longer
      unknown  the heartbeats cannot be read

    \b
    Examples:
      towerdo who
      towerdo who --json | jq '.[] | select(.state == "gone") | .ownerOf'
    """
    return [_located(board, person) for person in await board.people(everyone=everyone)]
