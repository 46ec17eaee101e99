"""The calls that tools and hooks make for a model.

Each imports its rendering when it is called, so that a write starts quickly.
"""

from collections.abc import Awaitable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..core.board_state import BoardState, Decision
from ..core.records import Message, State, Status, Task
from ..core.rules import claims, mail
from ..runtime.writer import Rule, Undo
from ..views.arguments import checked_limit

if TYPE_CHECKING:
    from ..text.dashboard import Mode
    from ..text.detail import Part
    from ..text.occasion import Occasion, Told
    from ..views.conflicts import Conflict

from .base import BoardBase

T = TypeVar("T")


class Briefings(BoardBase):
    _stand_in: str | None = None
    """Who really writes, if this board came from `standing_in_for`."""

    async def status(
        self,
        *,
        view: "Mode" = "layers",
        owner: str | None = None,
        status: Status | State | None = None,
        limit: int | None = None,
        task_key: str | None = None,
        part: "Part | None" = None,
        offset: int = 0,
        finding_id: str | None = None,
        collapsed: bool = False,
        fallback: object = None,
    ) -> str:
        """The dashboard, or one task or finding in full. `collapsed` keeps 16 lines.

        `part` and `offset` page what a task has too much of. `fallback` is a saved `digest()`,
        shown and marked incomplete if the board is missing.
        """
        from ..text.status import StatusRequest, render_status

        request = StatusRequest(
            view, owner, status, limit, task_key, finding_id, collapsed, part, offset
        )
        return await self._query(
            lambda state, by: render_status(state, by, request, fallback), peers=not task_key
        )

    async def briefing(self, key: str) -> str:
        """A task for the model that has claimed it, with what else it holds and any collision."""
        from ..text.briefing import briefing

        return await self._query(lambda state, by: briefing(state, by, key))

    async def reminder(self, *, fallback: object = None) -> str | None:
        """Under 2 KB for a model's context; None with no open task and no unread mail."""
        from ..text.glance import reminder

        return await self._query(lambda state, by: reminder(state, by, fallback))

    async def news(self, occasion: "Occasion", told: "Told") -> "tuple[str, Told]":
        """What an agent has yet to hear, if anything, and the `told` to give next time.

        That is claims that were taken from it, its mail, and whatever `occasion` calls for.
        """
        from ..text.news import news

        # The tool that replies has just read the board, so spare a database the round trip.
        fresh = occasion.moment != "reply"
        return await self._query(lambda state, by: news(state, by, occasion, told), fresh=fresh)

    async def digest(self, *, fallback: object = None) -> dict[str, Any]:
        """A bounded, JSON-ready checkpoint of open work, to keep in a transcript."""
        from ..views.digest import digest

        return await self._query(lambda state, by: digest(state, by, fallback))

    async def widget(self) -> str:
        """A few lines for a status bar: progress, live sessions and git's file counts."""
        from ..text.glance import widget

        files = await self._engine.count_files()
        return await self._query(lambda state, by: widget(state, by, files))

    async def conflicts(
        self, key: str | None = None, *, overlaps: bool = True, limit: int | None = None
    ) -> "list[Conflict]":
        """Scopes that cover a delivered file, then scopes of tasks in progress that collide.

        With `key`, only those of that task. Without `overlaps`, only the collisions.
        """
        from ..views.conflicts import Conflicts

        limit = checked_limit(limit)

        def select(state: BoardState, _caller: str) -> "Iterator[Conflict]":
            found = Conflicts(state, overlaps=overlaps)
            return iter(found) if key is None else found.of(state.row(key).task.key)

        return await self._query(lambda state, by: list(islice(select(state, by), limit)))

    async def held(self) -> list[str]:
        """The keys of the tasks that the caller has in progress."""
        from ..views.layers import held_by

        return await self._query(held_by)

    async def unclaim(self, task: Task) -> None:
        """Hand back a claim that never reached its model, unless `task` has changed since."""
        await self._commit(lambda board, by: claims.unclaim(board, by, task))

    async def undeliver(self, page: list[Message]) -> None:
        """Make what was new on a page from `deliver` unread again, if its model never saw it."""
        await self._commit(lambda board, by: mail.unacknowledge(board, by, page))

    async def stay_live(self) -> None:
        """Count this identity as live from now on. Otherwise its first write does that."""
        if not self._engine.session.speaks_as(self._identity):
            await self._query(lambda state, by: state.session.admit(by, state.fold))

    def standing_in_for(self, identity: str) -> Self:
        """Like `acting_as`, but its writes cannot pass, change or get round a gate in that name."""
        board = self.acting_as(identity)
        board._stand_in = self._stand_in or self._identity
        return board

    def _commit(self, rule: Rule[T], undo: Undo[T] | None = None) -> Awaitable[T]:
        if (real := self._stand_in) is None:
            return super()._commit(rule, undo)
        from ..core.rules.stand_in import check_passes_no_gate

        def checked(board: BoardState, caller: str) -> Decision[T]:
            lines, result = rule(board, caller)
            check_passes_no_gate(board, lines, real, caller)
            return lines, result

        return super()._commit(checked, undo)
