"""Questions about tasks and people, with typed answers.

Each imports its query when it is called, so that a write starts quickly.
"""

from collections.abc import AsyncIterator, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from ..core.identity import TOWER
from ..core.records import FindingKind, Severity, State, Status, Task
from ..core.rules.findings import lookup
from ..views.arguments import checked_limit, one_or_many
from ..views.info import BoardInfo, info
from ..views.needs import Entry, Need, new_needs
from ..views.search import Search

if TYPE_CHECKING:
    from ..views.findings import ListedFinding
    from ..views.messages import ListedMessage
    from ..views.overview import Overview
    from ..views.people import Person
    from ..views.presence import Presence
    from ..views.task_detail import TaskDetail
    from ..views.tasks import ListedTask

from .base import BoardBase


class Queries(BoardBase):
    async def tasks(
        self,
        search: str | Collection[str] = (),
        *,
        state: State | Collection[State] = (),
        status: Status | Collection[Status] = (),
        owner: str | Collection[str | None] = (),
        labels: str | Collection[str] = (),
        parent: str | None = None,
        stale: bool = False,
        closed: bool = False,
        limit: int | None = None,
    ) -> "list[ListedTask]":
        """The open tasks that pass every filter: running, ready, then the rest, in claiming order.

        A task must have one of the given states, shown statuses and owners (`[None]` is unowned),
        and all of `labels`. Each word of `search`, or each phrase if it is a list, must occur in
        its key, subject, description, owner, labels or scope. Closed tasks follow, newest first,
        with `closed` or when `state` or `status` names them.
        """
        from ..views.tasks import TaskFilter, select_tasks

        wanted = TaskFilter.of(search, state, status, owner, labels, parent, stale, closed)
        most = checked_limit(limit)
        return await self._query(lambda board, _: select_tasks(board, wanted, most))

    async def task(self, key: str, *, notes: int | None = None) -> "TaskDetail":
        """One task in full, with its latest `notes` notes, or all of them."""
        from ..views.task_detail import task_detail

        most = checked_limit(notes, "notes")
        return await self._query(lambda board, _: task_detail(board, key, most))

    async def describe(self, tasks: Iterable[Task]) -> "list[ListedTask]":
        """`tasks`, such as those that a write returned, each with its state and progress."""
        from ..views.tasks import TaskLister

        given = list(tasks)
        return await self._query(lambda board, _: list(map(TaskLister(board).listed, given)))

    async def wait_until_done(self, key: str | Collection[str]) -> list[Task]:
        """Return a task, or several, once all are done. It waits through gates and questions.

        Raises `InvalidInput` if one is removed, or if it or anything that it waits for has failed
        or is cancelled.
        """
        from ..views.waiting import done_tasks

        keys = one_or_many("key", key)
        found = await self._wait(lambda board, _: done_tasks(board, keys), lambda t: t is not None)
        return found or []

    async def follow_needs(self) -> AsyncIterator[Need]:
        """Yield what `needs` gives now, and then each new one as it comes, without end."""
        known: set[Entry] = set()
        while True:
            # A need that has gone ends the wait too, so that it is new if it comes back.
            found, known = await self._wait(
                partial(new_needs, known=known),
                partial(_differs, known),
                follows_liveness=self._identity == TOWER,
            )
            for need in found:
                yield need

    async def overview(self, *, limit: int | None = None, supervising: bool = False) -> "Overview":
        """Counts, needs, open tasks, people and findings, all as of one moment.

        `limit` bounds the tasks of each state, and every other list. With `supervising`, the needs
        are `tower`'s, which include the caller's own.
        """
        from ..views.overview import overview

        most = checked_limit(limit)
        return await self._query(lambda board, by: overview(board, by, most, supervising))

    async def info(self) -> BoardInfo:
        """Whether the board exists, its revision, and how many of its lines are unreadable."""
        return await self._query(lambda board, _: info(board), quick=True)

    async def people(self, *, everyone: bool = False) -> "list[Person]":
        """Who owns open work, is live or wrote in the last hour. `everyone` adds all authors."""
        from ..views.people import people

        return await self._query(lambda board, _: people(board, everyone=everyone))

    async def presence(self) -> "list[Presence]":
        """Everyone who has written to the board or owns a task, most recently seen first."""
        from ..views.presence import presence

        return await self._query(lambda board, _: presence(board))

    async def findings(
        self,
        search: str | Collection[str] = (),
        *,
        kind: FindingKind | None = None,
        severity: Severity | None = None,
        closed: bool = False,
        limit: int | None = None,
    ) -> "list[ListedFinding]":
        """The open findings that match, the most pressing first. `closed` adds the others."""
        from ..views.findings import findings

        words, most = Search.of(search), checked_limit(limit)
        return await self._query(
            lambda b, _: findings(b, words, closed=closed, kind=kind, severity=severity, limit=most)
        )

    async def finding(self, id: str) -> "ListedFinding":
        """One finding, and where it stands now."""
        from ..views.findings import listed_finding

        return await self._query(lambda board, _: listed_finding(board, lookup(board, id)))

    async def messages(
        self, search: str | Collection[str] = (), *, limit: int | None = None
    ) -> "list[ListedMessage]":
        """Everyone's mail that has not retired, newest first. Acknowledges nothing."""
        from ..views.messages import retained_mail

        words, most = Search.of(search), checked_limit(limit)
        return await self._query(lambda board, _: retained_mail(board, words, most))


def _differs(known: set[Entry], answer: tuple[list[Need], set[Entry]]) -> bool:
    return answer[1] != known
