"""Refusals for someone at the command line: options in place of fields, commands in place of calls.

A remedy is chosen by an error's `code` and filled in from its data, never from its text.
"""

import click

from ..core.errors import BoardError
from ..core.identity import TOWER
from .caller import is_person
from .times import EXAMPLES

# Each takes the place of the library's remedy. {key} is the error's, and the rest are its details.
_REMEDIES = {
    "awaits_answer": 'they can answer it: towerdo answer {key} "TEXT"',
    "awaits_review": "they can run `towerdo approve {key}` or `towerdo reject`",
    "awaits_runner": "start one with `towerdo run`",
    "bad_setting": "`towerdo config --help` says what each setting takes",
    "bad_time": f"give a time such as {EXAMPLES}",
    "cancelled": "to bring it back: towerdo retry {key}",
    "cannot_finish": "see `towerdo show {obstacle}`, and then `towerdo retry {obstacle}`",
    "completed": "to reopen it: towerdo edit {key} --status pending",
    "group": "work on those (`towerdo list --parent {key}`), or cancel it",
    "has_blocker": "once that is settled, clear it: towerdo retry {blocked}",
    "has_dependents": "add --cascade to cancel them too, or drop those dependencies",
    "into_checked_out": "switch to another branch there, or give another --into",
    "lease_taken": "try again, or look for a stuck writer with `towerdo doctor`",
    "memory_board": "give a file in a temporary folder",
    "needs_approval": "they can give it: towerdo approve {gate}",
    "needs_review": "`towerdo done {key}` sends it for review",
    "needs_worktree": "add --worktree",
    "no_hard_links": "everything else works; to compact it, move it with `towerdo copy`",
    "no_heartbeat": "see `towerdo doctor`",
    "no_such_finding": "take an id from `towerdo finding list`",
    "no_such_version": "see `towerdo log {key}`",
    "not_in_history": "`towerdo log` shows what is",
    "future_revision": "`towerdo log` shows each revision",
    "not_a_board": "name another file, or read a plan with `towerdo import`",
    "not_parked": "to start it over: towerdo edit {key} --status pending",
    "nothing_to_decide": "`towerdo needs` lists what awaits you",
    "parked": "retry it first: towerdo retry {key}",
    "reviewed": 'to send it back: towerdo reject {key} "REASON" --as tower',
    "scheduled": 'wait until then, or clear that time: towerdo edit {scheduled} --not-before ""',
    "skipped_lines": "repair them (`towerdo doctor` lists them), or add --drop-skipped",
    "still_needed": "drop that dependency first: towerdo edit {key} --remove-depends-on KEY",
    "task_exists": "choose another key, or change that task with `towerdo edit {key}`",
    "unknown_board": "take one from `towerdo boards`",
    "unstorable": "give JSON that is less deeply nested",
}
_AS_TOWER = "To do it as the supervisor, add --as tower."


def refusal_lines(error: BoardError, command: click.Command | None = None) -> list[str]:
    """A field is spelled as the option or argument of `command` that gives it."""

    def spell(field: str) -> str:
        parameters = command.params if command else ()
        # An option of that very name comes first: `--board` is also held as "location".
        if any(f"--{field}" in parameter.opts for parameter in parameters):
            return f"--{field}"
        for parameter in parameters:
            if parameter.name == field:
                is_option = isinstance(parameter, click.Option)
                return max(parameter.opts, key=len) if is_option else field.upper()
        return field

    def saying(remedy: str | None) -> str:
        return error.describe(spell=spell, remedy=remedy)

    if error.code == "over_budget":
        setting = error.details["setting"].replace("_", "-")
        raise_it = f"To raise it: towerdo config {setting} NUMBER --as {TOWER}"
        return [saying(error.details["way_out"]), raise_it]
    if error.code == "tower_only":
        return [saying(""), _AS_TOWER]
    # An agent that meets a gate is not shown the way round it.
    if error.code == "not_owner" or (error.code == "gate" and is_person()):
        return [saying(None), _AS_TOWER]
    if remedy := _REMEDIES.get(error.code):
        return [saying(remedy.format_map(error.details | {"key": error.key or "KEY"}))]
    return [saying(None)]
