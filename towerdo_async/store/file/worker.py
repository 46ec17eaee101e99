"""A thread that writes. A round trip to it costs half of one through anyio's pool."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

import anyio
import anyio.lowlevel

from .lease import LINGER_SECONDS, Lease

T = TypeVar("T")


class Worker:
    def __init__(self, lease: Lease) -> None:
        """`lease` is released whenever no more work follows soon, and at the end."""
        self._lease = lease
        self._loop = anyio.lowlevel.current_token()
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread: threading.Thread | None = None

    async def run(self, work: Callable[[], T]) -> T:
        """If this is cancelled, `work` still runs to its end."""
        done = anyio.Event()
        results: list[T] = []
        errors: list[BaseException] = []

        def job() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            with suppress(anyio.RunFinishedError):  # then nobody is waiting
                self._loop.try_run_sync_soon(done.set)

        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, name="towerdo writes", daemon=True)
            self._thread.start()
        self._jobs.put(job)
        await done.wait()
        if errors:
            raise errors.pop()
        return results[0]

    def stop(self) -> None:
        """Blocks until the work in hand is done."""
        if self._thread is not None:
            self._jobs.put(None)
            self._thread.join()

    def _serve(self) -> None:
        while job := self._next_job():
            job()
            self._lease.tidy()
        self._lease.release()

    def _next_job(self) -> Callable[[], None] | None:
        try:
            return self._jobs.get(timeout=LINGER_SECONDS)
        except Empty:
            self._lease.release()
            return self._jobs.get()
