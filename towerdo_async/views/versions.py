"""The earlier version of a task, which `restore` brings back."""

from collections.abc import Sequence

from ..core import notes
from ..core.errors import InvalidInput
from ..core.events import Event, NonEvent, TaskEvent
from ..core.log.fold import Fold
from ..core.records import Task
from ..core.rules.restore import Version
from ..core.text import quote
from .chronicle import Step, key_of, without_lead_in
from .history import differences
from .past_board import no_such_version


def earlier_versions(keys: list[str], steps: list[Step], revision: int | None) -> list[Version]:
    """Each task at `revision`, or else before its latest change. `steps` are those about them."""
    about: dict[str | None, list[Step]] = {key: [] for key in keys}
    for step in steps:
        about[key_of(step.event)].append(step)
    return [_earlier_version(key, about[key], revision) for key in keys]


def _earlier_version(key: str, steps: Sequence[Step], revision: int | None) -> Version:
    if not steps:
        cause = f"no task {quote(key)} is in the board's history"
        raise InvalidInput(cause, "check the key", code="not_in_history", key=key)
    if revision is None:
        end = next((n for n in reversed(range(len(steps))) if _overwrites(steps[n])), 0)
    else:
        end = sum(step.revision <= revision for step in steps)
    events: list[Event | NonEvent] = [step.event for step in steps[:end]]
    if end < len(steps) and isinstance(following := steps[end].event, TaskEvent):
        events = without_lead_in(events, following)
    fold = Fold()
    fold.apply(events)
    task = _last_version(steps[:end])
    if task is None or key not in fold.tasks.rows:
        raise no_such_version(key, revision)
    thread, messages = fold.threads.rows.get(key), fold.messages.rows
    result = notes.standing_result(task, thread, messages)
    found = notes.newest_first(key, thread, messages)
    return Version(
        task=task,
        input=fold.inputs.rows.get(key),
        notes=[note for note in found if note.subject != notes.RESULT or note == result][::-1],
        history=fold.tasks.rows[key].history,
        latest=_last_version(steps) or task,
    )


def _last_version(steps: Sequence[Step]) -> Task | None:
    return next((step.after for step in reversed(steps) if step.after), None)


def _overwrites(step: Step) -> bool:
    if not isinstance(step.before, Task) or step.is_snapshot:
        return False
    return step.after is None or bool(differences(step.before, step.after))
