"""One worker's loop. Each commit records the attempt that has ended and claims the next task."""

import inspect
import math
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any

import anyio
from msgspec.structs import replace

from ..board import Board
from ..core.board_state import BoardState, Decision
from ..core.errors import BoardError
from ..core.gates import is_done, is_finished
from ..core.records import Task
from ..core.rules import claims
from ..core.rules import workers as rules
from ..core.session import NotOnRecord
from ..core.view import View
from ..runtime.changes import Listener
from ..runtime.writer import Rule, Write
from .attempt import Attempt
from .commits import Retries, log
from .job import Job
from .options import Options

_at_work: set["Worker"] = set()


class Shared:
    """What the workers of one pool have in common."""

    def __init__(
        self, board: Board, options: Options, listener: Listener, idle: list["Worker"]
    ) -> None:
        self.board, self.options, self.listener, self.idle = board, options, listener, idle
        self.attempts: dict[str, Attempt] = {}
        """Those under way, by key."""
        self.finding_lost: set[str] = set()
        """The identities whose next claim is to ask who is live, which is too slow for them all."""
        self.results: dict[str, Any] = {}
        self.handed_in: set[str] = set()
        """The tasks in `results` that a reviewer may yet send back."""
        self.errors: dict[str, BaseException] = {}
        """What each task that is not done last failed with, oldest first."""
        self.stops_at = math.inf
        self.is_stopping = False
        self.new_scope = type(anyio.CancelScope())
        """This loop's own class. anyio's works out anew for each scope which loop is running."""
        self.threads = None
        self.call: Callable[[Attempt], Awaitable[object]] = self._call_on_loop
        if not _is_async(options.body):
            from .threads import BodyThreads

            self.threads = BodyThreads(board.location, options)
            self.call = self.threads.call
        wants = partial(claims.Want, options.selection, True, True, options.attempts)
        self._wants = [wants(looks_for_lost, self._is_free) for looks_for_lost in (False, True)]

    def want(self, board: BoardState, *, looks_for_lost: bool) -> claims.Want:
        want, may_take = self._wants[looks_for_lost], self.options.may_take
        if may_take is None:
            return want
        return replace(want, accepts=lambda task: self._is_free(task) and may_take(board, task))

    def stop(self, grace: float) -> None:
        """Claim no more, and cancel the bodies that are still running after `grace` seconds."""
        self.is_stopping = True
        self.stops_at = min(self.stops_at, anyio.current_time() + grace)
        for attempt in self.attempts.values():
            attempt.stop(self.stops_at)

    def cause_of(self, stalled: Collection[str]) -> BaseException | None:
        return next((e for key, e in reversed(self.errors.items()) if key in stalled), None)

    def _is_free(self, task: Task) -> bool:
        """A body that lost its task may still be running, and must not be run beside itself."""
        key = task.key
        return key not in self.attempts and not (self.threads and self.threads.is_running(key))

    def _call_on_loop(self, attempt: Attempt) -> Awaitable[object]:
        return self.options.body(attempt.job)  # type: ignore[return-value]


