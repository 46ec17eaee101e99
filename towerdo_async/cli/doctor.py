"""`towerdo doctor`: what is wrong with a board, and the remedy for each thing."""

import shlex
from itertools import groupby

import click
from msgspec.structs import replace

from ..board import Board
from ..text.styled import Line, Style, Styled
from ..text.words import plural
from ..views.health.report import Checkup, Diagnosis
from .command import on_board, prints
from .output import byte_size, echo_lines, print_json, progress
from .shared_options import json_option

_UNLINK = "`towerdo edit {key} --remove-depends-on {other} --as tower`"
_UNBLOCK = "`towerdo edit {key} --remove-blocked-by {other} --as tower`"
_UNPARENT = "`towerdo edit {key} --parent '' --as tower`"
# By `Diagnosis.code`. Any other remedy names no call, and is shown as it is.
REMEDIES = {
    "no_board": "check --board and TOWERDO_BOARD; the first write creates it",
    "use_board": "keep this one with `towerdo use .`, or attach that with `towerdo use {other}`",
    "drop_skipped": "repair the line while no one writes, or drop skipped lines with "
    "`towerdo gc --drop-skipped --as tower`, which archives them",
    "short_snapshot": "compare it with the newest archive, then run `towerdo gc --as tower`",
    "compact": "compact it with `towerdo gc --as tower`",
    "prune": "give up old history with `towerdo gc --prune 30d --no-compact --as tower`",
    "copy": "move it to a local disk or to PostgreSQL with `towerdo copy DESTINATION`",
    "missing_dependency": "`towerdo restore {other}`, or " + _UNLINK,
    "ahead_of_dependency": 'complete "{other}", or ' + _UNLINK,
    "dependency_cycle": "see `towerdo graph {key}`, then break it, as with " + _UNLINK,
    "blocker_cycle": "break it, as with " + _UNBLOCK,
    "parent_cycle": "break it, as with " + _UNPARENT,
    "missing_parent": "`towerdo restore {other}`, or " + _UNPARENT,
    "cancelled_dependency": "`towerdo retry {other}`, or " + _UNLINK,
    "cancelled_blocker": "`towerdo retry {other}`, or " + _UNBLOCK,
    "empty_group": "add a task with `--parent {key}`, or `towerdo cancel {key} REASON`",
    "unreadable_record": "check `towerdo show {key}`; any `towerdo edit` writes the record anew",
    "missing_input": "give it again with `towerdo edit {key} --input JSON`",
    "running_unapproved": "`towerdo approve {other} --as tower`, or stop it with "
    "`towerdo release {key} --as tower`",
    "gate_ignored": "look at the work, then reject it or `towerdo approve {key} --as tower`",
    "dead_claim": "free it with `towerdo release {key} --as tower`",
    "deserted_claim": "if they are not coming back, `towerdo release {key} --as tower`",
    "full_budget": "close some, or `towerdo config max-open-{other} NUMBER --as tower`",
}


def _with_commands(diagnosis: Diagnosis) -> Diagnosis:
    if diagnosis.code not in REMEDIES:
        return diagnosis
    key, other = shlex.quote(diagnosis.key or ""), shlex.quote(diagnosis.other or "")
    return replace(diagnosis, remedy=REMEDIES[diagnosis.code].format(key=key, other=other))


def _print_checkup(checkup: Checkup) -> None:
    lines: list[Line] = [[Styled("Board: ", "dim"), checkup.board]]
    if disk := checkup.disk:
        archives = f"{plural(disk.archives, 'archive')} {byte_size(disk.archive_bytes)}"
        use = f"log {byte_size(disk.log_bytes)} at revision {checkup.revision}, {archives}"
        lines.append([Styled("Disk:  ", "dim"), use])
    for remedy, found in groupby(checkup.found, lambda diagnosis: diagnosis.remedy):
        lines.append([])
        for diagnosis in found:
            style: Style = "red" if diagnosis.severity == "problem" else "yellow"
            lines.append([Styled(f"{diagnosis.severity}: ", style), diagnosis.message])
        lines.append([Styled("  remedy: ", "dim"), remedy])
    count = checkup.problems
    verdict = (
        Styled(f"{plural(count, 'problem')}.", "red") if count else Styled("No problems.", "green")
    )
    echo_lines([*lines, [], [verdict]])


@click.command()
@json_option
@prints(Checkup)
@on_board(read_only=True)
async def doctor(board: Board, as_json: bool) -> None:
    """Check the board, and give the remedy for each problem. It repairs nothing.

    It looks for lines that are skipped, broken links and records, tasks that can never start,
    gates that were ignored, dead claims, a stuck lease, what a crash left behind, and mounts and
    permissions that keep writers apart. The exit status is 1 if there is a problem.

    \b
    Examples:
      towerdo doctor
      towerdo doctor --json | jq -r '.found[] | select(.check == "skipped-line") | .line'
    """
    with progress(f"Checking {board.location}"):
        checkup = await board.check()
    checkup = replace(checkup, found=list(map(_with_commands, checkup.found)))
    (print_json if as_json else _print_checkup)(checkup)
    if checkup.problems:
        raise click.exceptions.Exit(1)
