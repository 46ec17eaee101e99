"""Keeps what an agent has been told from one process to the next."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import msgspec

from ...core.errors import BoardError
from ...text.occasion import Told
from ..identity import agent_files

if sys.platform != "win32":
    import fcntl


class ToldFile:
    """What an agent has been told in one `context`. If it is lost, some news is repeated."""

    def __init__(self, *context: str) -> None:
        self._name = f"told-{agent_files.fingerprint(*context)}.json"
        self.told = Told()

    def load(self) -> Told:
        with suppress(BoardError):  # this user has no home folder
            self.told = _decoded(os.fsencode(agent_files.read(self._name) or ""))
        return self.told

    def save(self, told: Told) -> None:
        if told.revision:  # without a board, nothing may be created
            with suppress(BoardError):
                agent_files.write(self._name, os.fsdecode(msgspec.json.encode(told)))

    @contextmanager
    def locked(self) -> Iterator[Self]:
        """Loads and saves `told`, so that the hooks of parallel tool calls do not repeat news."""
        path = agent_files.path(self._name)
        with open(
            path if os.path.exists(path) else agent_files.new_path(self._name), "a+b"
        ) as file:
            if sys.platform != "win32":
                fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            self.told = _decoded(before := file.read())
            yield self
            if (after := msgspec.json.encode(self.told)) != before:
                file.truncate(0)
                file.write(after)


def _decoded(data: bytes) -> Told:
    try:
        return msgspec.json.decode(data, type=Told)
    except ValueError:
        return Told()  # new, or torn by a kill
