"""The names that `towerdo_async` exports."""

from .board import Board, open_board
from .core.errors import (
    BoardBusy,
    BoardError,
    BrokenDependency,
    BudgetFull,
    CursorExpired,
    DependencyCycle,
    InvalidInput,
    NotOwner,
    StaleRevision,
    StorageError,
    UnknownOutcome,
)
from .core.events import Event, FindingEvent, MessageEvent, TaskEvent
from .core.records import Finding, Message, Task
from .core.rules.patches import TaskPatch
from .core.rules.tasks import Change
from .core.settings import Settings
from .core.view import View
from .runtime.watch import Update

__all__ = [
    "Board",
    "BoardBusy",
    "BoardError",
    "BrokenDependency",
    "BudgetFull",
    "Change",
    "CursorExpired",
    "DependencyCycle",
    "Event",
    "Finding",
    "FindingEvent",
    "InvalidInput",
    "Message",
    "MessageEvent",
    "NotOwner",
    "Settings",
    "StaleRevision",
    "StorageError",
    "Task",
    "TaskEvent",
    "TaskPatch",
    "UnknownOutcome",
    "Update",
    "View",
    "open_board",
]
