"""From the words that name tasks, such as "T001-T003 and Phase 2", to their keys."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ..core.records import Task
from .keys import key_for, subject_of
from .phrases import looks_like_id, names_in, says_nothing
from .plan import PLAN_LINKS, Item, Plan, unreadable

_SEPARATOR = re.compile(r"[,;\n&+]|\s(?:and|y)\s", re.I)
_SPACED_RANGE = re.compile(r"(?<=\d) (?:[\u2013\u2014-]|to|through|thru) (?=[A-Za-z#]{0,10}-?\d)")
_NOUN = re.compile(r"\b(?:sub)?(?:tasks?|steps?|issues?|items?|sections?) +#?(?=\d)", re.I)
_GROUP = re.compile(
    r"\b(?:user )?(phase|fase|stage|wave|sprint|iteration|milestone|week|epic|story|feature)s? +"
    r"(?=\d|[A-Z]\b|[IVX]+\b)",
    re.I,
)
_ASIDE = re.compile(r"\([^()]*\)")
_LONGEST_NAME = 300


class Named(NamedTuple):
    keys: list[str]
    unknown: list[str]
    """The parts of the text that name nothing."""


class References:
    def __init__(self, plan: Plan, stored: Mapping[str, Task], prefix: str) -> None:
        self._items, self._stored, self._prefix = plan.items, stored, prefix
        self.by_key = {item.key: item for item in plan.items}
        with_ids = [(item.id, item) for item in plan.items if item.id]
        # Reversed, so that the first of two items with one id wins. An id that another plan may
        # have too, such as "Phase 1", gives way to a key.
        named = [(name.lower(), item) for name, item in reversed(with_ids) if not item.id_is_local]
        own = {name: item for name, item in named if not item.id_is_common}
        self._by_id = dict(named) | self.by_key | own
        self._siblings = {(item.parent, name): item for name, item in with_ids if item.id_is_local}
        for item in plan.items:
            if item.list_number and item.parent:
                self._siblings[item.parent, item.list_number] = item
        self._count = 0

    def one(self, name: str, near: Item | None = None) -> str | None:
        """The task that the whole of `name` names. A sibling of `near` comes first."""
        if len(name) > _LONGEST_NAME:
            return None
        name = name.strip(" \t*`\"'[]").rstrip(".").removeprefix("#").lower()
        sibling = self._siblings.get((near.parent, name)) if near else None
        if sibling and sibling is not near:
            return sibling.key
        if item := self._by_id.get(name) or self.by_key.get(key_for(self._prefix + name)):
            return item.key
        # Under a prefix, an id such as "T009" is this plan's, and not that of another on the board.
        names = [self._prefix + name] + ([] if looks_like_id(name) else [name])
        stored = next((key for key in names if key in self._stored), None)
        if stored and near and near.is_exact:
            return stored
        alike = self._by_other_name.get(_loosely(name))
        if not (alike or stored) and name.isdigit():  # `all` shortens "Task 2" to "#2"
            alike = self._by_other_name.get(_loosely(f"task{name}"))
        return alike.key if alike else stored

    def all(self, text: str, near: Item | None = None) -> Named:
        self.count(1 + len(text) // 8)
        named = Named([], [])
        if key := self.one(text, near):
            named.keys.append(key)
        elif not says_nothing(text):
            plain = _GROUP.sub(r"\1-", _NOUN.sub("#", _SPACED_RANGE.sub("-", text)))
            # Brackets hold a remark, unless they hold the only names.
            for attempt in dict.fromkeys([_ASIDE.sub(" ", plain), plain]):
                named = Named([], [])
                for part in filter(None, map(str.strip, _SEPARATOR.split(attempt))):
                    self._read_part(part, near, named)
                if named.keys:
                    break
        return named

    def count(self, names: int) -> None:
        """Bounds the work, since two short ranges can stand for millions of links."""
        self._count += names
        if self._count > PLAN_LINKS:
            raise unreadable(f"a plan may name {PLAN_LINKS:,} dependencies", "use groups")

    def position(self, key: str) -> int:
        return self._positions.get(key, -1)

    def _read_part(self, part: str, near: Item | None, named: Named) -> None:
        if key := self.one(part, near):
            named.keys.append(key)
            return
        words = names_in(part)
        found = [self._word(word, near) for word in words]
        if not all(found):
            # In a sentence, "docs", "2" or "3.11" is more likely a word, an amount or a version.
            ids = [looks_like_id(word) and not re.fullmatch(r"[\d.]+", word) for word in words]
            ids[0] |= bool(re.match(r"\d+(?: ?[(:]|\.)", part))  # but not in "2: the parser"
            missed = any(is_id and not keys for is_id, keys in zip(ids, found, strict=True))
            found = [keys for is_id, keys in zip(ids, found, strict=True) if is_id]
            if missed or not any(found):
                named.unknown.append(part)
        named.keys.extend(key for keys in found for key in keys)

    def _word(self, word: str, near: Item | None) -> list[str]:
        if key := self.one(word, near):
            return [key]
        if len(word) > 100:
            return []
        if "/" in word and all(keys := [self.one(name, near) for name in word.split("/")]):
            return list(filter(None, keys))
        for dash in re.finditer(r"\.\.\.?|[\u2013\u2014~-]", word):
            start, end = word[: dash.start()], word[dash.end() :]
            # "T001-003" leaves out the letters of its end.
            whole_end = re.sub(r"\d+$", end, start) if end.isdigit() else end
            first = self.one(start, near) if looks_like_id(start) else None
            last = self.one(whole_end, near) or self.one(end, near)
            if first in self.by_key and last in self.by_key:
                return self._between(self.by_key[first], self.by_key[last])
        return []

    def _between(self, first: Item, last: Item) -> list[str]:
        items = self._items[self._positions[first.key] : self._positions[last.key] + 1]
        self.count(len(items))
        return [item.key for item in items if item.id and item.is_heading == first.is_heading]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {item.key: position for position, item in enumerate(self._items)}

    @cached_property
    def _by_other_name(self) -> dict[str, Item | None]:
        """None where several have the name."""
        names: dict[str, Item | None] = {}
        for item in self._items:
            own = [None if item.id_is_local else item.id, None if item.parent else item.list_number]
            for name in map(_loosely, filter(None, [*own, *item.aliases, subject_of(item)])):
                names[name] = item if names.get(name, item) is item else None
        return names


def _loosely(name: str) -> str:
    """The same for "T-01" and "t1", and for "3" and the "3.0" that a spreadsheet makes of it."""
    return re.sub(r"[\s_-]+|(?<![\d.])0+(?=\d)|\.0$", "", name.casefold())