class Worker:
    def __init__(self, shared: Shared, identity: str) -> None:
        self.identity, self._shared = identity, shared
        self._board = shared.board.acting_as(identity)
        self._claim: rules.Claim | None = None
        self._decided: rules.Claim | None = None
        """What the latest commit set out to claim, whether or not it landed."""
        self._leaves_work = False
        """Whether that commit saw more tasks, for workers that are idle."""

    async def run(self) -> None:
        """Until there is nothing to claim."""
        _at_work.add(self)
        try:
            await self._take_tasks()
        finally:
            _at_work.discard(self)

    async def _take_tasks(self) -> None:
        shared = self._shared
        _, self._claim = await self._commit(None)
        while (claim := self._claim) is not None:
            if self._leaves_work:
                shared.listener.ring()
            view = None if claim.results is not None else await self._view()
            attempt = Attempt(Job(self._board, claim, view), shared.options, shared.new_scope)
            rule = await self._run(attempt)
            if attempt.fatal is not None:
                shared.stop(0)
            usage = dict(attempt.job.usage)
            ended, self._claim = await self._commit(
                partial(rules.end_attempt, claim=claim, rule=rule, usage=usage)
            )
            if attempt.fatal is not None:
                raise attempt.fatal
            if ended is not None and not shared.options.forever:
                self._keep(attempt, ended)

    async def _view(self) -> View:
        """It is as cheap for a thousand results as for one, and they are read only if asked for."""
        while True:
            try:
                return await self._board._engine.read(View, quick=True, fresh=False)
            except BoardError as error:
                await Retries().pause_or_raise(error)

    async def _run(self, attempt: Attempt) -> rules.EndRule:
        shared, key = self._shared, attempt.job.task.key
        if shared.is_stopping:
            return rules.release
        shared.attempts[key] = attempt
        try:
            return await attempt.run(shared.call)
        finally:
            shared.attempts.pop(key, None)

    def _keep(self, attempt: Attempt, ended: rules.Ended) -> None:
        shared, key, task = self._shared, attempt.job.task.key, ended.task
        shared.errors.pop(key, None)
        if task is not None and is_finished(task) and not (task.held and not is_done(task)):
            own = ended.own_result
            shared.results[key] = attempt.result if ended.was_held else own and own.read(Any)
            if not is_done(task):
                shared.handed_in.add(key)
        elif attempt.error is not None:
            shared.errors[key] = attempt.error

    async def _commit(
        self, end: Rule[rules.Ended] | None
    ) -> tuple[rules.Ended | None, rules.Claim | None]:
        """Record `end` and claim the next task, in one commit however long the board is away."""
        shared, engine, ended = self._shared, self._board._engine, None
        retries, is_announced = None, False
        while True:
            claiming = Write(self.identity, self._claim_next, None, shared.listener)
            ending = end and Write(self.identity, end, None, shared.listener)
            writes: list[Write[Any]] = [ending, claiming] if ending else [claiming]
            # A claim in doubt may not be on disk, so it is forgotten, and the pool gives it back.
            self._decided = None
            try:
                await engine.commit_together(writes)
                if ending and ending.error is None:
                    ended, end = ending.result, None
                for write in writes:
                    if write.error is not None:
                        raise write.error
                return ended, claiming.result
            except BoardError as error:
                if isinstance(error, NotOnRecord) and not is_announced:
                    await engine.announce()
                    is_announced = True
                elif shared.is_stopping and (retries or error.code != "unknown_outcome"):
                    # This must not hide why the workers are stopping.
                    log.warning("%s could not record its last attempt: %s", self.identity, error)
                    return None, None
                else:
                    await (retries := retries or Retries()).pause_or_raise(error)

    def _claim_next(self, board: BoardState, caller: str) -> Decision[rules.Claim | None]:
        shared = self._shared
        if shared.is_stopping:
            return [], None
        want = shared.want(board, looks_for_lost=caller in shared.finding_lost)
        lines, claim = rules.claim_next(board, caller, want)
        if want.looks_for_lost and not (claim and board.state(claim.task.key) == "running"):
            shared.finding_lost.discard(caller)
        self._decided = claim
        if idle := shared.idle.copy():
            owners = {None, caller, *(worker.identity for worker in idle)}
            ready = sum(len(board.work.queue(want.selection, owner)) for owner in owners)
        self._leaves_work = bool(idle) and ready > 1
        return lines, claim


def keys_held(board: Board) -> set[str]:
    """The tasks that any pool on this open board holds, or is about to."""
    workers = [worker for worker in _at_work.copy() if worker._board._engine is board._engine]
    return {claim.task.key for w in workers for claim in (w._decided, w._claim) if claim}


def _is_async(body: Callable[[Any], object]) -> bool:
    return inspect.iscoroutinefunction(body) or inspect.iscoroutinefunction(type(body).__call__)
