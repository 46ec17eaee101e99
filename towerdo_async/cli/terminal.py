"""Tables and progress, drawn by rich. It is slow to import, so only a terminal loads this."""

import threading
from collections.abc import Callable, Iterator
from shutil import get_terminal_size
from typing import cast

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from ..core.text import inert
from ..text.styled import Line, Style, Styled

GAP = 2
READABLE_COLUMN = 20
# Columns that a narrow terminal does without, the first to go first.
SPARE_COLUMNS = "LABELS", "CHANGED", "PRI"
FRAME_SECONDS = 0.1


def fitted(rows: list[list[Styled]], indent: int) -> Iterator[Line]:
    """One line for each row, with the widest columns cut until it fits."""
    console = Console(width=max(get_terminal_size().columns - indent, 1))
    columns = list(zip(*rows, strict=True))
    for spare in SPARE_COLUMNS:
        widths = (max(cell_len(cell.text) for cell in column) for column in columns)
        if sum(min(width, READABLE_COLUMN) + GAP for width in widths) > console.width + GAP:
            columns = [column for column in columns if column[0] != Styled(spare, "dim")]
    table = Table(box=None, show_header=False, padding=(0, GAP, 0, 0), pad_edge=False)
    for row in zip(*columns, strict=True):
        table.add_row(*map(_cell, row))
    for segments in console.render_lines(table, pad=False):
        while segments and not segments[-1].text.strip():
            segments.pop()
        yield [Styled(s.text, cast(Style, str(s.style) if s.style else "")) for s in segments]


def _cell(cell: Styled) -> Text:
    # As a span, so that the padding around it has no style.
    return Text.assemble(cell, no_wrap=True, overflow="ellipsis", justify="default")


def show_progress(label: str, share: Callable[[], float | None], finished: threading.Event) -> None:
    """Draw on stderr until `finished`, and then erase it. Work that tells its share gets a bar."""
    name = TextColumn("{task.description}", markup=False)
    amount = (BarColumn(), TaskProgressColumn()) if share() is not None else ()
    with Progress(
        SpinnerColumn(),
        name,
        *amount,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as display:
        task = display.add_task(inert(label), total=1)
        while not finished.wait(FRAME_SECONDS):
            display.update(task, completed=share(), refresh=True)
