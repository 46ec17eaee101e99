"""The cells of a document's tables."""

import re
from collections.abc import Iterator
from itertools import groupby

from ..plan import unreadable
from .escapes import value_of
from .lines import Kind, Line

_BAR = re.compile(r"(?<!\\)\|")
_UNDER_HEADER = re.compile(r"[|: ]*+-[-|: ]*+")
_BOLD = re.compile(r"\A\*\*([^*]++)\*\*\Z")

Rows = list[tuple[int, list[str]]]
"""The cells of each row, with its line number."""


def tables_of(lines: list[Line]) -> Iterator[Rows]:
    """The first row of each is its header."""
    for has_bars, run in groupby(lines, lambda line: line.kind is Kind.TEXT and "|" in line.text):
        header, *below = run
        if has_bars and below and _UNDER_HEADER.fullmatch(below[0].text):
            _check_header(header, below[0])
            rows = ((line.number, _cells(line.text)) for line in (header, *below[1:]))
            yield [(number, cells) for number, cells in rows if any(cells)]


def _check_header(header: Line, dashes: Line) -> None:
    """Text in front of a header would count as a column, and give each cell the wrong name."""
    names, columns = (sum(map(bool, _cells(line.text))) for line in (header, dashes))
    if names > columns and not header.text.startswith("|"):
        raise unreadable(
            "this table's header has more cells than the dashes under it",
            'remove what stands before its first "|", or give each column its dashes',
            header.number,
        )


def _cells(row: str) -> list[str]:
    cells = _BAR.split(row.removeprefix("|"))
    # In a table a bar is escaped even between backticks.
    return [value_of(_BOLD.sub(r"\1", cell.strip().replace("\\|", "|"))) for cell in cells]
