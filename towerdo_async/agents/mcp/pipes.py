"""Standard input and output for the SDK's transport, without its three thread hops for each call.

Those cost about as much as a durable write to the board.
"""

import os
import select
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server

READ_BYTES = 64 << 10


def standard_streams() -> AbstractAsyncContextManager[tuple[Any, Any]]:
    """Takes standard output for good: whatever else is printed goes to standard error."""
    if sys.platform == "win32" or not (_can_wait_on(0) and _can_wait_on(1)):
        return stdio_server()
    wire = os.dup(1)
    os.dup2(2, 1)
    # The transport only iterates over the one, and writes to and flushes the other.
    return stdio_server(cast(Any, _lines(0)), cast(Any, _Output(wire)))


def _can_wait_on(fd: int) -> bool:
    return stat.S_IFMT(os.fstat(fd).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)


async def _lines(fd: int) -> AsyncIterator[str]:
    pending = bytearray()
    while True:
        await anyio.wait_readable(fd)
        if not (data := os.read(fd, READ_BYTES)):
            return
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield (pending + end).decode(errors="replace")
            pending.clear()
        pending += rest


class _Output:
    def __init__(self, fd: int) -> None:
        self._fd = fd

    async def write(self, text: str) -> None:
        data = memoryview(text.encode())
        while data:
            # Only that much is sure not to block, and a stalled client must not stall the board.
            if select.select([], [self._fd], [], 0)[1]:
                data = data[os.write(self._fd, data[: select.PIPE_BUF]) :]
            else:
                await anyio.wait_writable(self._fd)

    async def flush(self) -> None:
        """Nothing is buffered."""
