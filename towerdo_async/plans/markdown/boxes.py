"""The lines that have a checkbox, and the id that each begins with."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ...core.records import KEY_PATTERN
from .lines import BULLET, Kind, Line

_CHECKBOX = re.compile(
    rf"(?:{BULLET}|[-*+]|)\[\s*+([^\s\]]?)\ufe0f?\s*+\](?![(\[:])(\\?\*(?=\s))?\s*+(.*)", re.S
)
_NUMBERED = re.compile(r"(\d{1,9})[.)]\s++(.+)", re.S)
_EXACT_KEY = re.compile(rf"`((?i:{KEY_PATTERN}))`:\s++")
_WORD_KEY = re.compile(rf"({KEY_PATTERN}):\s++")
_EMPHASIS = re.compile(r"(\*\*|__)(.{1,400}?)\1")

NUMBER = r"\d{1,6}(?:\.\d{1,6}){0,9}[a-z]?"
CODE = rf"[A-Z]{{1,10}}(?:\d{{0,3}}[-_][A-Z]{{0,10}}){{0,2}}{NUMBER}|[Tt]\d{{3,6}}[a-z]?|TXXX"
_ID = re.compile(
    rf"""(?:(?P<noun>(?i:task|step|subtask))\s++\#?)?
    (?P<bracket>[\[`])?(?:(?P<number>{NUMBER})|(?!P[0-4]\b)(?P<code>{CODE}))(?(bracket)[\]`])
    (?:(?P<mark>\s?[:.)]\s++|\s++[-\u2013\u2014]\s++|[\uff1a\u3001]\s*+)|\s++)(?=\S)""",
    re.VERBOSE,
)


@dataclass(slots=True)
class Box:
    line: Line
    mark: str
    is_optional: bool
    text: str
    """All that follows the box."""
    id: str | None = None
    id_as_written: str = ""
    rest: str = ""
    """All that follows the id."""
    is_exact: bool = False
    """Its key is in backticks, as export writes it, so the rest is its subject and no more."""
    list_number: str = ""
    """Set when it is an entry of a numbered list, and has no real box."""

    @property
    def is_numbered(self) -> bool:
        return self.id is not None and re.fullmatch(NUMBER, self.id) is not None


def boxes_of(lines: list[Line]) -> dict[int, Box]:
    """By line number."""
    return _with_ids(
        Box(line, found[1], bool(found[2]), found[3])
        for line in lines
        if line.kind is Kind.TEXT and (found := _CHECKBOX.fullmatch(line.text))
    )


def numbered_lines(lines: list[Line]) -> dict[int, Box]:
    """The entries of numbered lists, as if each had an empty box."""
    return _with_ids(
        Box(line, "", False, found[2], list_number=found[1])
        for line in lines
        if line.kind is Kind.TEXT and (found := _NUMBERED.fullmatch(line.text))
    )


def _with_ids(boxes: Iterable[Box]) -> dict[int, Box]:
    by_line = {box.line.number: box for box in boxes}
    # "UTF-8 support" and "1.5 litres" begin like ids. They are ids only in a series.
    series: dict[str, set[str]] = defaultdict(set)
    doubtful: list[tuple[Box, str]] = []
    for box in by_line.values():
        is_sure = _read_id(box)
        if box.id is not None:
            name = re.sub(r"\d[\d.]*[a-z]?$", "", box.id)
            series[name].add(box.id)
            if not is_sure:
                doubtful.append((box, name))
    for box, name in doubtful:
        if len(series[name]) == 1:
            box.id, box.id_as_written, box.rest = None, "", box.text
    return by_line


def _read_id(box: Box) -> bool:
    """Returns whether it could be nothing but an id."""
    text = box.rest = box.text
    if emphasis := _EMPHASIS.match(text):
        text = emphasis[2] + text[emphasis.end() :]
    if key := _EXACT_KEY.match(box.text) or _WORD_KEY.match(text):
        box.id, box.rest = key[1], key.string[key.end() :]
        box.is_exact = key.re is _EXACT_KEY
        box.id_as_written = "" if box.is_exact else key[0]
        return True
    found = _ID.match(text)
    if found is None:
        return False
    name, rest = found["number"] or found["code"], text[found.end() :]
    is_set_apart = any(found.group("noun", "bracket", "mark")) or bool(
        emphasis and emphasis[2] == name
    )
    if found["number"] and "." not in name and not is_set_apart:
        return False  # "2 eggs"
    box.id, box.id_as_written, box.rest = name, found[0], rest
    if found["number"]:
        return is_set_apart or not rest[0].islower()
    return is_set_apart or re.fullmatch(r"[Tt]\d{3,}[a-z]?|TXXX|\D+0\d+", name) is not None
