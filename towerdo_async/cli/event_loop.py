"""The event loop that a command runs on, and the signals that stop it."""

import asyncio
import gc
import selectors
import signal
import socket
import sys
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.002
# `main` turns garbage collection off. A command that runs for longer than this gets it back.
BRIEF_SECONDS = 2.0


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` as a command. SIGINT, SIGTERM and SIGHUP cancel it, so it can clean up."""

    # `main` must not return the result: asyncio would take its repr, which is slow for a large one.
    results: list[T] = []

    async def main() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            loop.add_signal_handler(signal.SIGTERM, task.cancel)
            if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # nohup has it ignored
                loop.add_signal_handler(signal.SIGHUP, task.cancel)
        loop.call_later(BRIEF_SECONDS, gc.enable)
        results.append(await task)

    try:
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            runner.run(main())
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    except asyncio.CancelledError:
        raise SystemExit(128 + signal.SIGTERM) from None
    return results[0]


class _Polling(selectors.DefaultSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        return super().select(POLL_SECONDS if timeout is None else min(timeout, POLL_SECONDS))


def _new_loop() -> asyncio.AbstractEventLoop:
    """Codex's sandbox refuses the send() with which a thread wakes the loop, so there it polls."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        try:
            ours.send(b"\0")
        except PermissionError:
            return asyncio.SelectorEventLoop(_Polling())
    return asyncio.new_event_loop()
