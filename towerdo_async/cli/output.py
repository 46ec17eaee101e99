"""How commands print: aligned and in colour on a terminal, plain when piped, and always inert.

Everything given to `echo`, `table` and `progress` is treated as a stranger's text. Colour comes
only from `Styled`, so no text on a board can act on the terminal.
"""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click
import msgspec

from ..core import limits
from ..core.text import ACTIVE
from ..text.styled import Line, Part, Styled, plain, styled

GAP = INDENT = "  "
# Fitting takes about a millisecond a row, so a longer table is aligned and left uncut.
MOST_FITTED_ROWS = 1_000
# Work that ends sooner than this shows no indicator.
PROGRESS_DELAY_SECONDS = 0.5


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def echo(*parts: Part, err: bool = False) -> None:
    """Print one line."""
    echo_lines([parts], err=err)


def echo_lines(lines: Iterable[Line], *, err: bool = False) -> None:
    colour = is_terminal(sys.stderr if err else sys.stdout) and not os.environ.get("NO_COLOR")
    show = _painted if colour else plain
    click.echo("".join("".join(map(show, line)) + "\n" for line in lines), nl=False, err=err)


def hint(text: str) -> None:
    """Tell a person something that a script has no use for."""
    if is_terminal(sys.stdout):
        echo(Styled(text, "dim"), err=True)


def print_json(value: object) -> None:
    """Print anything that msgspec can encode: indented on a terminal, one line when piped."""
    click.echo(json_text(value, indented=is_terminal(sys.stdout)).encode())


def json_text(value: object, *, indented: bool = False) -> str:
    text = json_bytes(value).decode()
    return msgspec.json.format(text) if indented else text


def json_bytes(value: object) -> bytes:
    data = msgspec.json.encode(value)
    # JSON may hold DEL, C1 controls and direction marks unescaped, and a terminal obeys them.
    if (data.isascii() and b"\x7f" not in data) or (text := data.decode()).isprintable():
        return data
    return re.sub(ACTIVE, lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def table(headings: Sequence[str], rows: Iterable[Line]) -> None:
    """Print columns that fit the terminal; when piped, whole tab-separated rows and no heading."""
    if is_terminal(sys.stdout):
        echo_lines(_aligned(headings, rows))
    else:
        click.echo("".join("\t".join(map(plain, row)) + "\n" for row in rows), nl=False)


def _aligned(headings: Sequence[str], rows: Iterable[Line], indent: str = "") -> list[Line]:
    """The lines of a table, without its empty columns. On a terminal, cut to fit it."""
    body = [[Styled(plain(part), styled(part).style) for part in row] for row in rows]
    used = [index for index in range(len(headings)) if any(row[index].text for row in body)]
    if any(headings) and body:
        body.insert(0, [Styled(heading, "dim") for heading in headings])
    body = [[row[index] for index in used] for row in body]
    if is_terminal(sys.stdout) and 0 < len(body) <= MOST_FITTED_ROWS:
        from .terminal import fitted

        return [[indent, *line] for line in fitted(body, len(indent))]
    widths = [max(len(cell.text) for cell in column) for column in zip(*body, strict=True)]
    return [[indent, *_padded(row, widths)] for row in body]


def columns(rows: Sequence[Line]) -> list[Line]:
    """An indented table with no headings."""
    return _aligned([""] * len(rows[0]), rows, INDENT) if rows else []


def titled(title: str, lines: Sequence[Line], left_out: int, command: str) -> list[Line]:
    """Nothing without `lines`. `command` is the `towerdo` command that shows those left out."""
    if not lines:
        return []
    more = Styled(f"{INDENT}and {left_out:,} more: towerdo {command}", "dim")
    return [[Styled(title, "bold")], *lines, *([[more]] if left_out > 0 else [])]


def _padded(row: list[Styled], widths: list[int]) -> Iterator[Part]:
    padding = ""
    for cell, width in zip(row, widths, strict=True):
        if cell.text:
            yield from (padding, cell)
            padding = ""
        padding += " " * (width - len(cell.text)) + GAP


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show on a terminal's stderr that work goes on, and erase that at the end.

    Gives a function to call with the share done, from 0 to 1. Print nothing inside the block.
    """
    done: float | None = None
    finished = threading.Event()

    def set_share(share: float) -> None:
        nonlocal done
        done = share

    def draw() -> None:
        if not finished.wait(PROGRESS_DELAY_SECONDS):
            from .terminal import show_progress

            show_progress(label, lambda: done, finished)

    if not is_terminal(sys.stderr):
        yield set_share
        return
    # A thread, so that it keeps moving while the work holds the event loop.
    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield set_share
    finally:
        finished.set()
        drawing.join()


def wall_clock() -> float:
    return time.time() * limits.SECOND


def byte_size(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def _painted(part: Part) -> str:
    text, style = plain(part), styled(part).style
    if style == "bold":
        return click.style(text, bold=True)
    if style == "dim":
        return click.style(text, dim=True)
    return click.style(text, fg=style) if style else text
