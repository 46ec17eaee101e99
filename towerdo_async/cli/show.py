"""`towerdo show`: one task in full."""

import sys

import click

from ..board import Board
from ..text.pages import task_page
from ..text.styled import paragraph
from ..views.task_detail import TaskDetail
from .command import option_value, remark, reporting
from .output import echo_lines, wall_clock
from .parameters import key_argument

NOTES_SHOWN = 20


def _print_task(task: TaskDetail) -> None:
    if not option_value("only_result"):
        echo_lines(task_page(task, wall_clock(), whole=option_value("whole")))
    elif sys.stdout.isatty():
        echo_lines(paragraph(task.result or ""))
    else:
        click.echo((task.result or "").encode(), nl=False)


@click.command()
@key_argument
@click.option(
    "-a", "--all", "whole", is_flag=True, help="Every note and attempt, and other results uncut."
)
@click.option(
    "--result",
    "only_result",
    is_flag=True,
    help="Only its result: byte for byte, unless to a terminal. Exits with 1 if it has none.",
)
@reporting(_print_task, read_only=True)
async def show(board: Board, key: str, whole: bool, only_result: bool) -> TaskDetail:
    """Show a task with its input, subtasks, attempts, notes and result.

    Answers, the last rejection and the last failure come first, for whoever works on it next.

    \b
    Examples:
      towerdo show parse
      towerdo show parse --result | git apply
    """
    task = await board.task(key, notes=None if whole or option_value("as_json") else NOTES_SHOWN)
    if only_result and task.result is None:
        raise click.ClickException(f'task "{task.key}" is {task.state}, and has no result')
    if task.more_notes and not only_result:
        remark(f"It has earlier notes: towerdo show {task.key} --all")
    return task
