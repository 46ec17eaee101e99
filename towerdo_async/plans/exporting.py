"""From a board to a plan that imports as the same tasks."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from ..core import limits
from ..core.errors import InvalidInput
from ..core.fields import FIELDS
from ..core.gates import is_done, lacks_approval
from ..core.records import OPTIONAL, Task
from ..core.rules.imports import IN_REVIEW
from ..core.spelling import CANCELLED
from ..core.view import View
from ..system import disk
from .formats import checklist, native

_WRITERS = {"json": native.write, "jsonl": native.write_lines, "markdown": checklist.write}
_EPOCH = datetime.fromtimestamp(0, UTC)
# Work that awaits an answer or a runner starts again, since neither is part of a plan.
_STATUS_AT_STAGE = {
    "cancelled": CANCELLED,
    "review": IN_REVIEW,
    "answer": "pending",
    "finished": "pending",
}


def plan_text(view: View, tasks: list[Task], form: str) -> str:
    """Links to tasks that are left out of `tasks` are left out too."""
    keys = {task.key for task in tasks}
    return _WRITERS[form](dict(_stated(view, task, keys)) for task in tasks)


def save(file: str, text: str, board: str, *, force: bool) -> None:
    path = os.path.realpath(file)
    if path == board:
        raise InvalidInput(f"{file} is the board itself", "export to another file")
    if os.path.exists(path) and not (force and os.path.isfile(path)):
        raise InvalidInput(
            f"{file} exists", "pass force=True to replace a file", code="file_exists"
        )
    try:
        like = os.stat(path) if os.path.exists(path) else None
        disk.replace_file(path, text.encode(), durable=True, like=like)
    except OSError as error:
        raise InvalidInput(f"cannot write {file}: {error.strerror}", "name another file") from None


def _stated(view: View, task: Task, keys: set[str]) -> Iterator[tuple[str, Any]]:
    """The fields that a plan has to give for `task`."""
    parent = view.find(task.parent) if task.parent in keys else None
    # An import gives a task these unless the plan says otherwise.
    implied: dict[str, object] = {"priority": limits.DEFAULT_PRIORITY, "labels": ()}
    if parent:
        labels = tuple(label for label in parent.labels if label != OPTIONAL)
        implied = {"priority": parent.priority, "labels": labels}
    yield "key", task.key
    for name in FIELDS:
        value = _value(view, task, name, keys)
        if name in implied:
            if value != implied[name] or (parent and name in task.overrides):
                yield name, value
        elif value is not None and (name == "input" or value not in ((), False)):
            yield name, value
    if task.approver and not lacks_approval(task) and not is_done(task):
        yield "approved", True
    if task.stage != "finished" and view.result_note(task.key):
        yield "result", view.result(task.key, Any)


def _value(view: View, task: Task, name: str, keys: set[str]) -> Any:
    if name == "input":
        return view.input(task.key) if task.input_digest else None
    if name == "status":
        return _STATUS_AT_STAGE[task.stage] if task.stage else task.status
    if name == "depends_on":
        return tuple(key for key in task.depends_on if key in keys or not view.find(key))
    if name == "blocked_by":
        return tuple(
            text for text in task.blocked_by if text in keys or not is_done(view.find(text))
        )
    if name == "parent":
        return task.parent if task.parent in keys else None
    if name == "changed_files" and task.stage == "review":
        return task.delivered
    if name == "not_before" and task.not_before is not None:
        milliseconds = min(max(task.not_before, 0), limits.LATEST_TIME - 1)
        moment = _EPOCH + timedelta(milliseconds=milliseconds)
        return moment.isoformat(timespec="milliseconds").replace(".000", "").replace("+00:00", "Z")
    return getattr(task, name)
