"""Makes a holder that was paused past the stale limit harmless, should it wake.

It may have stopped just after its last look at the lease, about to append or to rename. So its
drafts are removed, and the log moves to a new file that its open descriptor cannot reach.
"""

import os
from contextlib import suppress

from . import disk
from .paths import BoardFiles


def remove_drafts(files: BoardFiles) -> None:
    """Whoever is still writing one has to start over, and cannot rename it over the log."""
    for path in files.leftovers():
        if path.startswith(f"{files.log}.tmp-"):
            disk.remove(path)


def fence(files: BoardFiles) -> None:
    """Call under the lease. With no room for a copy, the board is better open than fenced."""
    with suppress(OSError):
        remove_drafts(files)
        with open(files.log, "rb") as log:
            status = os.fstat(log.fileno())
            content = disk.blocks(log.fileno(), 0, status.st_size)
            disk.replace_file(files.log, content, durable=True, like=status)
