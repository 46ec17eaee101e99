"""From the items of a plan to one write on the board."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize
from zlib import crc32

from ...core import limits
from ...core.errors import BoardError, InvalidInput
from ...core.records import STATUSES, Task
from ...core.rules import tasks as rules
from ...core.rules.patches import Patch
from ...core.rules.tasks import Change
from ...core.scene import Decision, Scene
from ...core.text import trim
from ...views.history import differences
from .items import BadLine, Item, letters

_STATUSES = {letters(status): status for status in STATUSES}
_STATUSES |= {"todo": "pending", "done": "completed"}


def rows_of(items: Sequence[Item]) -> list[Item]:
    """`items` in the board's spelling, each with a key, and each waiting for those nested in it."""
    rows = [item._replace(fields=_respelled(item.fields)) for item in items]
    taken = {key: 1 for row in rows if isinstance(key := row.fields.get("key"), str)}
    for row in rows:
        if row.fields.get("key") in (None, ""):
            row.fields["key"] = _new_key(str(row.fields.get("subject")), taken)
        if row.parent is not None:
            rows[row.parent].fields.setdefault("depends_on", []).append(row.fields["key"])
    return rows


def take_in(scene: Scene, caller: str, rows: Sequence[Item], *, update: bool) -> Decision[Change]:
    lines: dict[str | None, int] = {}
    tasks: list[Task] = []
    faults: list[tuple[int, str]] = []
    for line, given, _ in rows:
        try:
            patch = Patch(given)
            if patch.key in lines:
                raise InvalidInput(
                    f'task "{patch.key}" is on line {lines[patch.key]} too; give one another key'
                )
            lines[patch.key] = line
            tasks.append(_task(scene, patch, update))
        except InvalidInput as error:
            faults.append((line, str(error)))
    if faults:
        first = faults[0][0]
        raise BadLine(*faults[0], list(dict.fromkeys(n for n, _ in faults if n != first)))
    try:
        return rules.apply(scene, caller, tasks, (), None)
    except BoardError as error:
        if error.key in lines:
            error.args = (f"line {lines[error.key]}: {error}",)
        raise


def _task(scene: Scene, patch: Patch, update: bool) -> Task:
    row = scene.rows.get(patch.key)
    if row is None:
        patch.given.setdefault("status", "pending")
        return patch.onto(None)
    task = patch.onto(row.task)
    if not update and (changed := differences(row.task, task)):
        raise InvalidInput(
            f'task "{task.key}" is on the board with another {", ".join(changed)}; add --update '
            "to overwrite it, or give this one another key"
        )
    return task


def _respelled(written: dict[str, Any]) -> dict[str, Any]:
    """Whatever is not plainly another spelling is left for the rules to refuse."""
    given = dict(written)
    if isinstance(key := given.get("key"), str):
        given["key"] = trim(key).lower()
    if isinstance(keys := given.get("depends_on"), list):
        given["depends_on"] = [key.lower() if isinstance(key, str) else key for key in keys]
    if isinstance(status := given.get("status"), str):
        given["status"] = _STATUSES.get(letters(status), status)
    priority = given.get("priority")
    if isinstance(priority, str | float) and re.fullmatch(r"[0-9](\.0)?", str(priority).strip()):
        given["priority"] = int(float(priority))
    for name in ("status", "priority"):
        if given.get(name, "") is None:
            del given[name]
    return given


def _new_key(subject: str, taken: dict[str, int]) -> str:
    """The same for the same plan, so that importing it again adds nothing."""
    plain = normalize("NFKD", subject[: limits.SUBJECT_CHARS]).lower()
    plain = re.sub("[\u0300-\u036f]", "", plain)
    stem = "-".join(re.findall("[a-z0-9]+", plain))
    if not stem or not plain.isascii() or len(stem) > limits.KEY_CHARS:
        # Part of the subject is lost, and that may be the part that tells it from another.
        check = crc32(subject.encode(errors="surrogatepass")) & 0xFFFFFF
        stem = f"{stem[: limits.KEY_CHARS - 7].rstrip('-') or 'task'}-{check:06x}"
    key = stem
    while key in taken:
        taken[stem] += 1
        suffix = f"-{taken[stem]}"
        key = stem[: limits.KEY_CHARS - len(suffix)] + suffix
    taken[key] = 1
    return key
