"""Findings that still need someone, and the closed ones by age."""

from bisect import bisect_left, insort
from collections.abc import Iterator

from .. import limits
from ..log.columns import CLOSED_AT
from ..log.fold import Fold
from ..records import Finding, FindingRow
from .groups import remove_sorted


class Backlog:
    def __init__(self, fold: Fold) -> None:
        rows, closed_at = fold.findings.rows, fold.findings.column(CLOSED_AT)
        self._slots = {name: slot for slot, name in enumerate(rows)}
        times = list(zip(rows, closed_at, strict=True))
        self._open = {name: rows[name].finding for name, at in times if at is None}
        self._closed = sorted([self._place(name, at) for name, at in times if at is not None])
        fold.findings.listeners.append(self._move)

    def __len__(self) -> int:
        return len(self._open)

    def open(self) -> list[Finding]:
        """Every finding that is not closed, in fold order."""
        return [self._open[name] for name in sorted(self._open, key=self._slots.__getitem__)]

    def closed_ids(self) -> Iterator[str]:
        """Newest first, with ties in the order filed."""
        return (name for _, _, name in reversed(self._closed))

    def closed_and_retired(self, now: float) -> tuple[int, int]:
        retired = bisect_left(self._closed, (now - limits.FINDING_GRACE,))
        return len(self._closed) - retired, retired

    def _place(self, finding_id: str, closed_at: float) -> tuple[float, int, str]:
        return closed_at, -self._slots[finding_id], finding_id

    def _move(self, finding_id: str, old: FindingRow | None, new: FindingRow | None) -> None:
        if old is None:
            self._slots[finding_id] = len(self._slots)
        elif old.finding.is_closed:
            remove_sorted(self._closed, self._place(finding_id, old.finding.at))
        else:
            del self._open[finding_id]
        if new is None:
            del self._slots[finding_id]
        elif new.finding.is_closed:
            insort(self._closed, self._place(finding_id, new.finding.at))
        else:
            self._open[finding_id] = new.finding
