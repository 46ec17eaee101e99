"""Lines for a terminal. Their text is untrusted, so only `Styled` gives them colour."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from ..core.text import inert

# Names that click, rich and Textual all know.
Style = Literal["", "bold", "dim", "red", "green", "yellow", "blue", "magenta", "cyan"]


class Styled(NamedTuple):
    text: str
    style: Style = ""


Part = str | Styled
Line = Sequence[Part]

_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def styled(part: Part) -> Styled:
    return Styled(part) if isinstance(part, str) else part


def diff_line(row: str) -> Line:
    return [Styled(row.removesuffix("\r").expandtabs(4), _DIFF_STYLES.get(row[:1], ""))]


def plain(part: Part) -> str:
    """Its text, with nothing left in it that could act on a terminal."""
    return inert(part if isinstance(part, str) else part.text)


def paragraph(text: str, indent: str = "") -> list[Line]:
    """Text that has line breaks of its own."""
    return [[indent + line.expandtabs(4) if line else ""] for line in re.split("\r?\n", text)]


def labelled(facts: Mapping[str, str | None], suffix: str = ":") -> list[Line]:
    """A line for each fact that has a value."""
    known = {name: value for name, value in facts.items() if value}
    width = max(map(len, known), default=0) + 2
    return [[Styled(f"{name}{suffix}".ljust(width), "dim"), value] for name, value in known.items()]


def section(heading: str, text: str | None) -> list[Line]:
    """A blank line, a heading and its text; or nothing, if there is no text."""
    # The indent keeps a text's own lines from passing for a heading of ours.
    return [[], [Styled(heading, "bold")], *paragraph(text, "  ")] if text else []


def spaced(pages: Iterable[list[Line]]) -> list[Line]:
    """`pages`, with a blank line between them."""
    return list(chain.from_iterable([[], *page] for page in pages))[1:]
