"""`towerdo run`, `output` and `diff`: have commands or coding agents work the plan."""

import sys
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

import click

from ..board import Board, open_board
from ..text.styled import diff_line
from .caller import identify
from .command import on_board
from .event_loop import run
from .output import echo_lines, is_terminal
from .parameters import key_argument, labels_option, split_commas
from .shared_options import board_options
from .times import parse_duration

_PASSED_ON = "towerdo.passed_on"


class RunCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click forgets where "--" was, and `run claude` is not `run -- claude`.
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_PASSED_ON] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command("run", cls=RunCommand)
@click.argument("words", nargs=-1, metavar="[claude|codex|gemini] [-- COMMAND...]")
@click.option(
    "-j",
    "--jobs",
    "workers",
    type=click.IntRange(1, 50),
    default=1,
    metavar="N",
    help="How many tasks at once. Default: 1.",
)
@click.option("--worktree", is_flag=True, help="Give each task a git branch, and merge its work.")
@click.option("--into", metavar="BRANCH", help="Merge into this branch. Default: towerdo/work.")
@click.option("--prepare", metavar="COMMAND", help="Run this in each new worktree.")
@click.option("--verify", metavar="COMMAND", help="A task is done only if this passes.")
@click.option("--review", is_flag=True, help="Hold each task for your approval before its merge.")
@click.option(
    "--timeout",
    type=parse_duration,
    metavar="DURATION",
    help="End a command, a check or a preparation that takes longer, such as 45m.",
)
@click.option(
    "--attempts",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="Fail a task after this many. Default: 3.",
)
@labels_option
@click.option(
    "-x",
    "--without",
    multiple=True,
    callback=split_commas,
    metavar="NAME",
    help="Leave out tasks that have this label. Repeatable.",
)
@click.option("--wait", is_flag=True, help="When only people can move the plan on, wait for them.")
@click.option("--json", "as_json", is_flag=True, help="Print each step as a line of JSON.")
@board_options
def run_plan(
    words: tuple[str, ...],
    timeout: timedelta | None,
    as_json: bool,
    location: str | None,
    identity: str | None,
    **options: Any,
) -> None:
    """Run a coding agent, or any command, for each ready task until the plan is done.

    A command gets the task on standard input, and completes it by exiting with 0. claude, codex
    and gemini run that host in a worktree, and pass it what follows "--". --into and --prepare
    imply --worktree. If only people can move the plan on, it lists what it needs and exits with 1.
    The workers are named after the host, or after --as.

    \b
    Examples:
      towerdo run claude -j 4 --verify 'pytest -q' --timeout 45m
      towerdo run codex --review -- --model gpt-5
      towerdo run --worktree -- ./agent.sh
    """
    from ..agents import PlanStalled, preset, run_commands
    from ..agents.hosts import HOSTS
    from .run_display import RunDisplay

    arguments = [*words, *click.get_current_context().meta[_PASSED_ON]]
    if not arguments:
        raise click.UsageError(
            f'Name a coding agent ({", ".join(HOSTS)}), or a command after "--".'
        )
    host = words[0] if words and words[0] in HOSTS else None
    identify(identity)  # for the commands that the summary suggests

    async def work() -> bool:
        async with open_board(location, identity=identity or host or "runner") as board:
            display, stalled = RunDisplay(as_json=as_json), None
            try:
                with display:
                    await run_commands(
                        board,
                        preset(*arguments) if host else arguments,
                        timeout=None if timeout is None else timeout.total_seconds(),
                        on_event=display.show,
                        **options,
                    )
            except PlanStalled as error:
                stalled = error
            await display.sum_up(board, stalled)
            return stalled is None

    if not run(work()):
        sys.exit(1)


@click.command()
@key_argument
@click.option("-f", "--follow", is_flag=True, help="Go on until the task is closed or needs you.")
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="Default: the last.")
@on_board(read_only=True)
async def output(board: Board, key: str, follow: bool, attempt: int | None) -> None:
    """Show what a task's command and checks printed under `towerdo run`.

    \b
    Examples:
      towerdo output parse --follow
      towerdo output parse --attempt 1
    """
    from ..agents import task_output

    pieces = task_output(board, key, attempt=attempt, follow=follow)
    if is_terminal(sys.stdout):
        await _show_as_text(pieces)
    else:
        async for piece in pieces:
            click.echo(piece.encode(), nl=False)


@click.command()
@key_argument
@on_board(read_only=True)
async def diff(board: Board, key: str) -> None:
    """Show the change that `towerdo run` committed for a task, before or after its merge.

    \b
    Example:
      towerdo diff parse && towerdo approve parse
    """
    from ..agents import task_diff

    text = await task_diff(board, key)
    if not text:
        echo_lines([["It changed no files."]], err=True)
    elif is_terminal(sys.stdout):
        echo_lines(map(diff_line, text.removesuffix("\n").split("\n")))
    else:
        click.echo(text.encode(), nl=False)


async def _show_as_text(pieces: AsyncIterator[str]) -> None:
    """Line by line, without its colours, and with nothing that a terminal would obey."""

    def show(lines: list[str]) -> None:
        # A progress bar redraws its line, and only the last drawing counts.
        drawn = (line.rstrip("\r").rpartition("\r")[2] for line in lines)
        echo_lines([click.unstyle(line).expandtabs(4)] for line in drawn)

    rest = ""
    async for piece in pieces:
        *lines, rest = (rest + piece).split("\n")
        show(lines)
    show([rest] if rest else [])
