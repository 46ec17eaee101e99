"""`towerdo list` and `ready`: tasks as rows."""

from functools import partial

import click

from ..board import Board
from ..core.records import STATES, STATUSES, State
from ..core.spelling import by_spelling, letters, status_meant
from ..core.text import quote
from ..text.table_rows import TASK_COLUMNS, task_row
from ..views.tasks import STATES_SHOWN_AS, ListedTask
from .command import reporting
from .output import hint, table, wall_clock
from .parameters import all_keys, authors, labels_option, limit_option, task_key

_STATES: dict[str, str] = by_spelling({state: state for state in STATES})


def _state_or_status(text: str) -> str:
    meant = _STATES.get(letters(text), status_meant(text))
    if meant == "completed" and letters(text) not in ("completed", "closed"):
        return "done"  # "finished" and its like do not mean a cancelled task
    if meant not in (*STATES, *STATUSES):
        raise ValueError(f"{quote(text)} is not one of {', '.join((*STATES, *STATUSES))}")
    return meant


def _print_tasks(if_none: str, tasks: list[ListedTask]) -> None:
    now = wall_clock()
    table(TASK_COLUMNS, (task_row(task, now) for task in tasks))
    if not tasks:
        hint(if_none)


@click.command("list")
@click.argument("words", nargs=-1)
@click.option("-a", "--all", "closed", is_flag=True, help="Done and cancelled tasks too.")
@click.option(
    "-s",
    "--state",
    "--status",
    "wanted",
    type=_state_or_status,
    multiple=True,
    metavar="STATE",
    help=f"Only this state, which may be repeated: {', '.join(STATES)}. It also takes a shown "
    "status: pending, in_progress, blocked or completed.",
)
@click.option("-o", "--owner", metavar="IDENTITY", shell_complete=authors, help="Only theirs.")
@click.option("--mine", is_flag=True, help="Only your own.")
@click.option("--unowned", is_flag=True, help="Only those with no owner.")
@click.option(
    "--parent", type=task_key, metavar="KEY", shell_complete=all_keys, help="Only its subtasks."
)
@click.option("--stale", is_flag=True, help="Only claims that anyone may take over.")
@labels_option
@limit_option
@reporting(
    partial(_print_tasks, "No task matches. Done and cancelled ones are listed with --all."),
    read_only=True,
)
async def list_tasks(
    board: Board,
    words: tuple[str, ...],
    closed: bool,
    wanted: tuple[str, ...],
    owner: str | None,
    mine: bool,
    unowned: bool,
    parent: str | None,
    stale: bool,
    labels: tuple[str, ...],
    limit: int | None,
) -> list[ListedTask]:
    """List open tasks, or search for some.

    Each of WORDS must occur in the key, subject, description, owner, labels or scope, in any
    letter case. Open tasks come in the order that they are claimed, closed ones newest first.

    \b
    Examples:
      towerdo list
      towerdo list --all parser header
      towerdo list --state failed --label backend
    """
    states: list[State] = [state for state in STATES if state in wanted]
    statuses = [status for status in STATUSES if status in wanted]
    if states:  # the board would want both a state and a status to match, and either will do
        states += [state for status in statuses for state in STATES_SHOWN_AS[status]]
    owners: set[str | None] = set() if owner is None else {owner}
    if mine:
        owners.add(board.identity)
    if unowned:
        owners.add(None)
    return await board.tasks(
        words,
        state=states,
        status=() if states else statuses,
        owner=owners,
        labels=labels,
        parent=parent,
        stale=stale,
        closed=closed,
        limit=limit,
    )


@click.command()
@labels_option
@limit_option
@reporting(
    partial(_print_tasks, "No task is ready. `towerdo list` shows what each waits for."),
    read_only=True,
)
async def ready(board: Board, labels: tuple[str, ...], limit: int | None) -> list[ListedTask]:
    """List the tasks that can be claimed, most urgent first.

    \b
    Examples:
      towerdo ready
      towerdo ready --label docs --json | jq -r '.[].key'
    """
    return await board.tasks(state="ready", labels=labels, limit=limit)
