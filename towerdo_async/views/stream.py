"""The lines of `towerdo watch`: live rows only, so that their size does not grow with history."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..core.board_state import BoardState
from ..core.events import Event, MessageEvent
from ..core.indexes.findings import Backlog
from ..core.indexes.mail import Mail
from ..core.indexes.work import Work
from ..core.log.attachments import is_attachment
from ..core.log.fold import Fold
from ..core.records import (
    STATES,
    STATUSES,
    Finding,
    Message,
    State,
    Status,
    Task,
    fold_order,
)
from ..core.view import View
from .events import shortened, with_result_shortened
from .widen import widen


class WatchedTask(Task, frozen=True, kw_only=True):
    """A task and its state. In JSON, a field that has its default is left out."""

    state: State


class ViewLine(Struct, kw_only=True, tag="view"):
    """The board after a change. It holds no input, and only the start of a result over 32 KB."""

    cursor: str = ""
    revision: int
    skipped: int
    reset: bool = False
    counts: dict[Status, int]
    """Tasks by `status`, where a cancelled one is `completed`."""
    tasks: Sequence[WatchedTask]
    messages: Sequence[Message]
    findings: Sequence[Finding]
    events: Sequence[Event] = ()
    states: dict[State, int]
    """Tasks by `state`."""


class EventLine(Struct):
    """One event, and the cursor that resumes after it."""

    cursor: str
    event: Event


class WatchLines(NamedTuple):
    """The lines for one update."""

    lines: Sequence[ViewLine | EventLine]
    gap: bool
    """Events may have been missed."""
    more: bool
    """A backlog is left, so the next update comes at once."""


class TaskListing:
    """The open tasks in fold order, kept from line to line, since each repeats nearly all."""

    def __init__(self, fold: Fold) -> None:
        self._work = fold.index(Work)
        self.tasks: list[WatchedTask] = []
        self._order: list[tuple[float, int]] = []
        self._places: dict[str, tuple[float, int]] = {}
        for row in sorted(self._work.open.values(), key=fold_order):
            self._refile(row.task.key)
        self._work.listeners.append(self._refile)

    def _refile(self, key: str) -> None:
        if place := self._places.pop(key, None):
            position = bisect_left(self._order, place)
            del self._order[position], self.tasks[position]
        if state := self._work.state(key):
            row = self._work.open[key]
            place = self._places[key] = fold_order(row)
            position = bisect_left(self._order, place)
            self._order.insert(position, place)
            self.tasks.insert(position, widen(row.task, WatchedTask, state=state))


def view_line(board: BoardState, everything: bool) -> ViewLine:
    fold, states = board.fold, board.state_counts()
    if everything:
        view = View(board)
        tasks = [
            widen(task, WatchedTask, state=board.state(key)) for key, task in view.tasks.items()
        ]
        messages = list(map(shortened, view.messages.values()))
        findings = list(view.findings.values())
    else:
        tasks = fold.index(TaskListing).tasks.copy()
        messages, findings = fold.index(Mail).retained(board.now), fold.index(Backlog).open()
    counts = {**board.work.statuses, "completed": states["done"] + states["cancelled"]}
    return ViewLine(
        revision=fold.revision,
        skipped=fold.skipped,
        counts={status: counts[status] for status in STATUSES if counts.get(status)},
        tasks=tasks,
        messages=messages,
        findings=findings,
        states={state: states[state] for state in STATES if states[state]},
    )


def watch_lines(
    line: ViewLine | None,
    events: list[tuple[str, Event]],
    cursor: str,
    reset: bool,
    gap: bool,
    more: bool,
) -> WatchLines:
    """`line` with `events` in it; or, without one, a line for each event."""
    shown = [
        EventLine(after, with_result_shortened(event))
        for after, event in events
        if not (type(event) is MessageEvent and is_attachment(event.message))
    ]
    if line is None:
        return WatchLines(shown, gap, more)
    line = replace(line, cursor=cursor, reset=reset, events=[each.event for each in shown])
    return WatchLines([line], gap, more)
