"""`towerdo log` and `restore`: what happened on the board, and bringing a task back."""

import sys
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from datetime import datetime, timedelta

import click

from ..board import Board
from ..core.records import Change
from ..text.entries import entry_detail, entry_summary
from ..text.pages import task_page
from ..text.styled import Line, Styled, spaced, styled
from ..text.table_rows import TASK_COLUMNS, task_row
from ..text.words import plural
from ..views.history import HistoryEntry
from ..views.past_board import PastBoard
from ..views.task_detail import TaskDetail
from .command import on_board, prints, reporting
from .output import GAP, echo, echo_lines, hint, is_terminal, json_text, print_json, progress, table
from .parameters import all_keys, authors, keys_argument, task_key
from .periods import local_time, since_option, until_option
from .shared_options import json_option

LATEST = 20


@click.command()
@click.argument("keys", nargs=-1, type=task_key, shell_complete=all_keys)
@click.option(
    "--by", multiple=True, metavar="IDENTITY", shell_complete=authors, help="Only this author's."
)
@since_option
@until_option
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 2**31),
    metavar="N",
    help=f"Only the last N. Default: {LATEST}, or all with KEYS, --since or --all.",
)
@click.option("-a", "--all", "everything", is_flag=True, help="From the very start.")
@click.option("--diff", is_flag=True, help="Look up what each entry changed, however far back.")
@click.option(
    "--at",
    "revision",
    type=click.IntRange(0),
    metavar="REVISION",
    help="Show the board, or the tasks KEYS, as of this revision instead.",
)
@json_option
@prints(list[HistoryEntry] | PastBoard)
@on_board(read_only=True)
async def log(
    board: Board,
    keys: tuple[str, ...],
    by: tuple[str, ...],
    since: datetime | timedelta | None,
    until: datetime | timedelta | None,
    limit: int | None,
    everything: bool,
    diff: bool,
    revision: int | None,
    as_json: bool,
) -> None:
    """Show who changed what and when, oldest first, through the archives too.

    With KEYS, only what happened to those tasks, even if they have been removed.

    \b
    Examples:
      towerdo log
      towerdo log parse
      towerdo log --by coder-1 --since 2h
      towerdo log --at 42
    """
    if revision is not None:
        if by or since is not None or until is not None or limit or diff:
            raise click.UsageError(
                "--at shows tasks and not changes, so it takes no filter but KEYS"
            )
        with _reading() as on_progress:
            then = await board.board_at(revision, keys, on_progress=on_progress)
        if as_json:
            print_json(then)
        else:
            _print_board(then, await board.now())
        return

    printer = _Printer(as_json)
    if limit is None and not (everything or keys or since is not None):
        limit = LATEST
    if limit is None and not keys:
        # On a terminal, the entries going by are the progress.
        with _reading(is_wanted=not is_terminal(sys.stdout)) as on_progress:
            batches = board.history_batches(
                by=by, since=since, until=until, on_progress=on_progress
            )
            async with aclosing(batches):
                async for entries in batches:
                    printer.add(entries)
    else:
        with _reading() as on_progress:
            entries = await board.history(
                keys,
                by=by,
                since=since,
                until=until,
                limit=limit,
                diff=diff,
                on_progress=on_progress,
            )
        printer.add(entries)
    printer.finish()
    info = await board.info()
    if printer.count != limit and (first := await board.first_revision()):
        echo(f"The archives before revision {first} are gone.", err=True)
    if info.skipped:
        unread = plural(info.skipped, "unreadable line")
        echo(f"This leaves out {unread}; `towerdo doctor` has the reasons.", err=True)
    if not info.exists:
        echo(f"There is no board at {board.location} yet.", err=True)
    elif not printer.count:
        hint("Nothing in the history matches.")


@contextmanager
def _reading(*, is_wanted: bool = True) -> Iterator[Callable[[int, int], None] | None]:
    if not (is_wanted and is_terminal(sys.stderr)):
        yield None
        return
    with progress("Reading the history") as set_share:
        set_share(0)
        yield lambda read, total: set_share(read / max(total, 1))


def _print_board(then: PastBoard, now: float) -> None:
    if then.at is not None:
        hint(f"Revision {then.revision}, {local_time(then.at)}")
    if details := [task for task in then.tasks if isinstance(task, TaskDetail)]:
        echo_lines(spaced(task_page(task, now) for task in details))
    else:
        table(TASK_COLUMNS, (task_row(task, now) for task in then.tasks))


class _Printer:
    """Prints entries as they are found: as rows, or as one JSON array with an entry to a line."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._author_width = 0
        self.count = 0

    def add(self, entries: list[HistoryEntry]) -> None:
        if not entries:
            return
        if self._as_json:
            text = ",\n".join(map(json_text, entries))
            click.echo(f"{',' if self.count else '['}\n{text}".encode(), nl=False)
        elif is_terminal(sys.stdout):
            # Not `table`, which would cut off what changed in order to fit the window.
            self._author_width = max(self._author_width, *(len(e.by or "") for e in entries))
            digits = len(str(entries[-1].revision))
            echo_lines(self._spaced(_row(entry), digits) for entry in entries)
        else:
            table((), map(_row, entries))
        self.count += len(entries)

    def finish(self) -> None:
        if self._as_json:
            click.echo("\n]" if self.count else "[]")

    def _spaced(self, row: Line, digits: int) -> Line:
        revision, when, author, summary, detail = map(styled, row)
        lead = " " * (digits - len(revision.text))
        padding = " " * (self._author_width - len(author.text)) + GAP
        ending: Line = [GAP, detail] if detail.text else []
        return [lead, revision, GAP, when, GAP, author, padding, summary, *ending]


def _row(entry: HistoryEntry) -> Line:
    is_about_a_task = entry.action not in ("note", "message", "finding")
    return [
        Styled(str(entry.revision), "bold" if is_about_a_task else "dim"),
        Styled(local_time(entry.at), "dim"),
        Styled(entry.by or "", "cyan"),
        entry_summary(entry),
        entry_detail(entry),
    ]


def _print_restored(change: Change) -> None:
    if keys := [*change.added, *change.updated]:
        restored = Styled(", ".join(keys), "bold")
        echo(Styled("Restored", "green"), " ", restored, f"; now at revision {change.revision}")
    else:
        echo("Nothing to restore: that is how it stands now.")


@click.command()
@keys_argument
@click.option(
    "--at",
    "revision",
    type=click.IntRange(0),
    metavar="REVISION",
    help="As of this revision. Default: as it was before its latest change.",
)
@reporting(_print_restored, read_only=False)
async def restore(board: Board, keys: tuple[str, ...], revision: int | None) -> Change:
    """Bring back removed or overwritten tasks, with their input, result and notes, all or none.

    It is a new write under the usual rules, so the history stays as it is.

    \b
    Examples:
      towerdo restore parse
      towerdo restore parse docs --at 42 --as tower
    """
    return await board.restore(keys, revision=revision)
