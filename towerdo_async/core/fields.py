"""What each field of a task may hold: the one set of rules behind reads and writes.

A rule's `clean` normalises one value or raises. `are_clean` answers for many tasks at once that
this would change nothing. It may err towards no, which costs only time.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from . import identity, limits
from .errors import InvalidInput
from .records import STATUSES, Task
from .text import bounded, has_line_break, one_of, quote, required, trim

KEY_PATTERN = f"[a-z0-9][a-z0-9._-]{{0,{limits.KEY_CHARS - 1}}}"
_KEY = re.compile(KEY_PATTERN)
_KEYS = re.compile(f"(?:{KEY_PATTERN}+ )*+")


class Text:
    def __init__(self, name: str, limit: int, *, one_line: bool = True) -> None:
        self.name, self.limit, self.one_line = name, limit, one_line

    def clean(self, value: object) -> str:
        return bounded(self.name, value, self.limit, one_line=self.one_line)


class Key(Text):
    def clean(self, value: object) -> str:
        key = trim(value) if isinstance(value, str) else ""
        if not _KEY.fullmatch(key):
            raise InvalidInput(
                f"{self.name} {quote(value)} is not a task key; use 1 to {self.limit} of a-z, "
                '0-9, ".", "_" and "-", beginning with a letter or digit'
            )
        return key


class Entries:
    """A list: trimmed, without blanks or repeats, and counted only after that."""

    def __init__(self, name: str, limit: int, entry: Text) -> None:
        self.name, self.limit, self.entry = name, limit, entry

    def clean(self, values: Collection[str]) -> tuple[str, ...]:
        if not values:
            return ()
        distinct = dict.fromkeys(filter(None, map(trim, values)))
        if len(distinct) > self.limit:
            raise InvalidInput(
                f"{self.name} has {len(distinct):,} entries and the limit is {self.limit}; "
                "drop some"
            )
        return tuple(map(self.entry.clean, distinct))


KEY = Key("key", limits.KEY_CHARS)
SUBJECT = Text("subject", limits.SUBJECT_CHARS)
DESCRIPTION = Text("description", limits.DESCRIPTION_CHARS, one_line=False)
DEPENDS_ON = Entries("dependsOn", limits.DEPENDENCIES, Key("dependsOn entry", limits.KEY_CHARS))
SCOPE = Entries("scope", limits.SCOPE_GLOBS, Text("a scope entry", limits.PATH_CHARS))
CHANGED_FILES = Entries(
    "changedFiles", limits.CHANGED_FILES, Text("a changedFiles entry", limits.PATH_CHARS)
)
BLOCKED_BY = Entries("blockedBy", limits.BLOCKERS, Text("a blockedBy entry", limits.BLOCKER_CHARS))
LABELS = Entries("labels", limits.TASK_LABELS, Text("a label", limits.TASK_LABEL_CHARS))


def clean_owner(value: str | None) -> str | None:
    return identity.label(value, "owner") if value and trim(value) else None


def clean_priority(value: object) -> int:
    if type(value) is not int or not 0 <= value <= limits.LOWEST_PRIORITY:
        raise InvalidInput(
            f"priority is {quote(value)}; use a whole number from 0 (first) "
            f"to {limits.LOWEST_PRIORITY}"
        )
    return value


def clean_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    """Normalise the fields in `given`, which has `Task`'s attribute names and types."""
    clean: dict[str, Any] = {}
    if "owner" in given:
        clean["owner"] = clean_owner(given["owner"])
    if "subject" in given:
        clean["subject"] = required(SUBJECT.name, given["subject"], SUBJECT.limit)
    if "description" in given:
        clean["description"] = DESCRIPTION.clean(given["description"] or "") or None
    if "status" in given:
        one_of("status", given["status"], STATUSES)
        clean["status"] = given["status"]
    for name, rule in LISTS.items():
        if name in given:
            clean[name] = rule.clean(given[name])
    if "priority" in given:
        clean["priority"] = clean_priority(given["priority"])
    return clean


LISTS = {
    "depends_on": DEPENDS_ON,
    "scope": SCOPE,
    "changed_files": CHANGED_FILES,
    "blocked_by": BLOCKED_BY,
    "labels": LABELS,
}


def check_coherent(task: Task) -> None:
    """The rules that relate one field to another."""
    if task.key in task.depends_on:
        raise InvalidInput("dependsOn names the task itself; remove that entry")
    if task.changed_files and task.status != "completed":
        raise InvalidInput(
            "changedFiles is the receipt of a completed task; send it together with "
            'status "completed", or leave it out'
        )


def are_clean(tasks: Sequence[Task]) -> bool:
    """Whether `tasks`, whose lengths the decoder has checked, pass every rule as they stand."""
    keys = [task.key for task in tasks]
    texts: list[str] = []
    for task in tasks:
        texts += task.scope
        if len(task.scope) > 1 and len(set(task.scope)) < len(task.scope):
            return False
        if task.depends_on or task.changed_files or task.blocked_by or task.labels:
            try:
                check_coherent(task)
            except InvalidInput:
                return False
            entries = task.depends_on + task.changed_files + task.blocked_by + task.labels
            if len(entries) > 1 and len(set(entries)) < len(entries):
                return False
            keys += task.depends_on
            texts += entries
    joined = " ".join([*keys, ""])
    return (
        joined.count(" ") == len(keys)
        and _KEYS.fullmatch(joined) is not None
        and all(map(_is_clean_owner, {task.owner for task in tasks}))
        and _are_trimmed(texts, one_line=True)
        and _are_trimmed([task.subject for task in tasks], one_line=True)
        and _are_trimmed([task.description for task in tasks if task.description], one_line=False)
    )


@lru_cache(maxsize=1024)
def _is_clean_owner(name: str | None) -> bool:
    try:
        return clean_owner(name) == name
    except InvalidInput:
        return False


def _are_trimmed(column: list[str], *, one_line: bool) -> bool:
    joined = "".join(column)
    if joined.isascii() and not any(map(joined.__contains__, " \t\n\v\f\r")):
        return True  # as paths usually are
    return (
        list(map(str.strip, column)) == column
        and "\ufeff" not in joined  # the one character that `trim` takes and `strip` leaves
        and not (one_line and has_line_break(joined))
    )
