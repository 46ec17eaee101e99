"""`towerdo setup`: connect a coding agent to the board."""

import shlex
from pathlib import Path

import click
from msgspec import Struct

from ..agents.hosts import HOSTS, Host
from ..agents.setup import allows_tools, host_edits, is_connected, sharing
from ..agents.setup.edit import Edit, apply_all
from ..agents.setup.entries import THIS_INSTALLATION, is_our_program
from ..board import open_board
from ..core.identity import label
from ..system.paths import project_root
from ..text.styled import Styled, diff_line
from .command import prints
from .event_loop import run
from .mcp import may_act_as_option, require_sdk
from .output import echo, echo_lines, print_json
from .shared_options import board_options, json_option, was_typed


class FileChange(Struct):
    path: str
    action: str
    diff: list[str]


class SetupReport(Struct, rename="camel"):
    dry_run: bool
    files: list[FileChange]
    notes: list[str]


def _program(text: str) -> list[str]:
    words = shlex.split(text)
    if not words or not is_our_program(words[-1]):
        raise ValueError('it must end in towerdo, as in "uv run towerdo"')
    return words


@click.command()
@prints(SetupReport)
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.option(
    "--user", is_flag=True, help="Configure the host for all projects, not only this one."
)
@click.option("--remove", is_flag=True, help="Take out what setup put in.")
@click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
@click.option("--no-share", is_flag=True, help="Let each git worktree have a board of its own.")
@click.option(
    "--command",
    "program",
    type=_program,
    metavar="COMMAND",
    help="How the host runs towerdo. Default: this installation, by its full path.",
)
@may_act_as_option
@json_option
@board_options
def setup(
    host: str,
    user: bool,
    remove: bool,
    dry_run: bool,
    no_share: bool,
    program: list[str] | None,
    may_act_as: tuple[str, ...],
    as_json: bool,
    location: str | None,
    identity: str | None,
) -> None:
    """Give Claude Code, Codex or Gemini CLI the board's tools and hooks.

    The host may then call the board's tools without asking, and no others. Everything else in its
    files is kept, and running it again changes nothing. All worktrees of the repository get one
    board, and with --user the tools and hooks too. --board and --as go into the configuration;
    the environment variables that stand for them, and any password, do not.

    \b
    Examples:
      towerdo setup claude
      towerdo setup codex --user --dry-run
      towerdo setup gemini --remove
    """
    root, chosen = project_root(), HOSTS[host]
    server = hook = board = None
    options = []
    if not remove:
        if program is None:
            require_sdk()
        if location and was_typed("location"):
            board = run(_safe_to_write(location))
            options += ["--board", board]
        if identity is not None and was_typed("identity"):
            options += ["--as", label(identity)]
        server = [*(program or THIS_INSTALLATION), "mcp", *options]
        server += [word for name in may_act_as for word in ("--may-act-as", label(name))]
        hook = [*(program or THIS_INSTALLATION), "hook", host, *options]
    edits = host_edits(chosen, None if user else root, server, hook)
    sharing_edits, notes = _share_board(root, board, no_share=no_share, remove=remove)
    if location and not board and not remove:
        notes.append("TOWERDO_BOARD is set, and wins wherever the host is started with it.")
    if not remove:
        notes.append(_permission_note(chosen, allowed=allows_tools(chosen, edits)))
        if not user:
            notes += _worktree_notes(chosen, root)
    if not remove and not dry_run and any(edit.before != edit.after for edit in edits):
        if not user and program is None:
            notes.append("The files hold this machine's paths; to commit them, use --command.")
        notes.append(f"Restart {chosen.title} and {chosen.approval}.")

    edits += sharing_edits
    if not dry_run:
        apply_all(edits)
    files = [FileChange(str(e.path), e.action, e.diff()) for e in edits if e.before or e.after]
    (print_json if as_json else _show)(SetupReport(dry_run, files, notes))


def _share_board(
    root: Path, board: str | None, *, no_share: bool, remove: bool
) -> tuple[list[Edit], list[str]]:
    """The edits that decide which board the worktrees use, and what to say of that."""
    # A file board's location is an absolute path, and any other is a database's URL.
    is_database = board is not None and not Path(board).is_absolute()
    if no_share:
        edits, notes = sharing.unshare(root)
    elif remove:
        edits, notes = [], sharing.left_shared(root)
    elif is_database:
        edits, notes = [], []
    else:
        edits, notes = sharing.share(root, Path(board) if board else None)
    if board and (no_share or not edits):
        notes.append(f"For the commands that you and the agent run, set TOWERDO_BOARD={board}")
    if is_database:
        notes.append("No password is written. If one is needed, put it in ~/.pgpass.")
    return edits, notes


def _permission_note(host: Host, *, allowed: bool) -> str:
    if allowed:
        return (
            f"{host.title} may call the towerdo server's tools without asking ({host.allowance}).\n"
            "  No other permission is changed, and --remove takes this one out."
        )
    return (
        f"Your own setting has {host.title} ask before it calls the towerdo server's tools.\n"
        f"  For an unattended agent, change it to {host.allowance}."
    )


def _worktree_notes(host: Host, root: Path) -> list[str]:
    if is_connected(host, None):
        return []
    lacking = [path for path in sharing.other_worktrees(root) if not is_connected(host, path)]
    lines = [f"The worktree {path} has no tools or hooks." for path in lacking]
    remedy = f"`towerdo setup {host.name} --user` gives them to every worktree."
    return [*lines, f"These tools and hooks are for this folder only; {remedy}"]


async def _safe_to_write(location: str) -> str:
    """Absolute and without a password, once it has been seen to work."""
    async with open_board(location, read_only=True) as board:
        await board.view()
        return board.location


def _show(report: SetupReport) -> None:
    for file in report.files:
        would = report.dry_run and file.action != "unchanged"
        echo(Styled(f"would be {file.action}" if would else file.action, "bold"), f": {file.path}")
        if report.dry_run:
            echo_lines(map(diff_line, file.diff))
    if not report.files:
        echo("Nothing to remove.")
    echo_lines([line] for note in report.notes for line in note.split("\n"))
    if report.dry_run:
        echo("This was a dry run: nothing was changed.")
