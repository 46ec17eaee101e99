"""The screen of `top`: its layout, its keys, and the loop that keeps it current."""

import asyncio
from contextlib import suppress
from typing import ClassVar

import anyio
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static
from textual.worker import WorkerFailed

from ..board import Board
from ..core.errors import BoardError, InvalidInput
from ..text.styled import Line, Part, Styled, labelled
from ..text.table_rows import tally_line
from ..views.task_detail import TaskDetail
from .cards import DETAIL_NOTES, as_text, details_page, task_of
from .dialogs import Dialog, Question
from .interventions import INTERVENTIONS
from .pane import Pane
from .snapshot import COLUMNS, Item, Snapshot, take
from .steering import OpenBoard, ReadDiff, Steering

# Time and heartbeats change what is shown without a write.
TICK_SECONDS = 1.0
# However fast agents write, the screen rests between snapshots, for longer after a slow one.
REST_SECONDS = 0.1
REST_FACTOR = 4

_LISTS = "who", "mail", "findings", "conflicts"

KEYS = {
    "↑ ↓ j k": "Move within a pane; also PgUp, PgDn, g and G",
    "← → h l Tab": "Move between panes",
    "Enter": "Fill the screen with the details",
    "z": "Fill the screen with this pane",
    "/": "Filter every pane by words",
    "Esc": "Go back, or clear the filter",
    "y n": "Approve or reject",
    "d": "Show a task's diff, where y approves it",
    "w": "Write the answer to a question",
    "r": "Retry a parked task",
    "a x": "Reassign or release a task",
    "p": "Change a task's priority",
    "o": "Leave a note on a task",
    "c": "Cancel a task",
    "+": "Add a task",
    "m": "Message the owner or author of what is selected",
    "q": "Quit",
}


# Each binding's keys and action.
BOARD_KEYS = [
    *((each.key, f"intervene('{name}')") for name, each in INTERVENTIONS.items()),
    ("d", "diff"),
    ("plus", "add"),
    ("m", "message"),
    ("slash", "filter"),
    ("z", "zoom"),
    ("question_mark", "keys"),
    ("q", "finish"),
    ("enter", "details"),
    ("escape", "leave"),
    ("down,j", "move(1, 0)"),
    ("up,k", "move(-1, 0)"),
    ("pagedown", "move(0, 1)"),
    ("pageup", "move(0, -1)"),
    ("end,G", "move(0, 1000000)"),
    ("home,g", "move(0, -1000000)"),
    ("right,l,tab", "turn(True)"),
    ("left,h,shift+tab", "turn(False)"),
]
BOARD_ACTIONS = {action.partition("(")[0] for _, action in BOARD_KEYS}


