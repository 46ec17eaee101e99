"""The lines under a task or a heading: its fields, its dependencies and its description."""

import re
from typing import Any

import msgspec

from ...core import limits
from ...core.records import KEY_PATTERN
from ...core.spelling import boolean_meant, letters, priority_meant
from ..names import LIST_FIELDS, field_named, state_meant
from ..phrases import PHRASE, link_from, says_nothing
from ..plan import Item, Link, Plan, Wording
from .escapes import entries_of, unescaped, value_of
from .lines import BULLET, Kind, Line

_BULLETED = re.compile(BULLET)
_FIELD = re.compile(r"([*_]*+)([A-Za-z][A-Za-z _-]{0,20}?)([*_]*+) ?:([*_]*+)(?:\s++|$)(.*)", re.S)
_SENTENCE = re.compile(rf"[*_(]*+(?:this (?:\w+ )?(?:is )?)?{PHRASE}(.+)", re.I | re.S)
_PHRASE = re.compile(PHRASE, re.I)
_KEY = re.compile(KEY_PATTERN, re.I)
_NOT_JSON = object()
_PEOPLE = ("owner", "approver", "reviewer")


class Details:
    """Reads the lines that belong to one item, in order."""

    def __init__(self, item: Item, indent: int, plan: Plan) -> None:
        self.item, self.indent, self._plan = item, indent, plan
        self._indents: list[int] = []
        self._after_blank = False
        self._block_indent: int | None = None
        """How much is taken off each line of the code block that is being read."""
        # A line such as "Depends on:", whose entries may follow as bullets.
        self._list: tuple[Line, str] | None = None

    def read(self, line: Line) -> None:
        if line.kind is Kind.LITERAL:
            if self._block_indent is None:
                self._block_indent = min(self.indent, line.indent)
            self._append((" " * (line.indent - self._block_indent) + line.text).rstrip())
            return
        self._block_indent = None
        if not line.text:
            self._after_blank = True
        elif line.text.startswith(">"):
            self._after_blank &= not self.item.is_exact
            self._append(unescaped(re.sub("^> ?", "", line.text)))
        elif not self._read_fields(line):
            self.keep(line)

    def keep(self, line: Line) -> None:
        """As description, indented by its depth however wide the file's indents are."""
        while self._indents and line.indent <= self._indents[-1]:
            self._indents.pop()
        depth = len(self._indents)
        self._indents.append(line.indent)
        self._after_blank &= not _BULLETED.match(line.text)
        self._append("  " * depth + unescaped(line.text))

    def _append(self, text: str) -> None:
        self.item.text += ["", text] if self._after_blank and self.item.text else [text]
        self._after_blank = False

    def _read_fields(self, line: Line) -> bool:
        bullet = _BULLETED.match(line.text)
        text = line.text[bullet.end() :] if bullet else line.text
        if self._list and bullet:
            opening, name = self._list
            if line.indent >= opening.indent + bool(_BULLETED.match(opening.text)):
                return self._read_field(name, text)
        self._list = None
        parts = [text] if self.item.is_exact else text.split(" | ", 9)
        are_fields = [self._read_part(line, part) for part in parts]
        return all(are_fields)

    def read_end_of_subject(self, line: Line) -> None:
        """Fields in the task's own line, as in "Profile | owner: sam | priority: low"."""
        parts = self.item.fields["subject"].rsplit(" | ", 9)
        while len(parts) > 1 and _FIELD.fullmatch(parts[-1]) and self._read_part(line, parts[-1]):
            parts.pop()
        self.item.fields["subject"], self._list = " | ".join(parts), None

    def _read_part(self, line: Line, text: str) -> bool:
        if field := _FIELD.fullmatch(text):
            opening, name, before, after, value = field.groups()
            if opening and not before and not after:  # the emphasis covers the whole line
                value = value.removesuffix(opening)
            if not value and (_field_named(name) in LIST_FIELDS or _PHRASE.fullmatch(f"{name}:")):
                self._list = line, name
            return self._read_field(name, value)
        if sentence := _SENTENCE.fullmatch(text):
            self.item.links.append(link_from(sentence[1], sentence[2], is_kept=True))
        return False

    def _read_field(self, spelling: str, text: str) -> bool:
        """Returns whether the line has been used up."""
        item, name = self.item, _field_named(spelling)
        if name == "depends_on":
            item.fields.setdefault(name, [])
            # In a plan that a person wrote, "Dependencies:" may as well list libraries.
            wording = Wording.CLAIM if spelling == "Dependencies" else Wording.FIELD
            entries = entries_of(text) if item.is_exact else [", ".join(entries_of(text))]
            item.links += [Link(entry, wording) for entry in entries]
            return True
        if name == "blocked_by" and not item.is_exact:
            item.links += [Link(entry, Wording.BLOCKER) for entry in entries_of(text)]
            return True
        if name is None:
            if _PHRASE.fullmatch(f"{spelling}:"):
                item.links.append(link_from(spelling, text, is_kept=True))
            return False
        value = _value(name, text)
        if name in ("input", "result"):
            return value is not _NOT_JSON and self._set(name, value)
        return (item.is_exact or self._is_meant(name, spelling, text, value)) and self._set(
            name, value
        )

    def _is_meant(self, name: str, spelling: str, text: str, value: Any) -> bool:
        """Whether a line that begins like a field is one. A close call goes into the account."""
        if name == "subject" or (name in _PEOPLE and says_nothing(text)):
            return False
        if spelling != "scope" and not _fits(name, text, value):
            self._plan.assume(f'"{spelling}:" is followed by prose, which stays text', self.item)
            return False
        could_be_prose = spelling != name or re.search(r"\w \w", text)
        if text and could_be_prose and name in (*_PEOPLE, "scope", "parent"):
            self._plan.assume(f'"{spelling}:" is read as the field {name}', self.item)
        return True

    def _set(self, name: str, value: Any) -> bool:
        """Returns False for a second, different value, whose line then stays as text."""
        item = self.item
        if name in LIST_FIELDS:
            item.fields.setdefault(name, []).extend(value)
        elif name == "key":
            if item.id not in (None, value):
                return False
            item.id, item.id_as_written = value, ""
        elif name == "status" and item.fields.get(name) == "completed":
            if state_meant(value) != "completed":
                self._plan.refuse(item, "this task is ticked and has another status; keep one")
        elif name in ("status", "priority"):
            item.fields[name] = value
        else:
            value = value.lstrip("@") if name in _PEOPLE and not item.is_exact else value
            return bool(item.fields.setdefault(name, value) == value)
        return True


