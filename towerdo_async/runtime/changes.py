"""One watch for each open board, running only while someone waits on it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from ..store.protocol import Store
from .signal import Signal

# A worker that waits between tasks should not set the watch up again each time.
LINGER_SECONDS = 5.0


class Changes(Signal):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._listeners = 0
        self._wanted = Signal()
        self._scope = anyio.CancelScope()

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._listeners += 1
        self._scope.deadline = math.inf
        self._wanted.fire()
        try:
            yield
        finally:
            self._listeners -= 1
            if not self._listeners:
                self._scope.deadline = anyio.current_time() + LINGER_SECONDS

    async def run(self) -> None:
        while True:
            while not self._listeners:
                await self._wanted.next().wait()
            with anyio.CancelScope() as self._scope:
                await self._store.watch(self.fire)
