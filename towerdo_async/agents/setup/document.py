"""A configuration file's text, which can be changed at one place and is otherwise left as it is."""

from collections.abc import Sequence
from typing import Any, Protocol

Address = Sequence[str | int]


class Document(Protocol):
    """Text that is not valid, or cannot be changed safely, raises `ValueError`."""

    text: str

    @property
    def data(self) -> Any: ...

    def put(self, address: Address, value: object) -> None:
        """Replace or add a value, and any container on the way. A new index appends."""

    def delete(self, address: Address) -> None: ...

    def is_blank(self, address: Address) -> bool:
        """Whether a container is there with nothing in it, not even a comment."""


def look_up(data: Any, address: Address) -> Any:
    """None if it is missing. Raises if something on the way is the wrong kind of container."""
    for depth, key in enumerate(address):
        kind, noun = (dict, "an object") if isinstance(key, str) else (list, "a list")
        if not isinstance(data, kind):
            place = ".".join(map(str, address[:depth])) or "the top level"
            raise ValueError(f"{place} must be {noun}")
        try:
            data = data[key]  # type: ignore[index]
        except LookupError:
            return None
        if data is None:
            return None
    return data


def line_ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