def _field_named(spelling: str) -> str | None:
    return "scope" if letters(spelling) in ("file", "files") else field_named(spelling)


def _value(name: str, text: str) -> Any:
    if name in ("input", "result"):
        try:
            is_code = text.startswith("`")
            return msgspec.json.decode(value_of(text)) if is_code else _NOT_JSON
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return _NOT_JSON
    return entries_of(text) if name in LIST_FIELDS else value_of(text)


def _fits(name: str, text: str, value: Any) -> bool:
    """Whether `value` could be one of the field `name`, and is no sentence about the work."""
    if name in _PEOPLE:
        words = value.split()
        is_name = len(words) <= 2 or (len(words) <= 4 and value.istitle())
        return len(value) <= limits.LABEL_CHARS and (is_name or text.startswith("`"))
    if name in ("scope", "changed_files"):
        return all(" " not in path or f"`{path}`" in text or _is_path(path) for path in value)
    if name in ("key", "parent"):
        return _KEY.fullmatch(value) is not None
    checks = {
        "status": state_meant(value) is not None,
        "priority": priority_meant(value) in range(limits.LOWEST_PRIORITY + 1),
        "approved": False,
        "group": isinstance(boolean_meant(value), bool),
        "not_before": isinstance(value, str) and value[:4].isdigit(),
    }
    return checks.get(name, True)


def _is_path(text: str) -> bool:
    return "/" in text and text.count(" ") <= 2 and not re.search("[`(]", text)
