"""A fold as bytes, which load several times faster than its log folds.

A checkpoint is disposable. Its store checks that the log still begins with what it covers, and
one that is damaged or from another release is ignored.
"""

from collections.abc import Iterator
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


class Loader:
    """Builds a fold from a checkpoint's bytes, given in blocks of any size."""

    def __init__(self) -> None:
        self.fold: Fold | None = None
        """Set once every piece has arrived and is sound."""
        self._fold, self._unread = Fold(), bytearray()
        self._decode = msgspec.msgpack.Decoder(Rows | Counters).decode

    def add(self, block: bytes) -> None:
        """A damaged piece is never got past."""
        unread = self._unread
        unread += block
        while len(unread) >= (end := 12 + int.from_bytes(unread[:8])):
            with memoryview(unread)[12:end] as piece:
                if crc32(piece).to_bytes(4) != unread[8:12]:
                    return
                try:
                    self._take(self._decode(piece))
                except (ValueError, RecursionError):
                    return
            del unread[:end]

    def _take(self, part: Rows | Counters) -> None:
        fold, values = self._fold, msgspec.structs.astuple(part)
        if isinstance(part, Rows):
            for table, rows in zip(fold.tables, values, strict=True):
                table.rows.update(rows)
        elif part.version == VERSION:
            _, fold.revision, fold.skipped, fold.lines, fold.slots, fold.frame, recent = values
            fold.recent.extend(recent)
            self.fold = fold
