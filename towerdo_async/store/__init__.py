"""All I/O, behind the small protocol in `protocol`."""

import os

from .protocol import Clock, Store

Location = str | os.PathLike[str]


def is_database(location: Location | None) -> bool:
    return isinstance(location, str) and location.startswith(("postgresql://", "postgres://"))


async def open_store(
    location: Location | None, identity: str | None, *, read_only: bool, clock: Clock | None
) -> Store:
    """The store at `location`; by default `TOWERDO_BOARD`, else this project's board."""
    location = location or os.environ.get("TOWERDO_BOARD")
    from .file.paths import board_files
    from .file.store import FileStore

    return FileStore(board_files(location), identity, clock)
