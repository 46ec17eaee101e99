"""Delivery and retention of mail.

A message is *pending* while an addressee who owns a task has not acknowledged it, and *settled*
otherwise. The default view keeps pending mail for 14 days, and tops that up to 50 messages with
the newest settled ones.
"""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import takewhile

from .. import limits
from ..fold import Fold
from ..identity import EVERYONE, TOWER, bucket, same_agent
from ..records import Message
from .groups import remove_sorted
from .owners import Owners

# Time, arrival and id: sorts messages in fold order.
Stamp = tuple[float, int, str]


def addressees(message: Message) -> tuple[str, ...]:
    return message.audience if message.to == EVERYONE else (message.to,)


def _among(identity: str, labels: tuple[str, ...]) -> bool:
    if identity in labels:
        return True
    return identity.startswith("session-") and any(same_agent(identity, name) for name in labels)


def is_for(message: Message, identity: str) -> bool:
    return _among(identity, addressees(message)) and not _among(identity, (message.sender,))


def has_read(message: Message, identity: str) -> bool:
    return _among(identity, message.read_by)


class Mailbox:
    """Some of one identity's mail."""

    def __init__(self, identity: str) -> None:
        self.identity = identity
        self.addressed: list[Stamp] = []
        self.unread: list[Stamp] = []
        self.unread_by_task: dict[str, list[Stamp]] = {}

    def lists_for(self, message: Message) -> Iterator[list[Stamp]]:
        if is_for(message, self.identity):
            yield self.addressed
            if not has_read(message, self.identity):
                yield self.unread
                if message.task_key is not None:
                    yield self.unread_by_task.setdefault(message.task_key, [])


# By bucket, then by identity.
Boxes = dict[str, dict[str, Mailbox]]


class Mail:
    def __init__(self, fold: Fold) -> None:
        self._messages = fold.messages.rows
        self._owners = fold.index(Owners)
        self._owners.came_or_went = self._owners_changed = set[str]()
        self._arrivals = len(self._messages)
        self._stamps: dict[str, Stamp] = {
            message.id: (message.at, arrival, message.id)
            for arrival, message in enumerate(self._messages.values())
            if message.task_key is None or not message.is_note
        }
        self._pending: list[Stamp] = []
        self._pending_ids: set[str] = set()
        self._settled: list[Stamp] = []
        self._unacked_by = defaultdict[str, set[str]](set)
        self._boxes: Boxes = {}
        self._histories: Boxes = {}
        for stamp in sorted(self._stamps.values()):
            message = self._messages[stamp[2]]
            was_read = message.to in message.read_by and message.to != EVERYONE
            is_pending = not was_read and self._await_acks(message)
            (self._pending if is_pending else self._settled).append(stamp)
        fold.messages.listeners.append(self._move)

    def is_fully_read(self, message: Message) -> bool:
        if message.to == TOWER:
            return has_read(message, TOWER)
        return not any(map(self._owners.reaches, _yet_to_ack(message)))

    def stamp(self, message: Message) -> Stamp:
        return self._stamps[message.id]

    def retained(self, now: float) -> list[Message]:
        """The mail in the default view, in fold order."""
        cutoff, settled = self._window(now)
        pending = self._pending[bisect_left(self._pending, cutoff) :]
        return self._lookup(merge(pending, settled))

    def inbox(self, identity: str, now: float) -> "Inbox":
        cutoff, settled = self._window(now)
        box = self._box(self._boxes, identity, self._pending)
        return Inbox(box, settled, cutoff, self._messages)

    def everything(self, identity: str) -> "Inbox":
        """Every message ever addressed to `identity`, retired or not."""
        box = self._box(self._histories, identity, merge(self._pending, self._settled))
        return Inbox(box, [], (-math.inf, -1, ""), self._messages)

    def _box(self, boxes: Boxes, identity: str, stamps: Iterable[Stamp]) -> Mailbox:
        """The mailbox of `identity`, filled from `stamps` on first use and kept current after."""
        name = bucket(identity)
        neighbours = boxes.setdefault(name, {})
        if identity not in neighbours:
            box = neighbours[identity] = Mailbox(identity)
            for stamp in stamps:
                message = self._messages[stamp[2]]
                if message.to.startswith(name) or message.to == EVERYONE:
                    for entries in box.lists_for(message):
                        entries.append(stamp)
        return neighbours[identity]

    def _lookup(self, stamps: Iterable[Stamp]) -> list[Message]:
        return [self._messages[stamp[2]] for stamp in stamps]

    def _window(self, now: float) -> tuple[Stamp, list[Stamp]]:
        """Where retained pending mail begins, and the settled mail that is retained."""
        # Put off until a read, so that an owner who comes and goes costs a write nothing.
        while self._owners_changed:
            for message_id in list(self._unacked_by.get(self._owners_changed.pop(), ())):
                message = self._messages[message_id]
                if self.is_fully_read(message) == (message_id in self._pending_ids):
                    self._move(message_id, message, message)
        cutoff = (now - limits.UNREAD_KEPT_FOR, -1, "")
        room = limits.MESSAGES_KEPT - (len(self._pending) - bisect_left(self._pending, cutoff))
        return cutoff, self._settled[-room:] if room > 0 else []

    def _move(self, message_id: str, old: Message | None, new: Message | None) -> None:
        stamp = None if old is None else self._stamps.pop(message_id, None)
        if old is not None and stamp is not None:
            for stamps in self._lists_for(old):
                remove_sorted(stamps, stamp)
            self._pending_ids.discard(message_id)
            for name in _yet_to_ack(old):
                self._unacked_by[bucket(name)].discard(message_id)
        if new is None or new.is_note:
            return
        self._arrivals += 1
        stamp = (new.at, self._arrivals if stamp is None else stamp[1], message_id)
        self._stamps[message_id] = stamp
        self._await_acks(new)
        for stamps in self._lists_for(new):
            insort(stamps, stamp)

    def _await_acks(self, message: Message) -> bool:
        """Note who has yet to acknowledge `message`, and say whether that makes it pending."""
        is_pending = False
        for name in _yet_to_ack(message):
            self._unacked_by[bucket(name)].add(message.id)
            is_pending = is_pending or message.to == TOWER or self._owners.reaches(name)
        if is_pending:
            self._pending_ids.add(message.id)
        return is_pending

    def _lists_for(self, message: Message) -> list[list[Stamp]]:
        is_pending = message.id in self._pending_ids
        lists = [self._pending if is_pending else self._settled]
        for boxes in (self._histories, self._boxes) if is_pending else (self._histories,):
            for name in boxes and set(map(bucket, addressees(message))) & boxes.keys():
                for box in boxes[name].values():
                    lists += box.lists_for(message)
        return lists


