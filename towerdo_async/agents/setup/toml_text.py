"""TOML text as a `Document`, changed a statement at a time.

Not tomlkit: it drops the comment that follows a table it deletes, and a table added beside dotted
keys captures the keys after them.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from .document import Address, line_ending, look_up

_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^"'=])*=[ \t]*""")


class _Statement(NamedTuple):
    address: tuple[str, ...]
    start: int
    value: int | None
    """Where its value starts. None for a table's header."""
    end: int
    """After its last line break."""


class Toml:
    """Our keys are all bare words, and our values are spelled alike in JSON and TOML."""

    def __init__(self, text: str) -> None:
        tomllib.loads(text)
        self.text, self._newline = text, line_ending(text)

    @property
    def data(self) -> Any:
        return tomllib.loads(self.text)

    def put(self, address: Address, value: object) -> None:
        table, spelled = tuple(address[:-1]), json.dumps(value, ensure_ascii=False) + self._newline
        if self.text and not self.text.endswith("\n"):
            self.text += self._newline
        statements = list(_statements(self.text))
        same = next((s for s in statements if s.address == tuple(address)), None)
        siblings = [s for s in statements if s.value and s.address[:-1] == table]
        headers = [s for s in statements if not s.value and s.address == table]
        line = f"{address[-1]} = {spelled}"
        if same and same.value:
            start, end, new = same.value, same.end, spelled
        elif headers:
            start = end = (siblings or headers)[-1].end
            new = line
        else:
            start = end = len(self.text)
            header = f"[{'.'.join(map(str, table))}]{self._newline}"
            new = (self._newline if self.text else "") + header + line
        self._accept(self.text[:start] + new + self.text[end:], address, value)

    def delete(self, address: Address) -> None:
        text = self.text
        for statement in reversed(list(_statements(text))):
            if statement.address[: len(address)] == tuple(address):
                before = text[: statement.start]
                if not statement.value and before.endswith(2 * self._newline):
                    before = before.removesuffix(self._newline)
                text = before + text[statement.end :]
        self._accept(text, address, None)

    def is_blank(self, address: Address) -> bool:
        return False  # a table that is still there has a header, which the user wrote

    def _accept(self, text: str, address: Address, value: object) -> None:
        try:
            is_right = look_up(tomllib.loads(text), address) == value
        except ValueError:
            is_right = False
        if not is_right:
            raise ValueError(
                f"{'.'.join(map(str, address))} would be inside an inline table or dotted keys, "
                f"which setup does not edit; give each server a [{address[0]}.NAME] header"
            )
        self.text = text


def _statements(text: str) -> Iterator[_Statement]:
    table: tuple[str, ...] = ()
    start = 0
    for line in re.finditer(r".*\n|.+", text):
        source = text[start : line.end()]
        try:
            parsed = tomllib.loads(source)
        except ValueError:
            continue  # a string or an array that goes on
        if source.lstrip().startswith("["):
            table = _only_path(parsed)
            yield _Statement(table, start, None, line.end())
        elif parsed and (key := _KEY.match(source)):
            address = table + _only_path(tomllib.loads(key[0] + "0"))
            yield _Statement(address, start, start + key.end(), line.end())
        start = line.end()


def _only_path(data: object) -> tuple[str, ...]:
    if not (isinstance(data, dict) and data):
        return ()
    ((key, inner),) = data.items()
    return (key, *_only_path(inner))
