"""`towerdo send` and `inbox`."""

from datetime import timedelta
from typing import NamedTuple

import click

from ..board import Board
from ..core import limits
from ..core.identity import TOWER
from ..text.pages import message_page
from ..text.styled import Styled, spaced
from ..text.words import plural
from ..views.messages import ListedMessage, MessageJson
from ..views.widen import widen
from .caller import is_person, stands_in_for_tower
from .command import option_value, remark, reporting
from .output import echo, echo_lines, hint, wall_clock
from .parameters import all_keys, authors, task_key, text_or_stdin, timeout_option, within


def _print_sent(sent: MessageJson) -> None:
    echo(Styled("Sent", "green"), " to ", Styled(sent.to, "bold"), ": ", sent.subject)


@click.command()
@click.argument("to", shell_complete=authors)
@click.argument("subject")
@click.argument("body", required=False, callback=text_or_stdin)
@click.option(
    "-t",
    "--task",
    "task_key",
    type=task_key,
    metavar="KEY",
    shell_complete=all_keys,
    help="The task it is about.",
)
@reporting(_print_sent, read_only=False)
async def send(
    board: Board, to: str, subject: str, body: str | None, task_key: str | None
) -> MessageJson:
    """Send mail to an identity, to "tower", or to "all" owners.

    BODY is the subject again if you leave it out, and "-" reads stdin.

    \b
    Examples:
      towerdo send coder-1 "Rebase first" "main has a new lexer" --task parse
      towerdo send all "Freeze at five"
    """
    sent = await board.send(to, subject, subject if body is None else body, task_key=task_key)
    return widen(sent, MessageJson)


class Mailbox(NamedTuple):
    board: Board
    marks_read: bool


def _print_mail(messages: list[ListedMessage]) -> None:
    now = wall_clock()
    # What is new goes last, next to the prompt.
    ordered = sorted(messages, key=lambda message: not message.new)[::-1]
    echo_lines(spaced(message_page(message, now, new=message.new) for message in ordered))
    if not messages:
        hint("No mail.")
    elif sum(message.new for message in messages) == option_value("limit"):
        hint("That is a full page of new mail, so there may be more.")


@click.command()
@click.option("--new", "only_new", is_flag=True, help="Leave out mail that you have read.")
@click.option("--peek", is_flag=True, help="Leave it unread.")
@click.option("-a", "--all", "everything", is_flag=True, help="Retired mail too.")
@click.option("--wait", is_flag=True, help="Wait for new mail, and show only that.")
@timeout_option
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, limits.INBOX_PAGE_MAX),
    default=limits.INBOX_PAGE,
    show_default=True,
    metavar="N",
    help="At most this many, unread ones first.",
)
@reporting(_print_mail, read_only=lambda parameters: parameters["peek"])
async def inbox(
    board: Board,
    only_new: bool,
    peek: bool,
    everything: bool,
    wait: bool,
    longest_wait: timedelta | None,
    limit: int,
) -> list[ListedMessage]:
    """Read your mail, and mark what was shown as read.

    A person also sees tower's mail, and marks that as read if stdin is a terminal. --timeout
    implies --wait. As JSON, the newest comes first.

    \b
    Examples:
      towerdo inbox
      towerdo inbox --as coder-1 --peek
      towerdo inbox --timeout 10m
    """
    mailboxes = [Mailbox(board, marks_read=not peek)]
    if is_person() and board.identity != TOWER:
        mailboxes.append(Mailbox(board.acting_as(TOWER), not peek and stands_in_for_tower()))
    if wait or longest_wait is not None:
        page = await _wait_for_mail(mailboxes, everything, limit, longest_wait)
    else:
        page = await _read(mailboxes, everything, limit)
    if not everything:
        await _mention_retired(mailboxes)
    if not peek and not mailboxes[-1].marks_read and await mailboxes[-1].board.unread():
        remark("Mail to tower stays unread. To mark it as read: towerdo inbox --as tower")
    return [message for message in page if message.new or not only_new]


async def _read(mailboxes: list[Mailbox], everything: bool, limit: int) -> list[ListedMessage]:
    """One page for all of them, newest first. Unread mail fills it first, so none is lost."""
    found: dict[str, ListedMessage] = {}
    for board, marks_read in mailboxes:
        if room := limit - sum(message.new for message in found.values()):
            for message in await board.deliver(all=everything, limit=room, peek=not marks_read):
                is_new = not message.is_read_by(board.identity)
                if is_new or message.id not in found:
                    found[message.id] = widen(message, ListedMessage, new=is_new)
    newest = sorted(found.values(), key=lambda message: -message.at)
    shown = {message.id for message in sorted(newest, key=lambda m: not m.new)[:limit]}
    return [message for message in newest if message.id in shown]


async def _wait_for_mail(
    mailboxes: list[Mailbox], everything: bool, limit: int, longest_wait: timedelta | None
) -> list[ListedMessage]:
    """Only new mail. Mail to tower that stays unread ends the wait if it came since this began."""
    own, *others = mailboxes
    stays_unread = [box for box in others if own.marks_read and not box.marks_read]
    earlier = {m.id for m in await _read(stays_unread, everything, limits.INBOX_PAGE_MAX)}

    async def read_new(boxes: list[Mailbox]) -> list[ListedMessage]:
        return [m for m in await _read(boxes, everything, limit) if m.new and m.id not in earlier]

    peeking = [Mailbox(board, marks_read=False) for board, _ in mailboxes]
    # Read outside the time-out, which must not fall between marking mail and showing it.
    while not (page := await read_new(mailboxes)):
        with within(longest_wait, "mail"):
            async with own.board.watch() as updates:
                async for _ in updates:
                    if await read_new(peeking):
                        break
    return page


async def _mention_retired(mailboxes: list[Mailbox]) -> None:
    counts = [await board.unread(all=True) - await board.unread() for board, _ in mailboxes]
    if (retired := sum(counts)) > 0:
        remark(f"--all would add {plural(retired, 'older unread message')}.")