def _yet_to_ack(message: Message) -> list[str]:
    if not message.read_by and message.to != EVERYONE:
        return [message.to]
    done = (*message.read_by, message.sender) if message.to == EVERYONE else message.read_by
    return [name for name in addressees(message) if not _among(name, done)]


class Inbox:
    """The retained mail of one identity at one moment."""

    def __init__(
        self, box: Mailbox, settled: list[Stamp], cutoff: Stamp, messages: dict[str, Message]
    ) -> None:
        self._box, self._cutoff, self._messages = box, cutoff, messages
        self._settled = Mailbox(box.identity)
        for stamp in settled:
            for stamps in self._settled.lists_for(messages[stamp[2]]):
                stamps.append(stamp)

    @property
    def total(self) -> int:
        return self._count(self._box.addressed) + len(self._settled.addressed)

    @property
    def unread(self) -> int:
        return self._count(self._box.unread) + len(self._settled.unread)

    def has_unread_about(self, task_key: str) -> bool:
        stamps = self._box.unread_by_task.get(task_key)
        return task_key in self._settled.unread_by_task or bool(stamps and self._count(stamps))

    def newest(self) -> Iterator[Message]:
        return self._newest_first(self._box.addressed, self._settled.addressed)

    def newest_unread(self) -> Iterator[Message]:
        return self._newest_first(self._box.unread, self._settled.unread)

    def _count(self, pending: list[Stamp]) -> int:
        return len(pending) - bisect_left(pending, self._cutoff)

    def _newest_first(self, pending: list[Stamp], settled: list[Stamp]) -> Iterator[Message]:
        fresh = takewhile(self._cutoff.__lt__, reversed(pending))
        return (self._messages[s[2]] for s in merge(fresh, reversed(settled), reverse=True))