class Top(Steering):
    """The app. Its result is the exception that ended it, or None."""

    TITLE = "towerdo top"
    CSS_PATH = "top.tcss"
    AUTO_FOCUS = "#running"
    ENABLE_COMMAND_PALETTE = False
    ESCAPE_TO_MINIMIZE = False
    # With priority, each key has had its effect before the next is read. Without it, a word typed
    # quickly after "/" would be taken for commands.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=True) for keys, action in [*BOARD_KEYS, ("ctrl+c", "quit")]
    ]

    def __init__(
        self, board: Board, as_tower: OpenBoard, read_diff: ReadDiff, words: str = ""
    ) -> None:
        super().__init__(board, as_tower, read_diff)
        self._outdated = asyncio.Event()
        self._headline, self._hints = Static(id="headline"), Static(id="hints")
        self._warnings = Static(id="warnings")
        self._filter = Input(placeholder="Filter by words", id="filter", compact=True)
        self._first_words = words
        self._page = Static(id="page")
        self._details = VerticalScroll(self._page, id="details", can_maximize=True)
        self._details.border_title = "Details"
        self._columns = [Pane(name, name.capitalize(), card_height=2) for name in COLUMNS]
        self._needs = Pane("needs", "Needs you")
        self._lists = [Pane(name, name.capitalize()) for name in _LISTS]
        self._activity = Pane("activity", "Activity")
        panes = self._needs, *self._columns, *self._lists, self._activity
        self._panes = {pane.id or "": pane for pane in panes}
        self._pane = self._panes["running"]
        self._described: list[Line] = []
        self._now = 0.0

    @property
    def selected(self) -> Item | None:
        return self._pane.selected

    def compose(self) -> ComposeResult:
        yield self._headline
        yield self._warnings
        yield self._filter
        yield self._needs
        yield Horizontal(*self._columns, id="columns")
        yield Horizontal(*self._lists, id="lists")
        yield Horizontal(self._details, self._activity, id="bottom")
        yield self._hints

    def on_mount(self) -> None:
        self._filter.value = self._first_words  # an Input takes text only once the app runs
        self._filter.display = bool(self._first_words)
        self._listen()
        self._keep_current()

    def _handle_exception(self, error: Exception) -> None:
        # Textual would print a traceback with its locals, which may hold a database's password.
        fault = error.error if isinstance(error, WorkerFailed) else error
        self.exit(fault if isinstance(fault, Exception) else error)

    # Keeping current

    @work
    async def _listen(self) -> None:
        while True:
            with suppress(BoardError):  # the next snapshot fails too, and says why
                async with self._board.watch() as updates:
                    async for _ in updates:
                        self._outdated.set()
                        await anyio.sleep(REST_SECONDS)
            await anyio.sleep(TICK_SECONDS)

    @work
    async def _keep_current(self) -> None:
        while True:
            self._outdated.clear()
            started = anyio.current_time()
            depths = {name: pane.depth for name, pane in self._panes.items()}
            try:
                self._show(await take(self._board, self._filter.value, depths))
            except BoardError as error:
                self._headline.update(as_text([[Styled(f"Not current: {error}", "red")]]))
            spent = anyio.current_time() - started
            await anyio.sleep(min(max(REST_SECONDS, spent * REST_FACTOR), TICK_SECONDS))
            with anyio.move_on_after(TICK_SECONDS):
                await self._outdated.wait()

    def _show(self, snapshot: Snapshot) -> None:
        overview = snapshot.overview
        self._warnings.update(as_text([[" · ".join(snapshot.warnings)]]), layout=False)
        self._warnings.display = bool(snapshot.warnings)
        place = Styled(f" · revision {overview.revision} · {overview.board}", "dim")
        line = [*tally_line(overview.states), place]
        self._headline.update(as_text([line]), layout=False)
        self._people = [person.identity for person in overview.people]
        for name, listing in snapshot.panes.items():
            self._panes[name].show(listing, overview.now)
        if not self._now and self._needs.items and self.focused is self._pane:
            self._pane = self._needs  # start where a person is needed
            self.set_focus(self._needs)
        self._now = overview.now
        self._describe()

    @work(exclusive=True, group="details")
    async def _describe(self) -> None:
        item, task = self.selected, None
        # The headline reports a board that cannot be read, and the task may have been removed.
        with suppress(BoardError):
            with suppress(InvalidInput):
                if key := task_of(item):
                    task = await self._board.task(key, notes=DETAIL_NOTES)
            if (lines := details_page(item, task, self._now)) != self._described:
                self._described = lines
                self._page.update(as_text(lines))
                self._hints.update(as_text([_key_hints(task)]), layout=False)

    # Looking around

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the user types or decides, keys belong to the field or the dialog."""
        if action not in BOARD_ACTIONS:
            return True
        is_typing = self.focused is self._filter and action != "leave"
        return not (is_typing or isinstance(self.screen, ModalScreen))

    def on_pane_pointed(self) -> None:
        if self._pane.is_near_the_end:
            self._outdated.set()
        self._follow_focus()

    def on_input_changed(self) -> None:
        self._outdated.set()

    def on_input_submitted(self) -> None:
        self._filter.display = bool(self._filter.value.strip())
        self.set_focus(self._pane)

    def action_move(self, rows: int, pages: int) -> None:
        if self.focused is self._details:
            self._details.scroll_relative(y=rows + pages * self._details.size.height, animate=False)
        else:
            self._pane.move(rows, pages)

    def action_turn(self, forward: bool) -> None:
        if self.screen.maximized is None:
            (self.screen.focus_next if forward else self.screen.focus_previous)("Pane, #details")
            self._follow_focus()

    def _follow_focus(self) -> None:
        if isinstance(self.focused, Pane):
            self._pane = self.focused
        self._details.scroll_home(animate=False)
        self._describe()

    def action_filter(self) -> None:
        self.screen.minimize()
        self._filter.display = True
        self.set_focus(self._filter)

    def action_leave(self) -> None:
        if self.screen.maximized is not None:
            self.screen.minimize()
        else:
            self._filter.value, self._filter.display = "", False
        self.set_focus(self._pane)

    def action_zoom(self) -> None:
        if self.screen.maximized is not None:
            self.action_leave()
        elif self.focused is not None:
            self.screen.maximize(self.focused, container=False)

    def action_details(self) -> None:
        if self.screen.maximized is self._details:
            self.action_leave()
        else:
            self.screen.maximize(self._details, container=False)
            self.set_focus(self._details)

    def action_finish(self) -> None:
        self.exit()

    def action_keys(self) -> None:
        self.push_screen(Dialog(Question("Keys", labelled(KEYS, suffix=""), {}, "Esc closes")))


def _key_hints(task: TaskDetail | None) -> Line:
    """The keys that do something with what is selected."""
    possible = [each for each in INTERVENTIONS.values() if task and not each.objection(task)]
    hints = {"?": "Keys", **({"d": "Diff"} if task and task.branch else {})}
    hints |= {intervention.key: intervention.title for intervention in possible}
    hints |= {"+": "Add", "m": "Message", "/": "Filter", "q": "Quit"}
    parts: list[Part] = []
    for key, title in hints.items():
        parts += [Styled(key, "yellow"), f" {title}  "]
    return parts
