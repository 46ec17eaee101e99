"""The dashboard: the whole board in a bounded text, with the caller's own work first."""

from collections import Counter
from itertools import chain, islice
from typing import Literal, get_args

from ..core import limits
from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.finding_state import by_pressure, state_of
from ..core.identity import same_agent
from ..core.indexes.findings import Backlog
from ..core.indexes.mail import Mail
from ..core.indexes.queues import place
from ..core.records import Finding, State, Task
from ..core.text import bounded, duration, inert, one_of, quote
from ..views.conflicts import Conflict, Conflicts
from ..views.digest import INCOMPLETE
from ..views.events import is_bookkeeping
from ..views.layers import classify, first_of
from ..views.presence import presence_of
from ..views.selection import FILTERS, select
from . import rows
from .layout import Section, collapsed, fitted, long_section
from .states import tally
from .words import age, brief, listing, plural, quoted, word, wrapped

Mode = Literal["layers", "needs", "mine", "all"]

LIST_ROWS = 20
CONFLICT_ROWS = 5
PRESENCE_ROWS = 50
ACTIVITY_ROWS = 8
PRESENCE_WINDOW = limits.HOUR
BREAK_GAP = 30 * limits.MINUTE
LARGE_LOG_LINES = 10_000
LARGE_LOG_BYTES = 1 << 20

# The ranks of the sections. With too little room, the last is cut first.
HEAD, MINE, NEEDS, OTHERS, FINDINGS, MESSAGES, PRESENCE, CONFLICTS, COMPLETED, ACTIVITY = range(10)
# In a glance, whatever awaits the caller and who is around matter more than unrelated rows.
GLANCE = HEAD, MINE, NEEDS, FINDINGS, MESSAGES, PRESENCE, CONFLICTS, OTHERS, COMPLETED, ACTIVITY


