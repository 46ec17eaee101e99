"""Fits the sections of a reply into what a host will take, and says so when it cuts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..core.board_state import BoardState
from .words import plural, quoted

MAX_BYTES = 50_000
MAX_LINES = 2_000
# Left for whoever adds a line to the reply, such as the notice of unread mail.
_SPARE_BYTES = 200
COLLAPSED_LINES = 16

PARTIAL_BOARD = (
    "This is not the whole board, so do not replace the board from it; narrow the request, or "
    "use tower_do_task."
)


class Section(NamedTuple):
    lines: list[str]
    """A heading, then its rows."""
    rank: float = 0
    """The highest is cut first."""
    unrendered: int = 0
    """Further rows, which could never fit."""


def size_of(lines: Sequence[str]) -> int:
    return len("\n".join(lines).encode()) + 1


def long_section(heading: str, rows: Iterable[str], count: int, rank: int) -> Section:
    """A section of `count` rows, of which only those that could fit are rendered."""
    lines, size = [heading], 0
    for row in rows:
        lines.append(row)
        size += size_of([row])
        if size > MAX_BYTES or len(lines) > MAX_LINES:
            break
    return Section(lines, rank, count + 1 - len(lines))


def fitted(board: BoardState, sections: Sequence[Section], advice: str = PARTIAL_BOARD) -> str:
    """The sections in order. If they are too long, each keeps its heading and rank decides."""
    sections = [section for section in sections if section.lines]
    lines = [line for section in sections for line in section.lines]
    total = len(lines) + sum(section.unrendered for section in sections)
    if total < MAX_LINES and size_of(lines) <= MAX_BYTES - _SPARE_BYTES:
        return "\n".join(lines)

    def footer(shown: int) -> str:
        return (
            f"[Cut to fit: {shown:,} of {total:,} lines shown, at revision {board.fold.revision} "
            f"of {quoted(board.log().location, 4096)}. {advice}]"
        )

    def gap(missing: int) -> str:
        return f"  … {plural(missing, 'line')} cut"

    kept = [section.lines[:1] for section in sections]
    reserved = [footer(total), *(line for lines in kept for line in (*lines, gap(total)))]
    bytes_left = MAX_BYTES - _SPARE_BYTES - size_of(reserved)
    lines_left = MAX_LINES - 1 - len(reserved)
    for section, shown in sorted(zip(sections, kept, strict=True), key=lambda pair: pair[0].rank):
        for line in section.lines[1 : 1 + lines_left]:
            if (size := size_of([line])) > bytes_left:
                break
            shown.append(line)
            bytes_left, lines_left = bytes_left - size, lines_left - 1
    lines = []
    for section, shown in zip(sections, kept, strict=True):
        missing = len(section.lines) + section.unrendered - len(shown)
        lines += [*shown, gap(missing)] if missing else shown
    return "\n".join([*lines, footer(sum(map(len, kept)))])


def collapsed(sections: Sequence[Section], essential: int) -> str:
    """The sections in 16 lines. Those up to rank `essential` are sure of a heading and a row."""
    order = sorted(range(len(sections)), key=lambda i: sections[i].rank)
    shares = [min(len(s.lines), 2) if s.rank <= essential else 0 for s in sections]
    room = COLLAPSED_LINES - 1 - sum(shares)
    for index in order[1:]:  # the head keeps its two lines
        extra = min(room, len(sections[index].lines) - shares[index])
        if shares[index] + extra > 1:  # a heading alone says nothing
            shares[index] += extra
            room -= extra
    lines = [line for s, share in zip(sections, shares, strict=True) for line in s.lines[:share]]
    hidden = sum(len(section.lines) + section.unrendered for section in sections) - len(lines)
    return "\n".join([*lines, f"… {hidden:,} more lines"] if hidden else lines)
