"""A shared task board for agents: async, daemonless, one append-only file."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .public import *  # noqa: F403
else:
    # On first use, so that a command can pause the garbage collector before the heavy imports.
    def __getattr__(name: str) -> object:
        public = import_module(".public", __name__)
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(public, name)

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
