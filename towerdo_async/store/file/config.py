"""The user's global configuration, shared with tower-do."""

from pathlib import Path

import msgspec

from ...core import identity
from ...core.errors import InvalidInput
from .disk import read_json
from .paths import home


class Config(msgspec.Struct):
    identity: str | msgspec.UnsetType = msgspec.UNSET


def config_path() -> Path:
    return home() / ".pi" / "agent" / "tower-do" / "config.json"


def configured_identity() -> str | None:
    """The label of the person at the command line, if they have set one."""
    path = str(config_path())
    config = read_json(path, Config)
    if config is None or config.identity is msgspec.UNSET:
        return None
    label = identity.label(config.identity, f"{path}: identity")
    if label == identity.TOWER:
        raise InvalidInput(f'{path}: identity cannot be "tower", which is reserved; pick another')
    return label
