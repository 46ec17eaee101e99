"""What `towerdo run` prints: a line as each attempt starts and ends, and how the run ended."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Self

import click

from ..agents import PlanStalled, RunEvent
from ..board import Board
from ..core.identity import TOWER
from ..text.needs import need_page, settling_commands
from ..text.styled import Line, Style, Styled, spaced
from ..text.words import brief, plural
from ..workers.standstill import REASONS_SHOWN
from .caller import name_to_type
from .errors import discard_output
from .output import echo_lines, is_terminal, json_bytes

if TYPE_CHECKING:
    from .run_progress import LiveTasks

_STYLES: dict[str, Style] = {"done": "green", "failed": "red", "started": "", "merging": ""}


class RunDisplay(ExitStack):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._tasks: LiveTasks | None = None
        self._done: set[str] = set()

    def __enter__(self) -> Self:
        if is_terminal(sys.stdout) and not self._as_json:
            from .run_progress import LiveTasks

            self._tasks = LiveTasks()
            self.enter_context(self._tasks.live)
        return self

    def show(self, event: RunEvent) -> None:
        if (event.kind, event.text) == ("ended", "done"):
            self._done.add(event.key)
        if self._tasks:
            self._tasks.update(event)
        with _reader_may_leave():
            if self._as_json:
                if event.kind != "output":
                    click.echo(json_bytes(event._asdict()))
            elif line := _line(event):
                if self._tasks:
                    self._tasks.print(line)
                else:
                    echo_lines([line])

    async def sum_up(self, board: Board, stalled: PlanStalled | None) -> None:
        view, done = await board.view(), f"{plural(len(self._done), 'task')} done"
        lines: list[Line]
        if stalled is not None:
            # As in `towerdo report`, a group has no work of its own and is not counted.
            left = [task for task in map(view.find, stalled.reasons) if task and not task.group]
            lines = [[f"{done}, {len(left):,} left."], *await _what_is_in_the_way(board, stalled)]
        elif view.tasks:
            closed = filter(None, map(view.find, self._done))
            branches = sorted({task.branch for task in closed if task.branch and task.commit})
            merged = f", and merged into {brief(branches)}" if branches else ""
            lines = [[f"Nothing is left to do: {done}{merged}."]]
        else:
            lines = [[f"There are no tasks on {board.location}."]]
        with _reader_may_leave():
            echo_lines(lines, err=self._as_json)


@contextmanager
def _reader_may_leave() -> Iterator[None]:
    """A closed pipe must not stop the run, or change its exit status."""
    try:
        yield
    except BrokenPipeError:
        discard_output()


def _line(event: RunEvent) -> Line | None:
    if event.kind in ("output", "checking"):
        return None
    is_ending = event.kind == "ended"
    word = event.text.replace("_", " ") if is_ending else event.kind
    detail = "" if is_ending else ": " + click.unstyle(event.text.partition("\n")[0])
    return [
        Styled(f"{time.strftime('%H:%M:%S')} {event.worker} ", "dim"),
        Styled(event.key, "bold"),
        Styled(f" {word}", _STYLES.get(word, "yellow")),
        detail,
    ]


async def _what_is_in_the_way(board: Board, stalled: PlanStalled) -> list[Line]:
    needs = [need for need in await board.acting_as(TOWER).needs() if need.key in stalled.reasons]
    view, named = await board.view(), {need.key for need in needs}
    # A task that merely waits for one of the needs is not worth a line.
    others = [
        f"  {key} {reason}"
        for key, reason in stalled.reasons.items()
        if key not in named and not (needs and view.state(key) == "waiting")
    ]
    if len(others) > REASONS_SHOWN:
        others[REASONS_SHOWN:] = [f"  and {len(others) - REASONS_SHOWN:,} more"]
    now = await board.now()
    pages = (need_page(n, now, settling_commands(n, name_to_type(n.identity))) for n in needs)
    return [*spaced(pages), *([line] for line in others)]
