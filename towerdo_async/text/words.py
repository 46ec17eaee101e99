"""How values appear in any rendering. A peer's text is quoted, so it cannot pass for ours."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice, repeat
from operator import add

from ..core import limits
from ..core.text import cut, duration, inert
from ..core.text import quoted as quoted

_is_plain = re.compile(r"[\w./*?-]+", re.ASCII).fullmatch
# A reply's lines are limited as well as its bytes, so a short line counts as this long.
BYTES_PER_LINE = 25
_LINE_BREAK = "\r\n|[\n\r\u2028\u2029]"


def word(text: str, width: int = limits.PATH_CHARS) -> str:
    """An identity, id or path: bare if nothing in it could be read as punctuation."""
    return cut(text, width) if _is_plain(text) else quoted(text, width)


def first_line(text: str, width: int) -> str:
    line, *rest = re.split(_LINE_BREAK, text[: width + 2], maxsplit=1)
    return quoted(line + " …" if rest else line, width)


def block(text: str) -> list[str]:
    """Text of several lines, each behind a bar."""
    lines = re.split(_LINE_BREAK, text)
    return ["  | " + "\t".join(map(inert, line.split("\t"))) for line in lines]


def excerpt(text: str, start: int, size: int) -> tuple[list[str], int]:
    """A `block` of about `size` bytes from character `start` on, and the character it ends at."""
    length = size
    while True:
        lines = block(text[start : start + length])
        used = max(len("".join(lines).encode()) - 4 * len(lines), BYTES_PER_LINE * len(lines))
        if used <= size or length == 1:
            return lines, min(start + length, len(text))
        length = max(min(length, len(text) - start) * size // used, 1)


def listing(values: Iterable[str], count: int, width: int = 160) -> str:
    """As many of `count` values as fit in `width`, and how many are left."""
    shown: list[str] = []
    room = width + 2
    for value in islice(values, width):
        text = word(value, width - 2)
        room -= len(text) + 2
        if room < 0 and shown:
            break
        shown.append(text)
    rest = count - len(shown)
    return ", ".join(shown) + (f" (+{rest} more)" if rest else "")


def brief(values: Sequence[str], width: int = 160) -> str:
    return listing(values, len(values), width)


def wrapped(entries: Iterable[str], width: int = 96) -> list[str]:
    """`entries`, several to an indented line, none of them cut."""
    items = list(entries)
    offsets = list(accumulate(map(add, map(len, items), repeat(2)), initial=0))
    lines, start = [], 0
    while start < len(items):
        end = bisect_right(offsets, offsets[start] + width, start + 2) - 1
        lines.append("  " + ", ".join(items[start:end]))
        start = end
    return lines


def age(now: float, at: float) -> str:
    return "now" if now - at < limits.MINUTE else f"{duration(now - at)} ago"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def within_bytes(text: str, size: int) -> str:
    data = text.encode()
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"
