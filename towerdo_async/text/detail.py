"""One task in full, for a model. Long texts are begun here, and `task_part` pages the rest."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, get_args

from ..core import notes
from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.readiness import subtasks
from ..core.records import Message, Task
from ..core.text import iso_time, one_of, quote
from ..views.reasons import why_stranded
from ..views.stats import SETBACKS
from .layout import Section, size_of
from .rows import owner_tag, progress_in_words, state_in_words, task_row, waiting_for
from .states import STATE_GLYPHS
from .words import BYTES_PER_LINE, age, block, brief, excerpt, plural, quoted, word

Part = Literal["description", "input", "result", "sources", "subtasks", "notes"]

PARTIAL_ROW = "tower_do_status with taskKey and part pages what was cut."

NOTES_SHOWN = 20
SOURCES_SHOWN = 50
SUBTASKS_SHOWN = 20
VALUE_BYTES = 8_000
SOURCES_BYTES = 24_000
PAGE_BYTES = 36_000
PAGE_LINES = 1_500

# What is cut last when there is too little room. Other texts rank by size, so that one long text
# cannot push out all the short ones.
_FIELDS, _HANDOVER, _DESCRIPTION = -3, -2, -1


def task_sections(board: BoardState, task: Task) -> list[Section]:
    """Its fields, then what its holder must read first, then its data and its other notes."""
    key = task.key
    handover = [] if task.status == "completed" else board.handover(key)
    sections = [Section(_fields(board, task), _FIELDS)]
    if task.description:
        sections.append(Section(["Description:", *block(task.description)], _DESCRIPTION))
    # The newest of these notes is cut last.
    sections += [
        Section(_note(board, note), _HANDOVER - position / len(handover))
        for position, note in enumerate(handover)
    ]
    texts = [
        _text(title, key, part, value, 0, VALUE_BYTES)
        for title, part, value in (
            ("Input", "input", board.input_json(key)),
            ("Result", "result", board.result(key)),
        )
        if value is not None
    ]
    texts += _sources(board, key, 0, SOURCES_BYTES)
    if progress := progress_in_words(board, key):
        texts.append([f"Subtasks ({progress}):", *_subtasks(board, key, 0, SUBTASKS_SHOWN)])
    latest, has_earlier = board.notes_to_show(key, NOTES_SHOWN)
    texts += [_note(board, n) for n in latest if n not in handover and n.subject != notes.RESULT]
    if has_earlier:
        texts.append([_more("earlier notes", key, "notes", NOTES_SHOWN)])
    return [*sections, *(Section(lines, size_of(lines)) for lines in texts)]


def task_part(board: BoardState, task: Task, part: Part, offset: int) -> list[str]:
    """A page of one part, from a character of its text or from an item of its list."""
    one_of("part", part, get_args(Part))
    if type(offset) is not int or offset < 0:
        raise InvalidInput(f"is {quote(offset)}", "use a whole number from 0 up", field="offset")
    key, offset = task.key, min(offset, 1 << 40)
    if part == "sources":
        lines = [line for text in _sources(board, key, offset, PAGE_BYTES) for line in text]
    elif part == "subtasks":
        lines = _subtasks(board, key, offset, SOURCES_SHOWN)
    elif part == "notes":
        latest, has_earlier = board.notes_to_show(key, offset + NOTES_SHOWN)
        lines = _whole_notes(board, key, latest[offset:], offset, has_earlier)
    else:
        values = {"input": board.input_json(key), "result": board.result(key)}
        text = values.get(part, task.description) or ""
        is_past_end = offset >= len(text)
        lines = [] if is_past_end else _text(part.capitalize(), key, part, text, offset, PAGE_BYTES)
    return lines or [f"{key} has no {part}" + (f" from offset {offset}." if offset else ".")]


def _fields(board: BoardState, task: Task) -> list[str]:
    state = board.state(task.key)
    lines = [
        f"{STATE_GLYPHS[state]} {task.key}{owner_tag(task.owner)} {quoted(task.subject)} "
        f"({state_in_words(task, state)}, priority {task.priority}, "
        f"changed {age(board.now, task.updated_at)})"
    ]
    is_timed = task.not_before is not None and task.not_before > board.now
    lists: dict[str, Iterable[str | None]] = {
        "Group": ["yes" if task.group else None],
        "Subtask of": [task.parent],
        "Depends on": task.depends_on,
        "Blocked by": waiting_for(board, task),
        "Not before": [iso_time(task.not_before or 0) if is_timed else None],
        "Approver": [task.approver],
        "Reviewer": [task.reviewer],
        "Scope": task.scope,
        "Labels": task.labels,
        "Changed files": task.changed_files or task.delivered,
        "Branch": [task.branch],
    }
    for name, values in lists.items():
        if text := ", ".join(map(word, filter(None, values))):
            lines.append(f"{name}: {text}")
    if reason := why_stranded(board, task, state):
        lines.append(f"⚠ It {reason}.")
    if failed := [run for run in board.attempts(task.key) if run.outcome in SETBACKS]:
        lost = sum(run.outcome == "lost" for run in failed)
        workers = brief(list({run.worker: None for run in failed if run.worker}))
        lines.append(
            f"{plural(len(failed), 'earlier attempt')} did not succeed"
            + (f", {lost} of them lost" if lost else "")
            + (f" ({workers})" if workers else "")
        )
    return lines


def _note(board: BoardState, note: Message) -> list[str]:
    kind = "Void result" if note.subject == notes.VOID_RESULT else word(note.subject, 20).title()
    heading = f"{kind} by{owner_tag(note.sender)}, {age(board.now, note.at)}:"
    if note.subject not in (notes.RESULT, notes.VOID_RESULT):
        return [heading, *block(note.body)]
    lines, end = excerpt(note.body, 0, VALUE_BYTES // 4)
    if end < len(note.body):
        lines.append(f"  … of {len(note.body):,} characters")
    return [heading, *lines]


def _whole_notes(
    board: BoardState, key: str, found: list[Message], offset: int, has_earlier: bool
) -> list[str]:
    """As many as fit, and always the first."""
    lines: list[str] = []
    for position, note in enumerate(found):
        longer = lines + _note(board, note)
        if position and (size_of(longer) > PAGE_BYTES or len(longer) > PAGE_LINES):
            return [*lines, _more("earlier notes", key, "notes", offset + position)]
        lines = longer
    if has_earlier:
        lines.append(_more("earlier notes", key, "notes", offset + len(found)))
    return lines


def _text(title: str, key: str, part: str, text: str, start: int, size: int) -> list[str]:
    lines, end = excerpt(text, start, size)
    if end < len(text):
        lines.append(_more(plural(len(text) - end, "more character"), key, part, end))
    return [f"{title}, from character {start:,}:" if start else f"{title}:", *lines]


def _sources(board: BoardState, key: str, offset: int, room: int) -> list[list[str]]:
    """The results that task `key` builds on. They share `room`, and the shortest choose first."""
    names = list(islice(board.sources(key), offset, offset + SOURCES_SHOWN + 1))
    results = {n: text for n in names[:SOURCES_SHOWN] if (text := board.result(n)) is not None}
    texts = dict[str, list[str]]()
    for name in sorted(results, key=lambda name: len(results[name])):
        share = max(room // (len(results) - len(texts)), 100)
        texts[name] = _text(f"Result of {name}", name, "result", results[name], 0, share)
        room -= max(size_of(texts[name]), BYTES_PER_LINE * len(texts[name]))
    shown = [texts[name] for name in results]
    if len(names) > SOURCES_SHOWN:
        shown.append([_more("more tasks' results", key, "sources", offset + SOURCES_SHOWN)])
    return shown


def _subtasks(board: BoardState, key: str, offset: int, count: int) -> list[str]:
    page = islice(subtasks(key, board.families, board.find), offset, offset + count)
    lines = ["  " + task_row(board, task, short=True) for task in page]
    if (left := board.progress(key).total - offset - count) > 0:
        lines.append(_more(plural(left, "more subtask"), key, "subtasks", offset + count))
    return lines


def _more(what: str, key: str, part: str, offset: int) -> str:
    return f'  … {what}: tower_do_status taskKey "{key}", part "{part}", offset {offset}'
