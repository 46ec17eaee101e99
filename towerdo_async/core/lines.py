"""Blocks of bytes to lines, in bounded memory, and a running measure of the bytes."""

from io import BytesIO
from zlib import crc32

from msgspec import Struct

from . import limits


class Splitter:
    def __init__(self) -> None:
        self.pending = b""
        """The start of an unfinished line, cut once it is known to be too long to fold."""
        self.pending_size = 0

    def split(self, block: bytes) -> list[bytes]:
        """The lines that `block` finishes, each with its newline."""
        lines = BytesIO(block).readlines()
        rest = lines.pop() if lines and not block.endswith(b"\n") else b""
        if lines and self.pending:
            lines[0] = self.pending + lines[0]
            self.pending, self.pending_size = b"", 0
        if len(self.pending) <= limits.LINE_BYTES:
            self.pending += rest
        self.pending_size += len(rest)
        return lines


class Extent(Struct):
    size: int = 0
    crc: int = 0
    lines: int = 0

    def add(self, data: bytes, lines: int = 0) -> None:
        self.size += len(data)
        self.crc = crc32(data, self.crc)
        self.lines += lines
