"""`towerdo add`, `edit` and `rm`: shaping the plan."""

from typing import Any

import click

from ..board import Board
from ..core.patches import ListEdit
from ..core.records import Change
from ..core.text import quote
from ..text.styled import Styled
from ..views.tasks import ListedTask
from .announce import announcing, described
from .command import reporting
from .output import echo, hint
from .parameters import keys_argument, task_key
from .task_options import LISTS, field_options, given_fields, option_name


@click.command()
@click.argument("words", nargs=-1, metavar="[KEY] SUBJECT")
@field_options(editing=False)
@reporting(announcing("Added"), read_only=False)
async def add(board: Board, words: tuple[str, ...], **options: Any) -> ListedTask:
    """Add a task.

    KEY is a short name such as parse-header, and is made from SUBJECT if you leave it out. An
    option that takes a list may be repeated; keys and labels may also be joined by commas.

    \b
    Examples:
      towerdo add "Parse the header" --scope 'src/parse/**'
      towerdo add docs "Document it" --depends-on parse-the-header --reviewer ann
      towerdo add papers "Read every paper" --group
      towerdo add p1 "Read one" --parent papers --input '{"id": 1}' --not-before 18:00
    """
    if len(words) not in (1, 2):
        raise click.UsageError("give a SUBJECT, in quotes if it has spaces, after its KEY if any")
    key = task_key(words[0]) if len(words) == 2 else None
    return await described(board, await board.add(key, words[-1], **given_fields(options)))


@click.command()
@keys_argument
@field_options(editing=True)
@reporting(announcing("Updated"), read_only=False)
async def edit(
    board: Board, keys: tuple[str, ...], **options: Any
) -> ListedTask | list[ListedTask]:
    """Change tasks, all or none. What you leave out is kept, and "" clears a field.

    An option such as --label replaces the whole list; --add-label and --remove-label adjust it.
    As JSON, one key gives its task and several give an array.

    \b
    Examples:
      towerdo edit parse lexer --priority high --add-label urgent
      towerdo edit parse --description "" --depends-on schema,lexer
      towerdo edit parse --owner coder-2 --status pending --as tower
    """
    changes = given_fields(options)
    if not changes:
        raise click.UsageError("nothing to change; give an option such as --subject or --priority")
    for field in LISTS:
        added, removed = changes.pop(f"add_{field}", []), changes.pop(f"remove_{field}", [])
        if field in changes:
            changes[field] = [entry for entry in changes[field] + added if entry not in removed]
        elif added or removed:
            await _require_present(board, keys, field, removed)
            changes[field] = ListEdit([entry for entry in added if entry not in removed], removed)
    edited = await board.update_all({"key": key, **changes} for key in dict.fromkeys(keys))
    tasks = await board.describe(edited)
    return tasks if len(keys) > 1 else tasks[0]


async def _require_present(
    board: Board, keys: tuple[str, ...], field: str, entries: list[str]
) -> None:
    """Removing what none of the tasks has is a typing mistake."""
    tasks = [task for task in map((await board.view()).find, keys) if task]
    if len(tasks) < len(keys):
        return  # the write will name the unknown key
    for entry in entries:
        if not any(entry.strip() in getattr(task, field) for task in tasks):
            whose = f'task "{keys[0]}" has' if len(keys) == 1 else "those tasks have"
            raise click.ClickException(
                f"{whose} no {option_name(field)} {quote(entry)} to remove; "
                f"`towerdo show {keys[0]}` lists what it has"
            )


def _print_removal(change: Change) -> None:
    echo(Styled("Removed", "green"), " ", Styled(", ".join(change.removed), "bold"))
    hint("`towerdo restore KEY` brings a task back.")


@click.command()
@keys_argument
@reporting(_print_removal, read_only=False)
async def rm(board: Board, keys: tuple[str, ...]) -> Change:
    """Remove tasks that no other depends on, all or none.

    To drop a task and keep its history in view, cancel it.

    \b
    Examples:
      towerdo rm docs
      towerdo rm parse docs --as tower
    """
    return await board.apply(remove=keys)
