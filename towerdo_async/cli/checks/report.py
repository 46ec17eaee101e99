"""What a check gives back."""

from typing import Literal

from ..shapes import Shape

Check = Literal[
    "board",
    "skipped-line",
    "snapshot",
    "dependency",
    "claim",
    "liveness",
    "budget",
    "lease",
    "leftover",
    "mount",
    "permissions",
    "size",
]


class Diagnosis(Shape, frozen=True):
    """Something that `doctor` found."""

    check: Check
    message: str
    remedy: str
    severity: Literal["problem", "note"] = "problem"
    """Only a problem makes the exit status 1."""
    line: int | None = None
    """In the live log, from 1."""
    key: str | None = None
    """The task that it is about."""


class DiskUse(Shape, frozen=True):
    """What a board takes up, in bytes."""

    log_bytes: int
    archives: int
    archive_bytes: int


class Checkup(Shape, frozen=True):
    """The state of a board."""

    board: str
    revision: int | None
    """Null if the board is missing or cannot be read."""
    disk: DiskUse | None
    found: list[Diagnosis]

    @property
    def problems(self) -> int:
        return sum(diagnosis.severity == "problem" for diagnosis in self.found)
