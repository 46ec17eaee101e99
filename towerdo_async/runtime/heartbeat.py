"""Keeps the session's liveness record fresh, so that its claims are not taken over."""

import logging
import math

import anyio

from ..core.errors import BoardError
from ..store.protocol import Store

# Another process may shorten the liveness window at any time.
SETTINGS_SECONDS = 1.0


class Heartbeat:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recorded: tuple[str, ...] | None = None
        self._last = -math.inf
        self._interval = math.inf
        self._nap = anyio.CancelScope()

    @property
    def is_behind(self) -> bool:
        """Whether peers cannot yet see the session, or one of its aliases."""
        return self._recorded is not self._store.session.aliases

    def keep_pace(self, interval: float) -> None:
        if interval < self._interval:
            self._nap.cancel()

    async def beat(self) -> None:
        aliases, self._last = self._store.session.aliases, anyio.current_time()
        try:
            if not await self._store.beat():
                self._recorded = None
                return
        except BoardError as error:
            # A full or read-only disk must not stop reads, and the next beat tries again.
            logging.getLogger("towerdo_async").info("no heartbeat: %s", error)
        self._recorded = aliases

    async def run(self) -> None:
        while True:
            try:
                self._interval = (await self._store.settings()).heartbeat_seconds
            except BoardError:
                self._interval = SETTINGS_SECONDS  # the next call reports it
            with anyio.CancelScope() as self._nap:
                due = self._last + self._interval - anyio.current_time()
                await anyio.sleep(max(min(due, SETTINGS_SECONDS), 0))
            if self.is_behind or anyio.current_time() >= self._last + self._interval:
                await self.beat()