class Dashboard:
    def __init__(
        self,
        board: BoardState,
        caller: str,
        mode: Mode,
        owner: str | None,
        status: str | None,
        limit: int | None,
    ) -> None:
        one_of("view", mode, get_args(Mode))
        if status is not None:
            one_of("status", status, tuple(FILTERS))
        if limit is not None and (type(limit) is not int or limit < 1):
            raise InvalidInput(f"is {quote(limit)}", "use a whole number from 1 up", field="limit")
        if owner is not None:
            owner = bounded("owner", owner, limits.LABEL_CHARS) or None
        self._board, self._caller, self._mode = board, caller, mode
        self._inbox = board.fold.index(Mail).inbox(caller, board.now)
        self._layers = classify(board, caller, self._inbox)
        self._shown = select(board, self._layers, owner, status, limit)

    def render(self, *, glance: bool = False, incomplete: bool = False) -> str:
        sections = [
            Section([INCOMPLETE, *self._head()] if incomplete else self._head(), HEAD),
            self._presence(),
            *self._open_work(),
            *self._closed(),
            self._hidden(),
            self._conflicts(),
            self._messages(),
            self._findings(),
            self._activity(),
        ]
        if glance:
            ranked = [section._replace(rank=GLANCE.index(section.rank)) for section in sections]
            return collapsed(ranked, essential=GLANCE.index(MESSAGES))
        return fitted(self._board, sections)

    def _head(self) -> list[str]:
        board, fold, log = self._board, self._board.fold, self._board.log()
        count, budget = len(board.work.open), board.settings.max_open_tasks
        state = f"State: {plural(fold.lines, 'log line')}, {plural(log.size or 0, 'byte')}"
        if header := fold.frame.header:
            state += f", compacted at revision {header.revision}"
        if last := next((event for event in reversed(fold.recent) if event.by is not None), None):
            state += f"; last write by {word(last.by or '', 64)}, {age(board.now, last.at)}"
        lines = [
            f"Task board for {word(self._caller)}, revision {fold.revision}",
            f"Tasks: {tally(board.state_counts()) or 'none'}; open {count:,}/{budget:,}",
            f"Board: {quoted(log.location, 4096)}",
            state,
        ]
        if log.size is None:
            lines.append("⚠ The board does not exist yet; the first write creates it.")
        if fold.lines >= LARGE_LOG_LINES or (log.size or 0) >= LARGE_LOG_BYTES:
            lines.append('⚠ The log is large; "tower" can compact it (gc).')
        if fold.skipped:
            lines.append(
                f"⚠ {plural(fold.skipped, 'line')} of the log skipped and not shown. "
                "`towerdo doctor` lists them, and gc with dropSkipped removes them."
            )
        if count >= budget:
            lines.append("⚠ The open-task budget is full; complete, cancel or remove a task.")
        if likely := log.siblings():
            lines.append(f"⚠ {inert(likely[0].hint)}")
        return lines

    def _presence(self) -> Section:
        board, since = self._board, self._board.now - PRESENCE_WINDOW
        recent = set(filter(None, {event.by for event in board.fold.recent if event.at >= since}))
        owned, layers = board.work.owned, self._layers
        tasks = [board.work.open[task.key] for task in layers.mine + layers.needs + layers.other]
        owners = first_of(filter(None, (row.task.owner for row in tasks)), PRESENCE_ROWS)
        around = recent.union(owners)
        lines = []
        for row in presence_of(board, around, tasks):
            seen = "not started" if row.last_seen_at is None else age(board.now, row.last_seen_at)
            marks = {
                "me": same_agent(row.identity, self._caller),
                "live": row.live,
                "⚠ idle": row.idle,
            }
            state = ", ".join([seen, *(mark for mark, holds in marks.items() if holds)])
            count = max(len(owned.get(row.identity, ())), len(row.owner_of))
            keys = listing(row.owner_of, count) if row.owner_of else plural(count, "task")
            owns = f" owns {keys}" if count else ""
            lines.append(f"  {word(row.identity, 64)} ({state}){owns}")
        authors = board.fold.last_seen.rows
        if earlier := len(authors) - sum(name in authors for name in around):
            lines.append(f"  and {earlier:,} seen earlier")
        return Section(["Who is around:", *(lines or ["  nobody yet"])], PRESENCE)

    def _open_work(self) -> list[Section]:
        shown, reasons = self._shown.open, self._layers.reasons
        mine = [task for task in shown if task.owner == self._caller]
        needs = [task for task in shown if task.key in reasons]
        other = [task for task in shown if task.owner != self._caller and task.key not in reasons]
        states = tally(Counter[State](self._board.state(task.key) for task in other))
        owners = plural(len({task.owner for task in other} - {None}), "owner")
        if self._mode == "mine":
            needs_rows, other_rows = [], []
        else:
            needs_rows = needs
            other_rows = other if self._mode == "all" else self._next_up(other)
        return [
            self._tasks(f"Mine ({len(mine)}):", MINE, mine, mine),
            self._tasks(f"Needs my attention ({len(needs)}):", NEEDS, needs, needs_rows),
            self._tasks(f"Others ({len(other)}; {owners}, {states}):", OTHERS, other, other_rows),
        ]

    def _next_up(self, tasks: list[Task]) -> list[Task]:
        """The first that could be claimed, whose subjects a model needs in order to choose."""
        ready = self._board.work.in_state["ready"]
        free = [ready[task.key] for task in tasks if task.key in ready and task.owner is None]
        return [row.task for row in sorted(free, key=place)[:LIST_ROWS]]

    def _tasks(self, heading: str, rank: int, tasks: list[Task], in_full: list[Task]) -> Section:
        """A row for each task `in_full`, and the rest by key."""
        if not tasks:
            return Section([], rank)
        board, reasons, listed = self._board, self._layers.reasons, {task.key for task in in_full}
        short = rank == OTHERS and self._mode != "all"
        lines = ("  " + rows.task_row(board, t, reasons.get(t.key), short=short) for t in in_full)
        ledger = wrapped(self._by_key(task) for task in tasks if task.key not in listed)
        return long_section(heading, chain(lines, ledger), len(in_full) + len(ledger), rank)

    def _by_key(self, task: Task) -> str:
        total, done, cancelled = self._board.progress(task.key)
        progress = f" {done}/{total - cancelled}" if total else ""
        return f"{task.key} {self._board.state(task.key)}{progress}{rows.owner_tag(task.owner)}"

    def _closed(self) -> list[Section]:
        keys: dict[str, list[str]] = {"done": [], "cancelled": []}
        for key in self._shown.closed:
            keys[self._board.state(key)].append(key)
        return [
            Section([f"{title} ({len(keys[state]):,}):", *wrapped(keys[state])], COMPLETED)
            for state, title in (("done", "Completed"), ("cancelled", "Cancelled"))
            if keys[state]
        ]

    def _hidden(self) -> Section:
        hidden = self._shown.hidden
        remedy = "raise limit, or narrow with owner or status"
        line = f"{plural(hidden, 'more task row')} hidden; {remedy}."
        return Section([line] if hidden else [], COMPLETED)

    def _conflicts(self) -> Section:
        conflicts = Conflicts(self._board)
        if not (count := len(conflicts)):
            return Section([], CONFLICTS)
        heading = f"Scope conflicts ({count:,}; advisory, so message the owner or re-scope):"
        if self._mode == "all":
            # A full list of overlaps is mostly history, so it is the first thing to be cut.
            return long_section(heading, map(self._conflict, conflicts), count, ACTIVITY)
        layers = self._layers.mine + self._layers.needs, self._layers.other
        ours_first = chain(*(conflicts.involving(task.key for task in tasks) for tasks in layers))
        lines = list(map(self._conflict, first_of(ours_first, min(count, CONFLICT_ROWS))))
        if count > len(lines):
            lines.append(f"  and {count - len(lines):,} more; view=all lists them")
        return Section([heading, *lines], CONFLICTS)

    def _conflict(self, conflict: Conflict) -> str:
        key, peer = conflict.task_key, conflict.peer_key
        if conflict.path is not None:
            return f"  overlap: {key} covers {word(conflict.path)}, which {peer} changed"
        ours, theirs = (brief(self._board.rows[name].task.scope) for name in (key, peer))
        return f"  collision: {key} ({ours}) and {peer} ({theirs})"

    def _messages(self) -> Section:
        inbox = self._inbox
        newest = islice(inbox.newest(), LIST_ROWS)
        lines = ["  " + rows.message_row(message, self._caller) for message in newest]
        heading = f"Messages ({inbox.total:,}; {inbox.unread:,} unread"
        if inbox.retired_unread:
            heading += f"; inbox with all adds {inbox.retired_unread:,} older unread"
        return Section([heading + "):", *lines], MESSAGES)

    def _findings(self) -> Section:
        board, backlog = self._board, self._board.fold.index(Backlog)
        pending = by_pressure(board, backlog.open())
        states = Counter(state_of(board, finding) for finding in pending)
        closed, retired = backlog.closed_and_retired(board.now)
        heading = (
            f"Findings ({states['actionable']} actionable, {states['claimed']} claimed, "
            f"{states['snoozed']} snoozed, {closed:,} closed, {retired:,} retired):"
        )
        if self._mode == "all":
            return self._every_finding(heading, pending)
        listed = [finding for finding in pending if state_of(board, finding) != "snoozed"]
        lines = ["  " + rows.finding_row(board, finding) for finding in listed[:LIST_ROWS]]
        if len(listed) > LIST_ROWS:
            lines.append(f"  and {len(listed) - LIST_ROWS:,} more; view=all lists them")
        return Section([heading, *lines], FINDINGS)

    def _every_finding(self, heading: str, pending: list[Finding]) -> Section:
        fold = self._board.fold
        closed = (fold.findings.rows[i].finding for i in fold.index(Backlog).closed_ids())
        lines = ("  " + rows.finding_row(self._board, f) for f in chain(pending, closed))
        return long_section(heading, lines, len(fold.findings.rows), COMPLETED)  # mostly history

    def _activity(self) -> Section:
        recent = reversed(self._board.fold.recent)
        entries = (event for event in recent if event.by and not is_bookkeeping(event))
        lines, later = ["Recent activity:"], None
        for event in islice(entries, ACTIVITY_ROWS):
            if later is not None and later - event.at > BREAK_GAP:
                lines.append(f"  ── {duration(later - event.at)} break ──")
            when, author, later = age(self._board.now, event.at), word(event.by or "", 64), event.at
            lines.append(f"  {author}, {when}: {rows.event_summary(event)}")
        return Section(lines if later is not None else [], ACTIVITY)
