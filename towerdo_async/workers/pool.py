"""The workers of one call: starting them when there is work, and stopping them.

A worker takes task after task until there is none, and is then idle. One watcher reads the board
for all of them, so a change costs one read however many there are. Their own writes do not wake it.
"""

import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, NamedTuple

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from ..board import Board
from ..core.board_state import BoardState
from ..core.errors import BoardError
from ..core.gates import is_finished
from ..core.records import TaskRow
from ..core.rules import claims
from ..core.rules import workers as rules
from ..runtime.changes import Listener, seconds_until
from ..store.protocol import closed
from . import sigterm
from .attempt import Attempt
from .commits import Retries
from .options import Options
from .standstill import Standstill
from .waiting import Waiting
from .worker import Shared, Worker, keys_held

# A holder dies, or its claim goes stale, without any write to wake the watcher.
IDLE_RECHECK_SECONDS = 0.25
# On a database each recheck holds up the commits for a round trip.
BUSY_RECHECK_SECONDS = 0.6
# While every body is quicker than this, the commits themselves bring in what peers have written.
# The log is then not watched, since a watch on a file pays for our own writes too.
QUICK_BODY_SECONDS = 0.05


class Observation(NamedTuple):
    """What one read of the board means for the pool."""

    losses: list[tuple[Attempt, rules.Loss]]
    to_start: list[Worker]
    finding_lost: set[str]
    """The identities whose best task is one that an ended session had started."""
    has_forgotten: bool
    """A write in doubt, or a database restored from a backup, left a claim that no worker has."""
    standstill: Standstill | None
    pause: float


