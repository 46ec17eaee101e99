"""A wake-up call that can be given again and again."""

import anyio


class Signal:
    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    def next(self) -> anyio.Event:
        """Set by the next `fire`. Take it before looking, so that nothing slips in between."""
        if self._event is None:
            self._event = anyio.Event()
        return self._event

    def fire(self) -> None:
        if self._event is not None:
            self._event.set()
            self._event = None
