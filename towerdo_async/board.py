"""`Board`: each verb names a pure rule or view, and commits or asks it."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from .core import limits
from .core.identity import label, require_tower
from .core.indexes.mail import has_read
from .core.records import Finding, FindingKind, FindingStatus, Message, Severity, Status, Task
from .core.rules import claims, findings, mail
from .core.rules import tasks as task_rules
from .core.rules.patches import TaskFields, TaskInput, strings, task_list
from .core.rules.tasks import Change
from .core.scene import Scene
from .core.settings import Settings
from .core.view import View
from .runtime.engine import Engine
from .runtime.watch import Step, Update, Watch
from .runtime.writer import Rule, Undo
from .store import Location, open_store
from .store.protocol import Clock

if TYPE_CHECKING:
    from .core.snapshot import Compaction
    from .views.conflicts import Conflict
    from .views.dashboard import Mode
    from .views.presence import Presence

T = TypeVar("T")

# A claim goes stale, or its holder dies, without any write to wake those who wait for work.
RECHECK_SECONDS = 1.0


@asynccontextmanager
async def open_board(
    location: Location | None = None,
    *,
    identity: str | None = None,
    read_only: bool = False,
    clock: Clock | None = None,
) -> AsyncIterator["Board"]:
    """Open a board, which need not exist yet.

    `location` is a file path or a `postgresql://…?board=NAME` URL; the default is
    `TOWERDO_BOARD`, else this project's board. `identity` defaults to `TOWERDO_IDENTITY`, else a
    generated label. `read_only` creates and writes nothing. `clock` returns epoch milliseconds.
    """
    if identity is None:
        identity = os.environ.get("TOWERDO_IDENTITY", "").strip() or None
    identity = None if identity is None else label(identity)
    store = await open_store(location, identity, read_only=read_only, clock=clock)
    engine = Engine(store, read_only=read_only)
    try:
        await engine.announce()
        yield Board(engine, store.session.identity)
    finally:
        await engine.close()


class Board:
    """A task board, as one identity. Every write is atomic across processes and durable."""

    def __init__(self, engine: Engine, identity: str) -> None:
        self.engine = engine
        self._identity = identity

    def __repr__(self) -> str:
        return f"<Board {self.location} as {self._identity!r}>"

    @property
    def identity(self) -> str:
        """The label that this board writes as."""
        return self._identity

    @property
    def location(self) -> str:
        """The file's path, or the database's URL without its password."""
        return self.engine.store.location

    def acting_as(self, identity: str) -> "Board":
        """The same open board under another label, which stays live for as long as this one."""
        return Board(self.engine, label(identity))

    # Reading

    async def view(self) -> View:
        """The board as of now. It never changes afterwards."""
        return await self.engine.check().read(_view, quick=True)

    async def wait_for(self, predicate: Callable[[View], object]) -> View:
        """The first view that satisfies `predicate`."""
        return await self.engine.wait(_view, predicate, quick=True)

    def watch(self, *, after: str | None = None) -> Watch[View, Update]:
        """`async with` it and iterate: an `Update` at once, then one after each change.

        `after` is an earlier update's cursor. No event since then is missed or repeated, or
        `CursorExpired` is raised. If the log is lost later on, that update has `gap` set.
        """
        return Watch(self.engine, _view, after, _update)

    # Tasks

    async def replace(
        self, tasks: Iterable[TaskInput], *, base_revision: int | None = None
    ) -> Change:
        """Make the board hold exactly `tasks`. `base_revision` is required once it has any."""
        rows = task_list(tasks)
        return await self._commit(lambda s, by: task_rules.replace(s, by, rows, base_revision))

    async def apply(
        self,
        tasks: Iterable[TaskInput] = (),
        *,
        remove: Collection[str] = (),
        base_revision: int | None = None,
    ) -> Change:
        """Add or change `tasks` and remove the keys in `remove`, all or nothing."""
        rows, keys = task_list(tasks), strings("remove", remove, limits.SAFE_INTEGER)
        return await self._commit(lambda s, by: task_rules.apply(s, by, rows, keys, base_revision))

    async def add(self, key: str, subject: str, **fields: Unpack[TaskFields]) -> Task:
        """Add a task, pending unless told otherwise. Refuses a key that exists."""
        row = {"key": key, "subject": subject, **fields}
        return (await self._commit(lambda s, by: task_rules.add(s, by, [row])))[0]

    async def update(
        self, key: str, *, subject: str | None = None, **fields: Unpack[TaskFields]
    ) -> Task:
        """Change the fields that are given. `None`, `""` or `[]` clears an optional one."""
        row = {"key": key, **fields} | ({} if subject is None else {"subject": subject})
        return await self._commit(lambda s, by: task_rules.update(s, by, row))

    async def remove(self, key: str) -> Task:
        """Remove a task that nothing depends on, and return it as it was."""
        return await self._commit(lambda s, by: task_rules.remove(s, by, key))

    async def claim(self, key: str) -> Task:
        """Take `key` and start it. Raises `NotOwner` if anyone holds it, unless that is stale."""
        return (await self._commit(lambda s, by: claims.claim(s, by, key), claims.unclaim))[0]

    async def claim_next(
        self, *, labels: Collection[str] = (), wait: bool = False, resume: bool = False
    ) -> Task | None:
        """Claim a pending, unblocked task that has all of `labels`; None if there is none.

        The caller's own come first, then unowned ones and stale claims, by priority and then in
        the order added. With `resume`, a task that a session now gone had started under this
        label comes before all of them.
        """
        taken = await self.take_next(labels, wait=wait, resume=resume)
        return taken[0] if taken else None

    async def release(self, key: str) -> Task:
        """Give a task up, so that anyone may claim it."""
        return await self._commit(lambda s, by: claims.release(s, by, key))

    async def complete(
        self, key: str, *, changed_files: Collection[str] = (), result: str | None = None
    ) -> Task:
        """Finish a task, with a receipt of the files changed and a result for its dependents."""
        return await self._commit(lambda s, by: claims.complete(s, by, key, changed_files, result))

    async def fail(self, key: str, reason: str) -> Task:
        """Park a task as `blocked`, with `reason` as a note. It keeps its owner."""
        return await self._commit(lambda s, by: claims.fail(s, by, key, reason))

    async def retry(self, key: str) -> Task:
        """Make a blocked task pending again, with no owner and no blockers."""
        return await self._commit(lambda s, by: claims.retry(s, by, key))

    async def note(self, key: str, text: str) -> Message:
        """Leave a lasting comment on any task."""
        return await self._commit(lambda s, by: claims.note(s, by, key, text))

    # Mail and findings

    async def send(
        self, to: str, subject: str, body: str, *, task_key: str | None = None
    ) -> Message:
        """Mail an owner, anyone who has written to the board, `"tower"` or `"all"`."""
        return await self._commit(lambda s, by: mail.send(s, by, to, subject, body, task_key))

    async def inbox(
        self, *, all: bool = False, wait: bool = False, limit: int = limits.INBOX_PAGE
    ) -> list[Message]:
        """Up to `limit` messages, newest first, acknowledging those that were unread.

        Unread mail fills the page first, then mail already read. `all` includes retired mail.
        `wait` waits for new mail, and returns only that.
        """
        page = await self.take_mail(everything=all, wait=wait, limit=limit)
        if self.engine.read_only:
            return page
        return [mail.acknowledged(message, self._identity) for message in page]

    async def unread(self) -> int:
        """How many messages await the caller. Acknowledges nothing."""
        return await self.ask(mail.count_unread, quick=True)

    async def file_finding(
        self,
        kind: FindingKind,
        title: str,
        summary: str,
        *,
        severity: Severity = "medium",
        location: str | None = None,
        suggested_fix: str | None = None,
    ) -> Finding:
        """Report something outside the task at hand: a `bug`, `improve`, `vuln` or `idea`."""
        return await self._commit(
            lambda s, by: findings.file(
                s, by, kind, title, summary, severity, location, suggested_fix
            )
        )

    async def update_findings(
        self,
        ids: Collection[str],
        status: FindingStatus,
        *,
        reason: str | None = None,
        snooze_until: float | None = None,
        owner: str | None = None,
    ) -> list[Finding]:
        """Move findings to `status`, all or nothing. Closing and snoozing need a `reason`."""
        named = [ids] if isinstance(ids, str) else strings("ids", ids)
        return await self._commit(
            lambda s, by: findings.update(s, by, named, status, reason, snooze_until, owner)
        )

    # Renderings and derivations. Imported on use, which keeps a one-shot write quick to start.

    async def status(
        self,
        *,
        view: "Mode" = "layers",
        owner: str | None = None,
        status: Status | None = None,
        limit: int | None = None,
        task_key: str | None = None,
        finding_id: str | None = None,
        collapsed: bool = False,
        fallback: object = None,
    ) -> str:
        """The dashboard, or one task or finding in full. `collapsed` keeps 16 lines.

        `fallback` is a saved `digest()`, shown and marked incomplete if the board is missing.
        """
        from .views.status import StatusRequest, render_status

        request = StatusRequest(view, owner, status, limit, task_key, finding_id, collapsed)
        return await self.ask(
            lambda scene, by: render_status(scene, by, request, fallback), quick=True, peers=True
        )

    async def reminder(self, *, fallback: object = None) -> str | None:
        """Under 2 KB for a model's context; None with no open task and no unread mail."""
        from .views.glance import reminder

        return await self.ask(lambda scene, by: reminder(scene, by, fallback))

    async def digest(self, *, fallback: object = None) -> dict[str, Any]:
        """A bounded, JSON-ready checkpoint of open work, to keep in a transcript."""
        from .views.digest import digest

        return await self.ask(lambda scene, by: digest(scene, by, fallback))

    async def widget(self) -> str:
        """A few lines for a status bar: progress, live sessions and git's file counts."""
        from .views.glance import widget

        files = await self.engine.count_files()
        return await self.ask(lambda scene, by: widget(scene, by, files))

    async def presence(self) -> "list[Presence]":
        """Everyone who has written to the board or owns a task, most recently seen first."""
        from .views.presence import presence

        return await self.ask(lambda scene, _: presence(scene))

    async def conflicts(self) -> "list[Conflict]":
        """Scopes that cover a delivered file, then scopes of tasks in progress that collide."""
        from .views.conflicts import Conflicts

        return await self.ask(lambda scene, _: list(Conflicts(scene)))

    # Upkeep

    async def settings(self) -> Settings:
        """The board's budgets and windows."""
        return await self.engine.check().settings()

    async def configure(self, **changes: int | timedelta) -> Settings:
        """Change fields of `Settings`, as `tower`. A window is a timedelta or milliseconds."""
        require_tower(self._identity, "configure the board")
        Settings().changed(changes)  # refuse a bad value before anything is created
        return await self.engine.configure(lambda settings: settings.changed(changes))

    async def compact(self, *, drop_skipped: bool = False) -> "Compaction":
        """Rewrite the log as one line per row and archive the old one, as `tower`."""
        require_tower(self._identity, "compact the board")
        return await self.engine.check(writing=True).compact(
            self._identity, drop_skipped=drop_skipped
        )

    # For the package's own upper layers.

    async def ask(
        self, query: Callable[[Scene, str], T], *, quick: bool = False, peers: bool = False
    ) -> T:
        store = self.engine.check()
        return await store.read(lambda s: query(s, self._identity), quick=quick, peers=peers)

    async def take_next(
        self, labels: Collection[str], *, wait: bool, resume: bool = False
    ) -> claims.Claim | None:
        wanted = strings("labels", labels)
        while True:
            taken = await self._commit(
                lambda s, by: claims.claim_next(s, by, wanted, resume), claims.unclaim
            )
            if taken or not wait:
                return taken
            window = self.engine.store.known_settings.takeover_after / limits.SECOND
            await self.engine.wait(
                lambda scene: claims.next_for(scene, self._identity, wanted, resume),
                recheck=max(min(RECHECK_SECONDS, window / 4), 0.02),
                quick=True,
            )

    async def take_mail(
        self, *, everything: bool, wait: bool, limit: int, fit: mail.Fit = len
    ) -> list[Message]:
        """A page of mail as it was before it was acknowledged."""
        reader = self._identity

        def peek(scene: Scene) -> list[Message]:
            return mail.page(scene, reader, everything, limit, fit)

        def unread(page: list[Message]) -> list[Message]:
            return [message for message in page if not has_read(message, reader)]

        while True:
            page = await self.engine.wait(
                peek, lambda p: not wait or unread(p), quick=not everything
            )
            if unread(page) and not self.engine.read_only:
                page = await self._commit(
                    lambda s, by: mail.acknowledge(s, by, everything, limit, fit),
                    mail.unacknowledge,
                )
            if not wait or (page := unread(page)):
                return page

    def _commit(self, rule: Rule[T], undo: Undo[T] | None = None) -> Awaitable[T]:
        return self.engine.commit(self._identity, rule, undo)


def _view(scene: Scene) -> View:
    return View(scene.fold)


def _update(view: View, step: Step) -> Update:
    return Update(view, tuple(event for _, event in step.events), step.cursor, step.reset, step.gap)
