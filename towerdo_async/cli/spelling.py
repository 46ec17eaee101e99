"""The other ways that people spell the board's names."""

import re

from ..core.records import STATUSES

_STATUSES: dict[str, str] = {status.replace("_", ""): status for status in STATUSES}
_STATUSES |= {"todo": "pending", "done": "completed"}


def letters(name: str) -> str:
    """What "Depends on", "dependsOn" and "depends_on" have in common."""
    return re.sub(r"[\s_-]+", "", name).lower()


def status_meant(text: str) -> str:
    """The status that `text` plainly stands for, else `text`."""
    return _STATUSES.get(letters(text), text)
