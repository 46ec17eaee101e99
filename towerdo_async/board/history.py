"""A board's past and bringing it back, the plan's graph, and the board as a stream of lines.

Each call imports what it needs, so that a write starts quickly.
"""

from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import aclosing
from typing import TYPE_CHECKING

from ..core.fields import clean_key
from ..core.patches import Moment
from ..core.records import Change
from ..core.view import View
from ..runtime.watch import Step, Watch
from ..views.arguments import checked_limit, one_or_many, past_moment
from .base import BoardBase

if TYPE_CHECKING:
    from ..views.graph import Graph
    from ..views.history import HistoryEntry, HistoryFilter
    from ..views.past_board import PastBoard
    from ..views.stream import ViewLine, WatchLines
    from .history_reader import HistoryReader

Names = str | Collection[str]
OnProgress = Callable[[int, int], object]


class History(BoardBase):
    async def history(
        self,
        keys: Names = (),
        *,
        by: Names = (),
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = None,
        diff: bool = False,
        on_progress: OnProgress | None = None,
    ) -> "list[HistoryEntry]":
        """Who changed what and when, oldest first, through the archives too.

        `keys` keeps what is about those tasks, even removed ones, `by` what those identities wrote,
        and `limit` the last so many. A time is an aware `datetime`, a `timedelta` for how long ago,
        or epoch milliseconds. On a long history a `limit` without `keys` compares only recent
        events, unless `diff` is set. `on_progress` is given the bytes read and their total.
        """
        from ..views.history import entries_of

        named, most, reader = _keys(keys), checked_limit(limit), self._reader(on_progress)
        keep = (await self._filter(by, since, until)).keeps
        if most is None or named or diff:
            return entries_of(await reader.search(named, keep, most))
        return entries_of(await reader.latest(keep, most))

    async def history_batches(
        self,
        *,
        by: Names = (),
        since: Moment | None = None,
        until: Moment | None = None,
        on_progress: OnProgress | None = None,
    ) -> "AsyncGenerator[list[HistoryEntry], None]":
        """`history` in pieces, for one too long to hold. To stop early, use `aclosing`."""
        from ..views.chronicle import Chronicle
        from ..views.history import entries_of

        keep = (await self._filter(by, since, until)).keeps
        async with aclosing(self._reader(on_progress).steps(Chronicle())) as batches:
            async for steps in batches:
                if entries := entries_of(filter(keep, steps)):
                    yield entries

    async def activity(self) -> "list[HistoryEntry]":
        """The entries among the live log's last 200 lines, oldest first. It reads no history."""
        from ..views.chronicle import recent_steps
        from ..views.history import HistoryFilter, entries_of

        steps = await self._query(lambda board, _: recent_steps(board.fold), quick=True)
        return entries_of(filter(HistoryFilter().keeps, steps))

    async def first_revision(self) -> int:
        """The earliest revision on record: above 0 once archives have been pruned."""
        return await self._reader().first_revision()

    async def view_at(self, revision: int, *, on_progress: OnProgress | None = None) -> View:
        """The `View` that `view` would have given just before the write after `revision`."""
        from ..views.past_board import past_state

        fold = await self._reader(on_progress).fold_at(revision)
        return await self._query(lambda board, _: View(past_state(fold, board)))

    async def board_at(
        self, revision: int, keys: Names = (), *, on_progress: OnProgress | None = None
    ) -> "PastBoard":
        """The tasks, mail and findings as of `revision`; with `keys`, those tasks in full."""
        from ..views.past_board import past_board, past_state

        named, fold = _keys(keys), await self._reader(on_progress).fold_at(revision)
        return await self._query(lambda board, _: past_board(past_state(fold, board), named))

    async def restore(self, keys: Names, *, revision: int | None = None) -> Change:
        """Bring back removed or overwritten tasks, with input, result and notes, all or nothing.

        Each returns to `revision`, or else to how it was before its latest change. It is a new
        write under the usual rules, and only `tower` may bring back work that had passed a gate.
        """
        from ..core.rules.restore import restore
        from ..views.past_board import require_on_record
        from ..views.versions import earlier_versions

        named, reader = _keys(keys), self._reader()
        if revision is not None:
            await reader.require_reached(revision)
            require_on_record(revision, await reader.first_revision())
        seen = await self._query(lambda board, _: {key: board.find(key) for key in named})
        steps = await reader.search(named, lambda _: True) if named else []
        versions = earlier_versions(named, steps, revision)
        return await self._commit(lambda board, by: restore(board, by, versions, seen))

    async def graph(self, keys: Names = (), *, closed: bool = False) -> "Graph":
        """What waits for what: the open tasks with their dependencies and parents.

        `closed` gives every task. `keys` gives those, all that they wait for and all that waits
        for them.
        """
        from ..views.graph import graph

        named = one_or_many("keys", keys)
        return await self._query(lambda board, _: graph(board, named, closed))

    def watch_lines(
        self, *, after: str | None = None, closed: bool = False, events: bool = False
    ) -> "Watch[ViewLine | None, WatchLines]":
        """Like `watch`, but each update holds the lines that `towerdo watch` prints for it.

        That is one `ViewLine`, which with `closed` has every row, or with `events` an `EventLine`
        for each event. `msgspec.json.encode` gives a line's JSON. `after="start"` begins at the
        oldest event on record.
        """
        from ..views.stream import view_line, watch_lines

        def build(line: "ViewLine | None", step: Step) -> "WatchLines":
            return watch_lines(line, *step)

        return Watch(self._engine, lambda b: None if events else view_line(b, closed), after, build)

    def _reader(self, on_progress: OnProgress | None = None) -> "HistoryReader":
        from .history_reader import HistoryReader

        return HistoryReader(self._engine, on_progress)

    async def _filter(
        self, by: Names, since: Moment | None, until: Moment | None
    ) -> "HistoryFilter":
        from ..views.history import HistoryFilter

        now = await self.now()
        period = past_moment("since", since, now), past_moment("until", until, now)
        return HistoryFilter(tuple(one_or_many("by", by)), *period)


def _keys(given: Names) -> list[str]:
    return list(dict.fromkeys(map(clean_key, one_or_many("keys", given))))
