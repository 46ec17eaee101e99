"""Whose name a command acts under when it is given none."""

import getpass

from ..store.file.config import configured_identity


def default_identity() -> str:
    return configured_identity() or getpass.getuser()
