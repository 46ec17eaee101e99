"""Who has been on the board, and who is there now."""

from collections.abc import Iterable

from ..core import limits
from ..core.board_state import BoardState
from ..core.identity import bucket
from ..core.indexes.owners import Owners
from ..core.records import Record, TaskRow, fold_order

IDLE_AFTER = 10 * limits.MINUTE


class Presence(Record, frozen=True, omit_defaults=False):
    """One author or owner. Only an owner can be `idle` (quiet for 10 minutes) or `unstarted`."""

    identity: str
    last_seen_at: float | None
    owner_of: list[str]
    unstarted: bool
    idle: bool
    live: bool
    """A live session speaks as it."""


def presence(board: BoardState) -> list[Presence]:
    """Every author and owner, with all the tasks that each owns."""
    identities = {*board.fold.last_seen.rows, *board.fold.index(Owners).slots}
    return presence_of(board, identities, board.rows.values())


def presence_of(
    board: BoardState, identities: set[str], tasks: Iterable[TaskRow]
) -> list[Presence]:
    """Each of `identities`, as the owner of its share of `tasks`. Most recently seen first."""
    last_seen, owners = board.fold.last_seen.rows, board.fold.index(Owners).slots
    keys: dict[str | None, list[str]] = {}
    for row in sorted([row for row in tasks if row.task.owner], key=fold_order):
        keys.setdefault(row.task.owner, []).append(row.task.key)
    rows = []
    for identity, names in _grouped(identities).items():
        seen = max((last_seen[name] for name in names if name in last_seen), default=None)
        owns = not owners.keys().isdisjoint(names)
        held = [key for name in names for key in keys.get(name, ())]
        idle = owns and seen is not None and board.now - seen > IDLE_AFTER
        live = any(map(board.is_live, names))
        rows.append(Presence(identity, seen, held, owns and seen is None, idle, live))
    return sorted(
        rows,
        key=lambda p: (
            p.last_seen_at is None,
            -(p.last_seen_at or 0),
            p.identity.casefold(),
            p.identity,
        ),
    )


def live_count(board: BoardState) -> int:
    """Distinct identities of live sessions, this one included. Aliases do not count."""
    return len({board.session.identity, *(peer.identity for peer in board.peers() or ())})


def _grouped(identities: set[str]) -> dict[str, list[str]]:
    """Lists a short identity with the longer one that replaced it, unless there are several."""
    groups = {identity: [identity] for identity in identities}
    successors: dict[str, list[str]] = {}
    for identity in identities:
        if (short := bucket(identity)) != identity and short in identities:
            successors.setdefault(short, []).append(identity)
    for short, current in successors.items():
        if len(current) == 1:
            groups[current[0]] += groups.pop(short)
    return groups
