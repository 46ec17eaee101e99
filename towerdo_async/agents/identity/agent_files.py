"""The user's directory of small files about running agents. No board depends on any of them."""

import os
import time
from binascii import crc32
from contextlib import suppress

from ...system import disk
from ...system.paths import state_root

KEPT_SECONDS = 30 * 24 * 60 * 60


def fingerprint(*parts: str) -> str:
    return f"{crc32(ascii(parts).encode()):08x}"


def directory() -> str:
    return os.path.join(state_root(), "agents")


def path(name: str) -> str:
    return os.path.join(directory(), name)


def read(name: str) -> str | None:
    try:
        with open(path(name), "rb") as file:
            return os.fsdecode(file.read()) or None
    except OSError:
        return None


def write(name: str, text: str) -> None:
    if read(name) != text:
        with suppress(OSError):  # an agent can do without any of them
            disk.replace_file(new_path(name), os.fsencode(text), durable=False)


def new_path(name: str) -> str:
    """The path for a file about to be written. Clears away those of agents long gone."""
    disk.make_directory(directory(), 0o700)
    cutoff = time.time() - KEPT_SECONDS
    for entry in list(os.scandir(directory())):
        with suppress(OSError):
            if entry.stat().st_mtime < cutoff:
                os.unlink(entry)
    return path(name)
