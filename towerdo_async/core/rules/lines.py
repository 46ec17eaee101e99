"""The lines that record a change to one task, in an order that is safe to cut short.

Its input and its record go before its row, so that a torn write leaves no task without its gate.
So does its result, which may then lose its status but is never itself lost.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from .. import notes
from ..attempts import Ending, advanced, amended
from ..board_state import BoardState
from ..errors import InvalidInput
from ..events import Event, MessageEvent, TaskEvent
from ..gates import is_finished
from ..ids import unused_id
from ..log.attachments import (
    ATTEMPTS,
    INPUT,
    NO_EXTRAS,
    RECORD,
    attachment,
    extras_of,
    for_the_line,
)
from ..records import NO_HISTORY, Task, TaskRow
from ..text import body_text
from ..values import Value


class Details(Struct, frozen=True):
    """What a write brings to a task besides its fields."""

    input: str | None = None
    """Its new input, as JSON."""
    result: Value | None = None
    notes: Sequence[tuple[str, str]] = ()
    """Subjects and bodies."""
    ending: Ending | None = None
    resets_failures: bool = False
    is_claim: bool = False
    session: str | None = None
    by_worker: bool = False


NO_DETAILS = Details()


def note_text(key: str, name: str, value: object) -> str:
    try:
        return body_text(name, value)
    except InvalidInput as error:
        raise error.on_task(key) from None


def note_line(board: BoardState, caller: str, key: str, subject: str, body: str) -> MessageEvent:
    note = notes.note(unused_id("m", board.messages), key, subject, body, caller, board.now)
    return MessageEvent(message=note, by=caller, at=board.now)


def removal_lines(board: BoardState, caller: str, key: str) -> list[Event]:
    lines: list[Event] = [TaskEvent(op="remove", key=key, by=caller, at=board.now)]
    # For tower-do, which keeps a removed task's messages and may use its key again.
    if (thread := board.threads.get(key)) and thread.length:
        lines.append(note_line(board, caller, key, notes.REMOVED, ""))
    if key in board.extras:
        lines.append(attachment(key, RECORD, NO_EXTRAS, caller, board.now))
    if board.rows[key].task.input_digest:
        lines.append(attachment(key, INPUT, "", caller, board.now))
    return lines


def task_lines(
    board: BoardState, caller: str, task: Task, details: Details = NO_DETAILS
) -> list[Event]:
    """`task` must already have the time of this write."""
    key, now, row = task.key, board.now, board.rows.get(task.key)
    has_notes = key in board.threads
    is_reused = row is None and has_notes
    lines: list[Event] = []
    if details.input is not None:
        lines.append(attachment(key, INPUT, details.input, caller, now))
    is_damaged = has_notes and f"{RECORD}:{key}" in board.messages
    if (extras := extras_of(task)) != board.extras.get(key, NO_EXTRAS) or is_reused or is_damaged:
        lines.append(attachment(key, RECORD, extras, caller, now))
    if row is not None and (details.notes or details.result):
        lines += remark_lines(board, caller, task, details)
    lines.append(
        TaskEvent(
            op="upsert",
            key=key,
            task=for_the_line(task, now),
            by=caller,
            at=now,
            session=details.session,
            worker=details.by_worker,
        )
    )
    if is_reused:
        lines.append(note_line(board, caller, key, notes.REMOVED, ""))
        lines.append(attachment(key, ATTEMPTS, NO_HISTORY, caller, now))
    if row is None:
        return lines + remark_lines(board, caller, task, details)
    if details.result is None and has_notes:
        lines += _keeping_the_result_true(board, caller, row.task, task)
    return lines + _attempt_lines(board, caller, row, task, details)


def remark_lines(board: BoardState, caller: str, task: Task, details: Details) -> list[Event]:
    """The notes and the result in `details`."""
    lines: list[Event] = [note_line(board, caller, task.key, *note) for note in details.notes]
    if (result := details.result) is not None:
        name = notes.result_id(task, result)
        note = notes.note(name, task.key, notes.RESULT, result.text, caller, board.now)
        lines.append(MessageEvent(message=note, by=caller, at=board.now))
    return lines


def _keeping_the_result_true(board: BoardState, caller: str, old: Task, new: Task) -> list[Event]:
    """For tower-do's compaction, which keeps every message as it was written."""
    result = board.result_note(old.key)
    has_void_result = result is None and board.threads[old.key].result is not None
    if is_finished(old) != is_finished(new) and (result or has_void_result):
        return [note_line(board, caller, new.key, notes.REOPENED, "")]
    if result and (name := notes.renamed(result, new)) != result.id:
        return [MessageEvent(message=replace(result, id=name), by=caller, at=board.now)]
    return []


def _attempt_lines(
    board: BoardState, caller: str, row: TaskRow, task: Task, details: Details
) -> list[Event]:
    """The task's attempts, if they now hold something that its lines alone would not show."""
    old, ending = row.history, details.ending
    is_takeover = task.status == "in_progress" and old.started is not None
    is_damaged = task.key in board.threads and f"{ATTEMPTS}:{task.key}" in board.messages
    if ending is None and not (old.failures or is_takeover or is_damaged):
        return []
    derived = history = advanced(old, row.task, task, caller, board.now, details.is_claim)
    if ending is not None:
        history = amended(history, ending)
    if details.resets_failures:
        history = replace(history, failures=0)
    if history == derived and history.failures == old.failures and not is_damaged:
        return []
    return [attachment(task.key, ATTEMPTS, history, caller, board.now)]