class Pool:
    def __init__(self, board: Board, options: Options) -> None:
        board._engine.require_open(writing=True)
        self._board, self._options = board, options
        self._waiting = Waiting(board.identity, options)
        self._idle: list[Worker] = []
        self._watching = anyio.CancelScope()
        self._error: BaseException | None = None
        self._terminations = 0
        self._has_stopped = anyio.Event()

    async def run(self) -> dict[str, Any]:
        """Work until the plan is done, and return the results."""
        token, standstill = anyio.lowlevel.current_token(), None

        def on_sigterm() -> None:
            self._terminations += 1
            token.try_run_sync_soon(self._terminate)

        engine = self._board._engine
        with engine.listen() as listener, engine.before_closing(self._close), sigterm.handled():
            shared = self._shared = Shared(self._board, self._options, listener, self._idle)
            self._idle += [Worker(shared, identity) for identity in self._options.identities]
            sigterm.listeners.add(on_sigterm)
            try:
                async with self._showing_progress():
                    standstill = await self._work_and_watch(listener)
            finally:
                sigterm.listeners.discard(on_sigterm)
                self._has_stopped.set()
        if self._terminations:
            # The exit would cut short the releases of other pools, which may be on other loops.
            while sigterm.listeners:  # noqa: ASYNC110
                await anyio.sleep(0.01)
            raise sigterm.exit_quietly()
        if self._error is not None:
            raise self._error
        results = await self._standing_results()
        if standstill and standstill.obstacles:
            raise standstill.error(results) from shared.cause_of(standstill.obstacles)
        return results

    async def _work_and_watch(self, listener: Listener) -> Standstill | None:
        standstill = None
        async with _task_group() as tasks:
            try:
                with self._watching:
                    standstill = await self._watch(tasks, listener)
            except Exception as error:
                self._fail(error)
            finally:
                self._shared.stop(self._options.drain)
        return standstill

    @asynccontextmanager
    async def _showing_progress(self) -> AsyncIterator[None]:
        if not self._options.progress:
            yield
            return
        from .progress import ProgressDisplay

        async with _task_group() as tasks:
            tasks.start_soon(ProgressDisplay(self._board, self._options.selection).run)
            yield
            tasks.cancel_scope.cancel()

    def _terminate(self) -> None:
        self._shared.stop(self._options.drain if self._terminations == 1 else 0)
        self._watching.cancel()

    async def _close(self) -> None:
        """Give the tasks back while the board is still open, or each would cost an attempt."""
        self._error = self._error or closed()
        self._shared.stop(self._options.drain)
        self._watching.cancel()
        await self._has_stopped.wait()

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self._shared.stop(self._options.drain if isinstance(error, KeyboardInterrupt) else 0)
        self._watching.cancel()

    async def _work(self, worker: Worker) -> None:
        # Only `Shared.stop` ends a worker, so it always knows what it holds and records its work.
        with anyio.CancelScope(shield=True):
            try:
                await worker.run()
            except BaseException as error:
                self._fail(error)
        self._idle.append(worker)
        self._shared.listener.ring()

    async def _watch(self, tasks: TaskGroup, listener: Listener) -> Standstill:
        shared, rechecked = self._shared, -math.inf
        while True:
            if is_recheck := self._until_recheck(rechecked) == 0:
                rechecked = time.monotonic()
            try:
                seen = await self._look(is_recheck)
                if seen.has_forgotten:
                    held = partial(keys_held, self._board)
                    await self._board._commit(partial(rules.release_forgotten, keys_held=held))
                    rechecked = -math.inf
            except BoardError as error:
                await Retries().pause_or_raise(error)
                continue
            for attempt, loss in seen.losses:
                attempt.lose(loss)
            shared.finding_lost |= seen.finding_lost
            for worker in seen.to_start:
                self._idle.remove(worker)
                tasks.start_soon(self._work, worker)
            if seen.to_start:
                self._waiting.end()
            elif seen.standstill is not None and self._waiting.is_over(seen.standstill):
                return seen.standstill
            await self._wait_for_change(listener, min(seen.pause, self._until_recheck(rechecked)))

    async def _wait_for_change(self, listener: Listener, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and self._is_committing_often():
            if await listener.wait(min(left, QUICK_BODY_SECONDS), watching=False):
                return
        if left > 0:
            await listener.wait(left)

    def _is_committing_often(self) -> bool:
        long_ago = time.monotonic() - QUICK_BODY_SECONDS
        is_any_slow = any(each.started < long_ago for each in self._shared.attempts.values())
        return len(self._idle) < len(self._options.identities) and not is_any_slow

    def _until_recheck(self, rechecked: float) -> float:
        period = IDLE_RECHECK_SECONDS if self._idle else BUSY_RECHECK_SECONDS
        return max(rechecked + period - time.monotonic(), 0)

    async def _look(self, is_recheck: bool) -> Observation:
        # Copied here, because the query may run in another thread.
        shared, idle = self._shared, list(self._idle)
        attempts = [attempt for attempt in shared.attempts.values() if attempt.is_watched]
        is_all_idle = len(idle) == len(self._options.identities)
        may_judge = is_all_idle and self._waiting.may_judge()
        looks_for_lost = is_recheck or may_judge

        def query(board: BoardState) -> Observation:
            losses = [(a, loss) for a in attempts if (loss := rules.loss_of(board, a.job._claim))]
            want = shared.want(board, looks_for_lost=looks_for_lost)
            to_start = list(_with_work(board, idle, want))
            finding_lost = set()
            if looks_for_lost and len(board.work.in_state["running"]) > len(attempts) - len(losses):
                for name in set(self._options.identities):
                    if _is_running(claims.next_for(board, name, want)):
                        finding_lost.add(name)
            ours = board.work.claimed_in.get(board.session.id) if looks_for_lost else None
            has_forgotten = bool(ours and ours - keys_held(self._board))
            standstill = None
            if is_all_idle and not board.work.open:
                standstill = Standstill({})
            elif may_judge and not to_start:
                standstill = self._waiting.judge(board)
            pause = seconds_until(board.work.next_start(), board.now)
            return Observation(losses, to_start, finding_lost, has_forgotten, standstill, pause)

        engine = self._board._engine
        return await engine.read(query, quick=True, peers=looks_for_lost, fresh=looks_for_lost)

    async def _standing_results(self) -> dict[str, Any]:
        """Without the work that was handed in for review, and sent back."""
        results, handed_in = self._shared.results, self._shared.handed_in

        def sent_back(board: BoardState, _caller: str) -> list[str]:
            return [key for key in handed_in if (t := board.find(key)) and not is_finished(t)]

        for key in await self._board._query(sent_back) if handed_in else ():
            results.pop(key, None)
        return results


@asynccontextmanager
async def _task_group() -> AsyncIterator[TaskGroup]:
    """One whose caller can catch an error by name, such as the `KeyboardInterrupt` under trio."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except BaseExceptionGroup as group:
        raise group.exceptions[0] from None


def _with_work(board: BoardState, idle: list[Worker], want: claims.Want) -> Iterator[Worker]:
    """As many of the idle workers as there are tasks for."""
    offers: dict[str, Iterator[TaskRow]] = {}
    taken: set[str] = set()
    for worker in idle:
        name = worker.identity
        if name not in offers:
            offers[name] = claims.candidates(board, name, want)
        for row in offers[name]:
            if row.task.key not in taken:
                taken.add(row.task.key)
                yield worker
                break


def _is_running(row: TaskRow | None) -> bool:
    return row is not None and row.task.status == "in_progress"
