"""Tells for many decoded tasks at once that they need no trimming and break no rule.

It may err towards no, which costs only time: those lines are then read by `lenient`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from .. import limits
from ..errors import InvalidInput
from ..fields import check_coherent, clean_identity
from ..records import KEY_PATTERN, Task
from ..text import has_line_break

_KEYS = re.compile(f"(?:{KEY_PATTERN}+ )*+")


def are_clean(tasks: Sequence[Task]) -> bool:
    """Whether `tasks`, whose lengths the decoder has checked, pass every rule as they stand."""
    keys = [task.key for task in tasks]
    texts: list[str] = []
    for task in tasks:
        if scope := task.scope:
            texts += scope
            if len(scope) > 1 and len(set(scope)) < len(scope):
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
    descriptions = [task.description for task in tasks if task.description]
    joined = " ".join([*keys, ""])
    return (
        joined.count(" ") == len(keys)
        and _KEYS.fullmatch(joined) is not None
        and all(map(_is_clean_owner, {task.owner for task in tasks}))
        and _are_trimmed(texts, one_line=True)
        and _are_trimmed([task.subject for task in tasks], one_line=True)
        and _are_trimmed(descriptions, one_line=False)
        and max(map(len, descriptions), default=0) <= limits.DESCRIPTION_CHARS
    )


@lru_cache(maxsize=1024)
def _is_clean_owner(name: str | None) -> bool:
    try:
        return clean_identity("owner", name) == name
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
