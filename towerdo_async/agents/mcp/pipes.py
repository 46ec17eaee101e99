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
import anyio.to_thread
from mcp.server.stdio import stdio_server

from ...store.file.disk import write_all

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
        data = text.encode()
        # Only that much is sure not to block, and a client that stalls must not stall the board.
        if len(data) <= select.PIPE_BUF and select.select([], [self._fd], [], 0)[1]:
            write_all(self._fd, data)
        else:
            await anyio.to_thread.run_sync(write_all, self._fd, data)

    async def flush(self) -> None:
        """Nothing is buffered."""
