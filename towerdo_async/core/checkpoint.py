"""A fold as bytes, which load several times faster than its log folds.

A checkpoint is disposable. Its store checks that the log still begins with what it covers, and
one that is damaged or from another release is ignored.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from zlib import crc32

import msgspec
from msgspec import Struct

from .events import Event
from .fold import Fold
from .header import Frame
from .records import FindingRow, Message, TaskRow

# Raise it whenever the same log would fold to anything else.
VERSION = 1
# Decoding holds the GIL, so it goes a piece at a time.
PIECE_ROWS = 1_000


class Counters(Struct, array_like=True, tag=0):
    version: int
    revision: int
    skipped: int
    lines: int
    slots: int
    frame: Frame
    recent: list[Event]


class Rows(Struct, array_like=True, tag=1):
    tasks: dict[str, TaskRow] = {}
    messages: dict[str, Message] = {}
    findings: dict[str, FindingRow] = {}
    notes: dict[str, tuple[list[str], int]] = {}
    last_seen: dict[str, int | float] = {}


class Draft:
    """A fold's contents, taken quickly so that they can be encoded while it moves on."""

    def __init__(self, fold: Fold) -> None:
        counters = fold.revision, fold.skipped, fold.lines, fold.slots
        frame = msgspec.structs.replace(fold.frame)
        self._counters = Counters(VERSION, *counters, frame, list(fold.recent))
        self._tables = [table.version() for table in fold.tables]

    def pieces(self) -> Iterator[bytes]:
        """Each behind its length and checksum. The counters come last, and so mark the end."""
        encode = msgspec.msgpack.Encoder().encode
        for piece in map(encode, self._parts()):
            yield len(piece).to_bytes(8) + crc32(piece).to_bytes(4) + piece

    def _parts(self) -> Iterator[Rows | Counters]:
        for name, table in zip(Rows.__struct_fields__, self._tables, strict=True):
            rows = iter(table.merged().items())
            while some := dict(islice(rows, PIECE_ROWS)):
                yield Rows(**{name: some})
        yield self._counters


def load(read: Callable[[int], bytes]) -> Fold | None:
    """The fold whose pieces `read` yields, or None if they are not all there and sound."""
    decode, fold = msgspec.msgpack.Decoder(Rows | Counters).decode, Fold()
    while True:
        frame = read(12)
        piece = read(int.from_bytes(frame[:8]))
        if crc32(piece).to_bytes(4) != frame[8:]:
            return None
        try:
            part = decode(piece)
        except (ValueError, RecursionError):
            return None
        if isinstance(part, Counters):
            break
        for table, rows in zip(fold.tables, msgspec.structs.astuple(part), strict=True):
            table.rows.update(rows)
    version, fold.revision, fold.skipped, fold.lines, fold.slots, fold.frame, recent = (
        msgspec.structs.astuple(part)
    )
    fold.recent.extend(recent)
    return fold if version == VERSION else None
