"""JSON text, with the comments that Gemini CLI allows, as a `Document`."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .document import Address, line_ending, look_up

_STRING_OR_COMMENT = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|//[^\r\n]*|/\*[\s\S]*?\*/')
_GAP = re.compile(r"[\s,:]*")
_decode_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


class Json:
    def __init__(self, text: str) -> None:
        self._newline = line_ending(text)
        self._load(text)
        if not self._bare.strip():
            comments = text.rstrip() + self._newline if text.strip() else ""
            self._load(comments + "{}" + self._newline)
        json.loads(self._bare)
        indented = re.search(r'(?m)^([ \t]+)"', self._bare)
        self._step = indented[1] if indented else "  "

    @property
    def data(self) -> Any:
        return json.loads(self._bare)

    def put(self, address: Address, value: object) -> None:
        key = address[-1]
        if address[:-1] and look_up(self.data, address[:-1]) is None:
            self.put(address[:-1], {key: value} if isinstance(key, str) else [value])
            return
        opening, members = self._container(address[:-1])
        if old := _find(members, key):
            self._splice(old.value, old.end, self._spell(value, self._indent_at(old.start)))
            return
        closing = _skip_gap(self._bare, members[-1].end if members else opening + 1)
        outer = self._indent_at(opening)
        on_own_line = members and "\n" in self._bare[opening : members[-1].start]
        indent = self._indent_at(members[-1].start) if on_own_line else outer + self._step
        name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        entry = self._newline + indent + name + self._spell(value, indent)
        # After any comment that follows the last member, since that is about it.
        end = len(self.text[:closing].rstrip())
        if "\n" not in self.text[end:closing] and not members:
            entry += self._newline + outer
        self._splice(end, end, entry)
        if members:
            self._splice(members[-1].end, members[-1].end, ",")

    def delete(self, address: Address) -> None:
        opening, members = self._container(address[:-1])
        member = _find(members, address[-1])
        assert member is not None
        comma_after = member is not members[-1]
        if comma_after:
            self._drop_comma(member.end)
        start = len(self.text[: member.start].rstrip())
        # A line comment before it needs its line break, if something else follows on our line.
        if self._bare[start - 1].isspace() and self.text[member.end] not in "\r\n":
            start = member.start
        self._splice(start, member.end, "")
        if len(members) == 1:
            closing = _skip_gap(self._bare, opening + 1)
            if self.text[opening + 1 : closing].isspace():
                self._splice(opening + 1, closing, "")
        elif not comma_after:
            self._drop_comma(members[-2].end)

    def is_blank(self, address: Address) -> bool:
        opening, _ = self._container(address)
        return self.text[opening + 1 :].lstrip()[0] in "]}"

    def _load(self, text: str) -> None:
        self.text = text
        # Comments become spaces, so that `json` can read the text and offsets still agree.
        self._bare = _STRING_OR_COMMENT.sub(
            lambda match: match[0] if match[0][0] == '"' else re.sub(r"[^\n]", " ", match[0]), text
        )

    def _splice(self, start: int, end: int, text: str) -> None:
        self._load(self.text[:start] + text + self.text[end:])

    def _drop_comma(self, after: int) -> None:
        comma = self._bare.index(",", after)
        self._splice(comma, comma + 1, "")

    def _container(self, address: Address) -> tuple[int, list[_Member]]:
        opening = _skip_gap(self._bare, 0)
        for key in address:
            member = _find(list(_members(self._bare, opening)), key)
            assert member is not None
            opening = member.value
        return opening, list(_members(self._bare, opening))

    def _indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _spell(self, value: object, indent: str) -> str:
        text = json.dumps(value, indent=self._step, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)


def _skip_gap(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset


def _members(text: str, opening: int) -> Iterator[_Member]:
    start, index = _skip_gap(text, opening + 1), 0
    while text[start] not in "]}":
        key, value = index, start
        if text[opening] == "{":
            key, after = _decode_at(text, start)
            value = _skip_gap(text, after)
        _, end = _decode_at(text, value)
        yield _Member(key, start, value, end)
        start, index = _skip_gap(text, end), index + 1


def _find(members: list[_Member], key: str | int) -> _Member | None:
    """The last, which is the one that a parser keeps."""
    return next((member for member in reversed(members) if member.key == key), None)
