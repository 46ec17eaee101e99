"""Taking a task and giving it up: `claim`, `next`, `done`, `fail`, `retry`, `release` and so on."""

from datetime import timedelta
from typing import BinaryIO

import click

from ..board import Board
from ..core import limits
from ..core.records import Task
from ..text.styled import Styled
from ..text.words import plural
from ..views.messages import MessageJson
from ..views.tasks import ListedTask
from ..views.widen import widen
from .announce import announce, announcing, described
from .caller import as_self_or_tower
from .command import remark, reporting
from .output import echo, echo_lines, hint, wall_clock
from .parameters import (
    key_argument,
    labels_option,
    open_key_argument,
    open_keys_argument,
    read_text,
    text_or_stdin,
    timeout_option,
    value_options,
    within,
)


class ClaimedTask(ListedTask, frozen=True, kw_only=True):
    """A task that you now hold."""

    handover: list[MessageJson]
    """What to read first: its questions and answers, its last rejection and its last failure."""


async def _claimed(board: Board, task: Task) -> ClaimedTask:
    notes = (await board.view()).handover(task.key)
    handover = [widen(note, MessageJson) for note in notes]
    return widen(await described(board, task), ClaimedTask, handover=handover)


def _print_claimed(task: ClaimedTask) -> None:
    announce("Claimed", task)
    if task.lost_claims:
        were = "was" if task.lost_claims == 1 else "were"
        lost = f"{plural(task.lost_claims, 'earlier claim')} {were} lost"
        echo(Styled(f"{lost}: towerdo show {task.key}", "yellow"))
    if task.handover:
        from ..text.pages import note_sections

        echo_lines(note_sections(task.handover, wall_clock()))


@click.command()
@open_key_argument
@reporting(_print_claimed, read_only=False)
async def claim(board: Board, key: str) -> ClaimedTask:
    """Take a task and start it.

    A task that is in progress is refused, even under your own identity, until its claim is stale.

    \b
    Example:
      towerdo claim parse
    """
    return await _claimed(board, await board.claim(key))


@click.command("next")
@labels_option
@click.option("--wait", is_flag=True, help="Wait until a task is ready.")
@timeout_option
@click.option(
    "--resume", is_flag=True, help="First take back a task left in progress under your identity."
)
@reporting(_print_claimed, read_only=False)
async def claim_next(
    board: Board, labels: tuple[str, ...], wait: bool, longest_wait: timedelta | None, resume: bool
) -> ClaimedTask:
    """Claim the most urgent ready task. Exits with 1 if there is none.

    Tasks assigned to you come first, then unowned ones and stale claims. --timeout implies --wait.
    A task whose claim was lost or that was sent back three times is parked, and not handed out.

    \b
    Examples:
      towerdo next --label docs
      key=$(towerdo next --timeout 5m --json | jq -r .key)
    """
    task = await board.claim_next(labels=labels, resume=resume)
    if task is None and (wait or longest_wait is not None):
        with within(longest_wait, "a task to be ready"):
            task = await board.claim_next(labels=labels, wait=True, resume=resume)
    if task is None:
        lines = ["no task is ready for you; see `towerdo list`, or add --wait"]
        for parked in await board.tasks(state="failed", labels=labels, limit=1):
            why = " ".join((parked.reason or "no reason was given").split())
            lines.append(f'Task "{parked.key}" is parked: {why}')
        raise click.ClickException("\n".join(lines))
    return await _claimed(board, task)


def _print_finished(task: ListedTask) -> None:
    if task.state == "done":
        announce("Completed", task)
    else:
        announce("Handed in", task)
        awaited = f"{task.awaits} approves it" if task.awaits else "a runner has merged its work"
        remark(f"It is done once {awaited}.")


def _exact_text(stream: BinaryIO) -> str:
    return read_text(stream, limits.VALUE_BYTES, "utf-8")  # which keeps a byte order mark


@click.command()
@open_key_argument
@value_options(
    "-r", "--result", read=_exact_text, help='What its dependents should know; "-" reads stdin.'
)
@click.option(
    "-c",
    "--changed",
    "changed_files",
    multiple=True,
    metavar="FILE",
    help="A file that you changed. Repeat it.",
)
@reporting(_print_finished, read_only=False)
async def done(
    board: Board,
    key: str,
    result: str | None,
    changed_files: tuple[str, ...],
) -> ListedTask:
    """Complete a task, or hand it in if it has a reviewer.

    The result is kept exactly, and may have up to 1 MiB.

    \b
    Examples:
      towerdo done parse --changed src/parse/header.py --result "Returns a Header"
      git diff | towerdo done parse --result -
    """
    task = await board.complete(key, changed_files=changed_files, result=result)
    return await described(board, task)


@click.command()
@open_key_argument
@click.argument("reason", callback=text_or_stdin)
@reporting(announcing("Parked"), read_only=False)
async def fail(board: Board, key: str, reason: str) -> ListedTask:
    """Park a task as failed until it is retried. A REASON of "-" reads stdin.

    \b
    Example:
      towerdo fail parse "The sample files are missing"
    """
    return await described(board, await board.fail(key, reason))


@click.command()
@key_argument
@reporting(announcing("Requeued"), read_only=False)
async def retry(board: Board, key: str) -> ListedTask:
    """Put a failed or cancelled task back in the queue, with no owner and no blockers.

    \b
    Example:
      towerdo retry parse
    """
    return await described(board, await as_self_or_tower(board, lambda by: by.retry(key)))


def _print_released(task: ListedTask) -> None:
    announce("Released", task)
    if task.state == "failed":
        hint(f"It is still parked; `towerdo retry {task.key}` puts it back in the queue.")


@click.command()
@open_key_argument
@reporting(_print_released, read_only=False)
async def release(board: Board, key: str) -> ListedTask:
    """Give a task up, so that anyone may claim it.

    \b
    Examples:
      towerdo release parse
      towerdo release parse --as tower
    """
    return await described(board, await board.release(key))


def _print_noted(left: MessageJson) -> None:
    echo(Styled("Noted", "green"), " on ", Styled(left.task_key or "", "bold"))


@click.command()
@key_argument
@click.argument("text", callback=text_or_stdin)
@reporting(_print_noted, read_only=False)
async def note(board: Board, key: str, text: str) -> MessageJson:
    """Leave a lasting comment on any task. A TEXT of "-" reads stdin.

    \b
    Examples:
      towerdo note parse "Version 2 headers are longer"
      pytest -q | towerdo note parse -
    """
    return widen(await board.note(key, text), MessageJson)


@click.command()
@open_keys_argument
@timeout_option
@reporting(announcing("Completed"), read_only=True)
async def wait(
    board: Board, keys: tuple[str, ...], longest_wait: timedelta | None
) -> list[ListedTask]:
    """Wait until tasks are done.

    It exits with 1 if one is removed, or if it or anything that it waits for has failed or is
    cancelled. It goes on waiting through an approval, a review or a question.

    \b
    Example:
      towerdo wait parse docs --timeout 30m && make release
    """
    view = await board.view()
    if all(view.find(key) and view.state(key) == "done" for key in keys):
        longest_wait = None  # so that even --timeout 0s succeeds
    with within(longest_wait, ", ".join(keys)):
        tasks = await board.wait_until_done(keys)
    return await board.describe(tasks)
