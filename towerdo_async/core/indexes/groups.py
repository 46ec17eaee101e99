"""Two small containers that the indexes share."""

from bisect import bisect_left
from typing import Any, TypeVar

Name = TypeVar("Name")
Member = TypeVar("Member")


def leave(groups: dict[Name, set[Member]], name: Name, member: Member) -> None:
    """Take `member` out of its group, and drop a group that this empties."""
    members = groups[name]
    members.discard(member)
    if not members:
        del groups[name]


def remove_sorted(items: list[Any], item: Any) -> None:
    del items[bisect_left(items, item)]
