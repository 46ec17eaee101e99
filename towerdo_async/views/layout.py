"""Fits the sections of a reply into what a host will take, and says so when it cuts."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.scene import Scene
from .words import quoted

MAX_BYTES = 50_000
MAX_LINES = 2_000
# Left for whoever adds a line to the reply, such as the notice of unread mail.
_SPARE_BYTES = 200
COLLAPSED_LINES = 16


class Section(NamedTuple):
    lines: list[str]
    """A heading, then its rows."""
    rank: int = 0
    """The highest is cut first."""
    unrendered: int = 0
    """Further rows, which could never fit."""


def size_of(lines: Sequence[str]) -> int:
    return len("\n".join(lines).encode()) + 1


def fitted(scene: Scene, sections: Sequence[Section]) -> str:
    lines = [line for section in sections for line in section.lines]
    total = len(lines) + sum(section.unrendered for section in sections)
    if total < MAX_LINES and size_of(lines) <= MAX_BYTES - _SPARE_BYTES:
        return "\n".join(lines)

    def footer(shown: int) -> str:
        return (
            f"[Cut to fit: {shown:,} of {total:,} lines shown, at revision {scene.fold.revision} "
            f"of {quoted(scene.log().location, 4096)}. This is not the whole board, so do not "
            "replace the board from it; narrow the request, or use tower_do_task.]"
        )

    room, count = MAX_BYTES - _SPARE_BYTES - size_of([footer(total)]), 0
    kept: list[list[str]] = [[] for _ in sections]
    for index in sorted(range(len(sections)), key=lambda i: sections[i].rank):
        for line in sections[index].lines:
            size = size_of([line])
            if size > room or count >= MAX_LINES - 2:
                break
            kept[index].append(line)
            room, count = room - size, count + 1
    return "\n".join([*(line for lines in kept for line in lines), footer(count)])


def collapsed(sections: Sequence[Section], essential: int) -> str:
    """A glance: each section up to rank `essential` gets a heading and a row first."""
    order = sorted(range(len(sections)), key=lambda i: sections[i].rank)
    shares = [min(len(s.lines), 2) if s.rank <= essential else 0 for s in sections]
    room = COLLAPSED_LINES - 1 - sum(shares)
    for index in order[1:]:  # the head has had its share
        extra = min(room, len(sections[index].lines) - shares[index])
        if shares[index] + extra > 1:  # a heading alone says nothing
            shares[index] += extra
            room -= extra
    lines = [line for s, share in zip(sections, shares, strict=True) for line in s.lines[:share]]
    hidden = sum(len(section.lines) + section.unrendered for section in sections) - len(lines)
    return "\n".join([*lines, f"… {hidden:,} more lines"] if hidden else lines)
