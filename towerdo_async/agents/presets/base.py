"""What the presets share. Each host prints its work as events, one JSON object a line."""

import re
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any, ClassVar

import msgspec

from ...core.errors import InvalidInput
from ...workers.runner.command import Command, Reader
from ..hosts import Host
from ..setup.entries import THIS_INSTALLATION

Event = dict[str, Any]

# It takes the board and its identity from the environment, where a password is not on show.
SERVER_COMMAND = [*THIS_INSTALLATION, "mcp"]
LONGEST_EVENT_BYTES = 32 << 20
# Of a tool call's arguments, and of its reply, in the kept output.
SHOWN_CHARS = 2_000


class Preset(Command):
    is_agent = True
    host: ClassVar[Host]

    def check(self) -> None:
        if not find_spec("mcp"):
            raise InvalidInput(
                f"{self.host.title} needs the mcp extra for the board's tools",
                'in the source directory, run: pip install ".[mcp]"',
            )

    def command_line(self, *ours: str) -> list[str]:
        return [self.arguments[0], *ours, *self.arguments[1:]]

    def unless_given(self, option: tuple[str, ...], *others: str) -> tuple[str, ...]:
        """`option`, unless the user's arguments have it, or one of `others` that replace it."""
        given = {word.partition("=")[0] for word in self.arguments[1:]}
        return () if given & {option[0], *others} else option


class EventReader(Reader):
    """Keeps the agent's last message as the result, and turns the events into plain lines."""

    signed_out: ClassVar[str]
    """A pattern for the error of a host that has no valid login."""
    sign_in: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.message: str | None = None
        self._line = bytearray()

    def read(self, event: Event) -> Iterable[str]:
        """Take note of `event`. Returns the lines that tell of it."""
        raise NotImplementedError

    def feed(self, data: bytes) -> bytes:
        *ends, rest = data.split(b"\n")
        shown = []
        for end in ends:
            shown.append(self._show(bytes(self._line + end)))
            self._line.clear()
        self._line += rest
        if len(self._line) > LONGEST_EVENT_BYTES:
            shown.append(bytes(self._line))
            self._line.clear()
        return b"".join(shown)

    def result(self) -> str | None:
        return self.message or None

    def setup_remedy(self, error: str) -> str | None:
        is_signed_out = not self.usage.get("tokens") and re.search(self.signed_out, error)
        return self.sign_in if is_signed_out else None

    def count_tokens(self, read: int, written: int) -> None:
        self.usage |= {"tokens": read + written, "input_tokens": read, "output_tokens": written}

    def _show(self, line: bytes) -> bytes:
        try:
            lines = self.read(msgspec.json.decode(line, type=Event))
            return "".join(f"{text}\n" for text in lines).encode()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return line + b"\n"  # not an event as we know them, so it is kept as it came


def call_line(name: str, arguments: object) -> str:
    text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
    return f"> {name} {_shortened(text)}"


def reply_lines(reply: object) -> list[str]:
    """A tool's reply, which is text or a list of content blocks."""
    blocks: list[Event] = reply if isinstance(reply, list) else [{"text": reply or ""}]
    text = "\n".join(block.get("text", "") for block in blocks)
    return [f"  {line}" for line in _shortened(text).splitlines()]


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN_CHARS else text[:SHOWN_CHARS] + "…"
