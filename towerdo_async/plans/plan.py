"""A plan as it was written: what every format's reader yields."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from ..core import limits
from ..core.errors import InvalidInput
from ..core.records import OPTIONAL
from ..core.rules.imports import Problem
from .names import CLOSED, state_meant

# The limit on bytes is not enough: it has room for tens of millions of empty lines or values.
PLAN_LINES = 1_000_000
PLAN_VALUES = 5_000_000
PLAN_LINKS = 2_000_000


class Wording(Enum):
    """How a link was written, which decides what to do when it names no task."""

    FIELD = auto()
    """In a field for keys. An unknown key is a mistake, and refuses the plan."""
    CLAIM = auto()
    """Surely a dependency, perhaps on something outside the plan. It is reported."""
    BLOCKER = auto()
    """After "blocked by", where whatever names no task is a blocker."""
    HINT = auto()
    """After a word such as "needs", which is mostly prose. Only an id is reported."""


class Link(NamedTuple):
    text: str
    """Names one or more tasks."""
    wording: Wording
    blocks: bool = False
    """They wait for this task, and not this task for them."""
    is_kept: bool = False
    """Its words stay in the subject or the description."""


@dataclass(slots=True, eq=False)
class Item:
    """One task or group."""

    line: int
    fields: dict[str, Any] = field(default_factory=dict)
    """By the names in the board's field table. The values are unchecked."""
    id: str | None = None
    """What the plan calls it."""
    id_as_written: str = ""
    """The start of its line, such as "fix: ", which may prove to be part of its subject."""
    id_is_local: bool = False
    """Its id is a number that starts again in each parent."""
    id_is_common: bool = False
    """Its id is such as "Phase 1", which another plan on the board may have too."""
    list_number: str = ""
    """Its number in a plain list. A link may use it, but it changes too often to be the key."""
    aliases: tuple[str, ...] = ()
    """Other names that a link may use."""
    parent: "Item | None" = None
    links: list[Link] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    """The lines that end its description."""
    is_heading: bool = False
    """It is a group if it has subtasks."""
    is_parallel: bool = False
    """It may run beside its neighbours."""
    is_exact: bool = False
    """It is in the board's own terms, so a value that does not fit is an error and not prose."""
    file: str = ""
    """Set when the plan is a folder."""
    key: str = ""
    has_twin: bool = False
    """Only its position tells it from another task on the board."""

    @property
    def place(self) -> str:
        return self.file or f"line {self.line}"

    @property
    def state(self) -> str | None:
        return state_meant(self.fields.get("status"))

    @property
    def is_closed(self) -> bool:
        return self.state in CLOSED

    @property
    def is_optional(self) -> bool:
        labels = self.fields.get("labels")
        return isinstance(labels, list) and OPTIONAL in labels

    def ancestors(self) -> Iterator["Item"]:
        parent = self.parent
        while parent is not None:
            yield parent
            parent = parent.parent

    def add_label(self, label: str) -> None:
        self.fields.setdefault("labels", []).append(label)

    def add_text(self, heading: str, text: str) -> None:
        """Keep what has no field."""
        separator = "\n" if "\n" in text or text.startswith("- ") else " "
        self.text += ["", f"{heading}:{separator}{text}"]


@dataclass
class Plan:
    format: str = ""
    items: list[Item] = field(default_factory=list)
    states_all_links: bool = True
    """A task that names no dependency has none. Otherwise it keeps those on the board."""
    states_all_parents: bool = False
    """A task that has no parent in the plan is under none of the plan's tasks."""
    sentences: list[tuple[int, str]] = field(default_factory=list)
    """Lines of a section about dependencies, by number."""
    follows: dict[Item, list[Item]] = field(default_factory=dict)
    """What each waits for because of its place in the plan. Earlier steps come first."""
    order: str = ""
    """The rule behind `follows`, in words."""
    skipped: list[int] = field(default_factory=list)
    """The lines that say something, and are no part of a task."""
    assumed: dict[str, list[Item | str | int]] = field(default_factory=dict)
    unresolved: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def add(self, item: Item) -> Item:
        if len(self.items) >= limits.BATCH_ROWS:
            raise unreadable(f"a plan may hold {limits.BATCH_ROWS:,} tasks", "split it", item.line)
        self.items.append(item)
        return item

    def start_again(self) -> None:
        """Forget a reading that found no task."""
        self.skipped, self.sentences, self.assumed, self.unresolved = [], [], {}, []

    def assume(self, what: str, *about: Item | str | int) -> None:
        """For the account. `about` has the items, names or line numbers that it concerns."""
        self.assumed.setdefault(what, []).extend(about)

    def refuse(self, at: Item | int, problem: str) -> None:
        """Note an error and read on, so that all of them are reported in one go."""
        line, place = (at, f"line {at}") if isinstance(at, int) else (at.line, at.place)
        self.problems.append(Problem(line, place, problem))


def unreadable(cause: str, remedy: str, line: int | None = None) -> InvalidInput:
    """An error past which nothing can be read."""
    return InvalidInput(f"line {line}: {cause}" if line else cause, remedy, code="bad_plan")
