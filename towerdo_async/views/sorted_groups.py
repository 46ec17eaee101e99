"""Sorted lists by name, for the indexes that views keep."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sortedcontainers import SortedList

Name = TypeVar("Name")
Item = TypeVar("Item", bound=tuple[Any, ...])


class SortedGroups(dict[Name, "SortedList[Item]"]):
    """Holds no empty list."""

    def __init__(self, members: Iterable[tuple[Name, Item]] = ()) -> None:
        groups: dict[Name, list[Item]] = {}
        for name, item in members:
            groups.setdefault(name, []).append(item)
        super().__init__((name, SortedList(items)) for name, items in groups.items())

    def add(self, name: Name, item: Item) -> None:
        if name not in self:
            self[name] = SortedList()
        self[name].add(item)

    def remove(self, name: Name, item: Item) -> None:
        self[name].remove(item)
        if not self[name]:
            del self[name]
