"""What a board's team may tune."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from . import limits
from .errors import InvalidInput
from .text import one_of

_Budget = Annotated[int, Meta(ge=1, le=1_000_000)]
_Window = Annotated[int, Meta(ge=1, le=3650 * limits.DAY)]


class Settings(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """Budgets are rows and windows are milliseconds."""

    max_open_tasks: _Budget = limits.OPEN_TASKS
    max_open_findings: _Budget = limits.OPEN_FINDINGS
    takeover_after: _Window = limits.TAKEOVER_AFTER
    """How long a claim may sit untouched before a peer may take it, if its owner is not live."""
    live_window: _Window = limits.LIVE_WINDOW
    """How long after its last heartbeat a session counts as live."""

    @property
    def heartbeat_seconds(self) -> float:
        return max(min(self.live_window, limits.LIVE_WINDOW) / 4 / limits.SECOND, 0.01)

    def changed(self, changes: Mapping[str, int | timedelta]) -> "Settings":
        names = dict(zip(self.__struct_fields__, self.__struct_encode_fields__, strict=True))
        values = msgspec.to_builtins(self)
        for name, value in changes.items():
            one_of("the setting", name, tuple(names))
            if isinstance(value, timedelta) and not name.startswith("max_"):
                value = value // timedelta(milliseconds=1)
            values[names[name]] = value
        try:
            return msgspec.convert(values, Settings)
        except msgspec.ValidationError as error:
            raise InvalidInput(
                f"{error}; give a budget as a number of rows, and a window as a timedelta "
                "or whole milliseconds"
            ) from None
