"""Gives each item its key: the same one each time, however the plan has grown in between."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count
from unicodedata import normalize
from zlib import crc32

from ..core import limits
from ..core.records import KEY_PATTERN, Task
from ..core.rules.imports import twin_problem
from ..core.spelling import key_meant
from ..core.text import cut, quote, trim
from .plan import Item, Plan

_KEY = re.compile(KEY_PATTERN)


def assign_keys(plan: Plan, stored: Mapping[str, Task], prefix: str) -> None:
    _Keys(plan, stored, prefix).assign()


def subject_of(item: Item) -> str:
    """As the board will have it: one line, cut to fit."""
    subject = item.fields.get("subject")
    text = trim(str(subject)) if isinstance(subject, str | int | float) else ""
    return cut(trim(re.split("[\n\r\u2028\u2029]", text, maxsplit=1)[0]), limits.SUBJECT_CHARS)


def key_for(name: str) -> str:
    """`name` if it can be a key, or else its words. A checksum stands for whatever is left out."""
    lower = key_meant(name)
    return lower if _KEY.fullmatch(lower) else _slug(name)


def _slug(text: str) -> str:
    plain = normalize("NFKD", text[: limits.SUBJECT_CHARS]).lower()
    plain = re.sub("[\u0300-\u036f]", "", plain)
    stem = "-".join(re.findall("[a-z0-9]+", plain))
    if not stem or not plain.isascii() or len(stem) > limits.KEY_CHARS:
        stem = f"{stem[: limits.KEY_CHARS - 7].rstrip('-') or 'task'}-{_checksum(text)}"
    return stem


def with_suffix(key: str, suffix: str) -> str:
    whole = key + suffix
    if len(whole) <= limits.KEY_CHARS:
        return whole
    return f"{key[: limits.KEY_CHARS - len(suffix) - 7]}-{_checksum(key)}{suffix}"


def _checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='surrogatepass')) & 0xFFFFFF:06x}"


def _numbered(stem: str) -> Iterator[str]:
    yield stem
    for number in count(2):
        yield f"{stem[: limits.KEY_CHARS - len(str(number)) - 1]}-{number}"


class _Keys:
    def __init__(self, plan: Plan, stored: Mapping[str, Task], prefix: str) -> None:
        self._plan, self._stored, self._prefix = plan, stored, prefix
        self._taken: dict[str, Item] = {}
        # These keep their place, so that many items with one subject do not each start from 1.
        self._new_keys: dict[str, Iterator[str]] = {}
        self._stored_keys: dict[str, Iterator[str]] = {}
        self._children: dict[Item | None, list[Item]] = defaultdict(list)
        self._siblings = Counter[tuple[Item | None, str]]()
        self._subjects = Counter[str]()
        self._namesakes: dict[str, dict[tuple[str, str | None], list[str]]] = {}

    def assign(self) -> None:
        items = self._plan.items
        self._drop_false_ids([item for item in items if item.id and item.id_as_written])
        for item in items:
            self._children[item.parent].append(item)
            if item.id and not item.id_is_local and not item.id_is_common:
                self._give(item, self._key_for_id(item.id, item))
        unnamed = [(item.parent, subject_of(item)) for item in items if not item.key]
        self._siblings.update(unnamed)
        self._subjects.update(subject for _, subject in unnamed)
        for item in items:
            if item.key:
                continue
            if item.id and item.id_is_local and item.parent:
                self._give(item, with_suffix(item.parent.key, f".{item.id[:10]}"))
            else:
                self._give(item, self._stored_key(item) or self._new_key(item))
        if self._stored:
            self._refuse_renumbering()

    def _refuse_renumbering(self) -> None:
        """An id that has moved to another line would take that task's progress with it."""
        by_subject = {subject_of(item): item for item in self._plan.items if item.id}
        for item in self._plan.items:
            task = self._stored.get(item.key)
            if not (item.id and task) or task.status == "pending":
                continue
            is_reworded = task.subject != subject_of(item)
            moved = by_subject.get(task.subject)
            if is_reworded and moved and not self._is_stored_as(moved.key, task.subject):
                self._plan.refuse(
                    item,
                    f'task "{item.key}" is {task.status} as {quote(task.subject)}, which the plan '
                    f'now calls "{moved.key}"; keep the old ids, and give new tasks new ones',
                )

    def _is_stored_as(self, key: str, subject: str) -> bool:
        return key in self._stored and self._stored[key].subject == subject

    def _key_for_id(self, name: str, item: Item) -> str:
        key = key_for(self._prefix + name.removeprefix("#"))
        if key != self._prefix + key_meant(name):
            self._plan.assume("An id that cannot be a key is shortened or respelt", item)
        return key

    def _stem(self, item: Item) -> str:
        """The key of an item that has no id of its own, before a number makes it unique."""
        subject = str(item.fields.get("subject") or "untitled").strip()
        return key_for(self._prefix + (item.id.lower() if item.id else _slug(subject)))

    def _drop_false_ids(self, items: list[Item]) -> None:
        """What begins several lines, as "fix:" and "TXXX" do, is part of each subject."""
        uses = Counter(str(item.id).lower() for item in items if not item.id_is_local)
        for item in items:
            name = str(item.id).lower()
            if self._is_stored_as(key_for(self._prefix + name), subject_of(item)):
                continue
            whole = Item(0, {"subject": item.id_as_written + item.fields["subject"]})
            if uses[name] > 1 and not item.id_is_local:
                self._plan.assume(f"{quote(name)} begins several lines, so it is no key", item)
            elif self._stored and self._is_stored_as(self._stem(whole), subject_of(whole)):
                item.aliases += (name,)  # it began several lines when it was first imported
            else:
                continue
            item.fields["subject"], item.id = whole.fields["subject"], None

    def _give(self, item: Item, key: str) -> None:
        first = self._taken.setdefault(key, item)
        item.key = key
        if first is not item:
            where = f"in {first.file}" if first.file else f"on line {first.line}"
            self._plan.refuse(item, f'task "{key}" is {where} too; give one another key')

    def _stored_key(self, item: Item) -> str | None:
        """The task on the board that an item without an id stands for."""
        stem, subject = self._stem(item), subject_of(item)
        if stem not in self._stored:
            return None
        if item.id and (key := self._group_of_its_tasks(item, stem)):
            return key
        if item.id and not self._children[item] and self._was_reworded(self._stored[stem]):
            return stem
        namesakes = self._namesakes_of(stem)
        parent = item.parent.key if item.parent else None
        keys = namesakes.get((subject, parent), [])
        item.has_twin = bool(keys) and (len(keys) > 1 or self._siblings[item.parent, subject] > 1)
        if key := self._first_free(keys):
            return key
        if item.has_twin:
            self._plan.refuse(item, twin_problem(subject))
        elif parent is not None and (key := self._first_free(namesakes.get((subject, None), []))):
            return key  # it has been put under a parent
        is_only_one = self._subjects[subject] == 1 and not item.id and stem not in self._taken
        above = self._stored.get(self._stored[stem].parent or "")
        is_ours = not above or not parent or self._is_in_plan(above)
        return stem if is_only_one and is_ours else None

    def _is_in_plan(self, parent: Task) -> bool:
        """Whether a parent on the board came from this plan, and not from another."""
        is_listed = parent.key in self._taken or parent.subject in self._subjects
        return is_listed or parent.key in self._mostly_listed

    @cached_property
    def _mostly_listed(self) -> set[str | None]:
        """The board's parents of which the plan has most subtasks: it reworded or merged them."""
        majority = Counter[str | None]()
        for task in self._stored.values():
            is_listed = task.key in self._taken or self._subjects[task.subject] == 1
            majority[task.parent] += 1 if is_listed else -1
        return {parent for parent, lead in majority.items() if lead > 0}

    def _group_of_its_tasks(self, group: Item, stem: str) -> str | None:
        """A heading such as "Phase 2" may be reworded, so it is known by the tasks under it."""
        for child in self._children[group]:
            task = self._stored.get(child.key or self._stem(child))
            key = task.parent if task else None
            is_alike = key and re.fullmatch(rf"{re.escape(stem)}(-\d+)?", key)
            if is_alike and key not in self._taken and (child.key or key in self._mostly_listed):
                return key
        return None

    def _was_reworded(self, task: Task) -> bool:
        """Of a heading that is itself a task. Its number may have moved, so none that has begun."""
        is_unlisted = task.key not in self._taken and task.subject not in self._subjects
        return is_unlisted and task.status == "pending" and not task.group and self._is_same_plan

    @cached_property
    def _is_same_plan(self) -> bool:
        """Whether the board has at least half of the numbered headings, word for word."""
        headings = [item for item in self._plan.items if item.id and item.id_is_common]
        known = sum(self._is_stored_as(self._stem(item), subject_of(item)) for item in headings)
        return 2 * known >= len(headings)

    def _namesakes_of(self, stem: str) -> dict[tuple[str, str | None], list[str]]:
        """The board's keys that were made from `stem`, by subject and parent."""
        if stem not in self._namesakes:
            found = self._namesakes[stem] = defaultdict(list)
            misses = 0
            for key in _numbered(stem):
                if task := self._stored.get(key):
                    found[task.subject, task.parent].append(key)
                elif (misses := misses + 1) > 3:  # some may have been removed
                    break
        return self._namesakes[stem]

    def _first_free(self, keys: list[str]) -> str | None:
        free = self._stored_keys.setdefault(keys[0], iter(keys)) if keys else iter(())
        return next((key for key in free if key not in self._taken), None)

    def _new_key(self, item: Item) -> str:
        stem = self._stem(item)
        keys = self._new_keys.setdefault(stem, _numbered(stem))
        return next(key for key in keys if key not in self._taken and key not in self._stored)
