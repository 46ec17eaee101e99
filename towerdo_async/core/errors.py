"""Why a board says no.

BoardError
├── InvalidInput
│   └── BrokenDependency
│       └── DependencyCycle
├── StaleRevision
├── NotOwner
├── BudgetFull
├── BoardBusy
├── CursorExpired
├── StorageError
└── UnknownOutcome

A write that raises changed nothing, unless it raises `UnknownOutcome`.
"""


class BoardError(Exception):
    """Base of every refusal. `key` names the task or finding at fault, if there is one."""

    def __init__(self, message: str, *, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class InvalidInput(BoardError):
    """A value breaks a limit, or names something that is not on the board."""


class BrokenDependency(InvalidInput):
    """A task would depend on one that is missing, or run ahead of one that is unfinished."""


class DependencyCycle(BrokenDependency):
    """Tasks would wait for each other."""


class StaleRevision(BoardError):
    """The board has moved since the caller read it; it is now at `revision`."""

    def __init__(self, message: str, *, revision: int = 0) -> None:
        super().__init__(message)
        self.revision = revision


class NotOwner(BoardError):
    """The row is held by `owner`, or the action is reserved for it."""

    def __init__(self, message: str, *, key: str | None = None, owner: str | None = None) -> None:
        super().__init__(message, key=key)
        self.owner = owner


class BudgetFull(BoardError):
    """There is no room for more open tasks, findings or aliases."""


class BoardBusy(BoardError):
    """Another writer held the board for too long. It is safe to try again."""


class CursorExpired(BoardError):
    """The log that a cursor points into is gone."""


class StorageError(BoardError):
    """The board cannot be read or written."""


class UnknownOutcome(BoardError):
    """The write may or may not have lasted. Read the board before repeating it."""
