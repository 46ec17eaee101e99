"""From a plan's items to rows that the board can hold, with nothing lost on the way."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import count, takewhile
from typing import Any

from ..core import limits
from ..core.errors import InvalidInput
from ..core.fields import FIELDS, wire_name
from ..core.records import OPTIONAL, Task
from ..core.rules.imports import IN_REVIEW, ON_HOLD_BLOCKER, PlanRow
from ..core.spelling import boolean_meant, priority_meant
from ..core.text import cut, quote, trim, well_formed
from ..core.values import Value
from .cycles import Waits
from .keys import subject_of, with_suffix
from .names import CLOSED, LIST_FIELDS, ON_HOLD, state_meant
from .plan import Item, Plan
from .records import as_text, heading_for, is_empty

_CONTINUED = "\n\n[The whole description is this task's input.]"
_ENTRY_CHARS = {"labels": limits.TASK_LABEL_CHARS, "blocked_by": limits.BLOCKER_CHARS}
_BETWEEN_PEOPLE = re.compile(r"[,;&]|\+(?!\S{0,64}@)| (?=@)")
_NOBODY = ("unassigned", "nobody", "none", "tbd", "anyone", "all")


def rows_of(plan: Plan, waits: Waits, stored: Mapping[str, Task]) -> Iterator[PlanRow]:
    """Parents come before their subtasks, and all else keeps its order."""
    open_below = {item.parent for item in plan.items if not (item.is_optional or item.is_closed)}
    parents = {item.parent for item in plan.items}
    keys = {item.key for item in plan.items}
    steps: dict[Item | None, set[str]] = defaultdict(set)
    for step in plan.follows:
        steps[step.parent].add(step.key)
    for item in _parents_first(plan.items):
        if item.is_closed and item in open_below:
            plan.assume("A closed task has open subtasks, as in the plan", item)
        elif item.is_heading and item in parents:
            item.fields["group"] = True
        if plan.states_all_parents and item.key in stored and stored[item.key].parent in keys:
            item.fields.setdefault("parent", None)
        if item in plan.follows and not waits.get(item) and not plan.states_all_links:
            _drop_old_place(item, steps[item.parent], stored)
        yield from _Row(item, plan, stored).rows(list(waits.get(item, ())))


def _drop_old_place(item: Item, steps: set[str], stored: Mapping[str, Task]) -> None:
    """A phase that now comes first waits for none of the other `steps`, as it may have before."""
    if (old := stored.get(item.key)) and not steps.isdisjoint(old.depends_on):
        item.fields.setdefault("depends_on", [key for key in old.depends_on if key not in steps])


def _parents_first(items: list[Item]) -> list[Item]:
    placed: dict[Item, None] = {}
    for item in items:
        missing = takewhile(lambda parent: parent not in placed, item.ancestors())
        placed.update(dict.fromkeys(reversed([item, *missing])))
    return list(placed)


def _cut_to_fit(name: str, entries: list[object]) -> list[str]:
    chars = _ENTRY_CHARS.get(name, limits.PATH_CHARS)
    texts = [" ".join(cut(entry, chars).split()) for entry in entries if isinstance(entry, str)]
    return texts[: FIELDS[name].limit]


class _Row:
    def __init__(self, item: Item, plan: Plan, stored: Mapping[str, Task]) -> None:
        self._item, self._plan, self._stored = item, plan, stored
        self._fields: dict[str, Any] = {"key": item.key}

    def rows(self, dependencies: list[str]) -> Iterator[PlanRow]:
        item, fields, written = self._item, self._fields, dict(self._item.fields)
        errors = len(self._plan.problems)
        result, approved = written.pop("result", None), written.pop("approved", None)
        status, description = written.pop("status", None), written.pop("description", "")
        whole_subject = self._read_subject(written)
        if item.parent:
            written["parent"] = item.parent.key
        if dependencies or self._plan.states_all_links:
            written["depends_on"] = dependencies[: limits.DEPENDENCIES]
        for name, value in written.items():
            self._read_field(name, value)
        self._read_status(status)
        if result is not None and fields.get("status") not in ("completed", IN_REVIEW):
            item.add_text("Result", as_text(result))
            result = None
        more = dependencies[limits.DEPENDENCIES :]
        if more and fields.get("status") in CLOSED:
            item.add_text("Also depended on", ", ".join(more))
            more = []
        self._read_description(whole_subject, description)
        try:
            value = Value.of(result)
        except InvalidInput as error:
            self._refuse(error.describe())
        if len(self._plan.problems) == errors:
            yield from self._waiting_groups(more)
            is_approved = boolean_meant(approved) is True
            yield PlanRow(item.line, item.place, fields, value, is_approved, item.has_twin)

    def _refuse(self, problem: str) -> None:
        self._plan.refuse(self._item, f'task "{self._item.key}": {problem}')

    def _read_subject(self, written: dict[str, Any]) -> str:
        """Returns the whole of a subject that had to be cut."""
        if "subject" not in written:
            return ""
        subject, whole = subject_of(self._item), written["subject"]
        if subject:
            written["subject"] = subject
        if not isinstance(whole, str) or subject == trim(whole):
            return ""
        self._plan.assume("A long subject is cut, and is whole in the description", self._item)
        return whole.strip()

    def _read_field(self, name: str, written: Any) -> None:
        item, field = self._item, FIELDS[name]
        if written is None and name == "priority":
            return
        value = self._meant(name, written)
        try:
            clean = field.clean(value)
        except InvalidInput as error:
            if error.code == "bad_time":
                error.remedy = "write it as in 2031-05-17T09:00+02:00"
            # A gate or a time that became text would let the task start.
            if item.is_exact or name in ("subject", "approver", "reviewer", "not_before"):
                self._refuse(error.describe(spell=wire_name))
                return
            item.add_text(heading_for(name), as_text(written))
            self._plan.assume(f"What does not fit the field {field.wire} is kept as text", item)
            if name in LIST_FIELDS and isinstance(value, list):
                self._fields[name] = _cut_to_fit(name, value)
        else:
            self._fields[name] = value if field.kind == "json" else clean

    def _meant(self, name: str, value: Any) -> Any:
        kind = FIELDS[name].kind
        if kind == "priority":
            return priority_meant(value)
        if kind == "flag":
            return boolean_meant(value)
        if kind == "time":
            return self._time(value)
        if kind == "identity" and not (self._item.is_exact and isinstance(value, str)):
            return self._person(name, value)
        return value

    def _time(self, value: Any) -> Any:
        try:
            moment = datetime.fromisoformat(value)
            if moment.tzinfo:
                return moment
            self._plan.assume("A time with no zone is in this machine's", self._item)
            return moment.astimezone()
        except (TypeError, ValueError, OverflowError):
            # A spreadsheet's number is more likely a count of days than of milliseconds.
            return value if self._item.is_exact or value is None else str(value)

    def _person(self, name: str, value: Any) -> Any:
        people = value
        if isinstance(value, str):
            people = [person for person in _BETWEEN_PEOPLE.split(value) if person.strip()]
        if not isinstance(people, list) or not all(isinstance(person, str) for person in people):
            return value
        if len(people) > 1:
            self._item.add_text(f"{heading_for(name)}s", ", ".join(map(str.strip, people)))
            self._plan.assume(f"Of several people, the first is the {name}", self._item)
        first = people[0].strip().removeprefix("@") if people else ""
        return None if first.lower() in _NOBODY else first

    def _read_status(self, written: object) -> None:
        item, fields = self._item, self._fields
        if is_empty(written):
            return
        status = state_meant(written)
        if status is None and item.is_exact:
            choices = "pending, in_progress, blocked, completed or cancelled"
            self._refuse(f"status is {quote(written)}; use {choices}")
        elif status in (None, ON_HOLD) or (status == IN_REVIEW and not fields.get("reviewer")):
            state = quote(written)
            self._plan.assume(
                f"The state {state} is read as on hold, with a blocker to clear", item
            )
            item.add_text("Status", as_text(written))
            fields["blocked_by"] = [*fields.get("blocked_by", ()), ON_HOLD_BLOCKER]
            status = "pending"
        elif status == "in_progress" and (fields.get("group") or not fields.get("owner")):
            if not fields.get("group"):
                self._plan.assume("Started work with no owner is open to anyone", item)
            status = "pending"
        fields["status"] = status

    def _read_description(self, whole_subject: str, description: object) -> None:
        item, fields = self._item, self._fields
        if not isinstance(description, str | None) and item.is_exact:
            self._refuse(f"description must be text, not {quote(description)}")
        own = trim(description) if isinstance(description, str) else as_text(description or "")
        parts = [whole_subject, own, "\n".join(item.text).strip("\n")]
        text = well_formed("\n\n".join(filter(None, parts)))
        data = text.encode()
        fits_input = len(data) < limits.VALUE_BYTES // 2  # JSON's escapes may double its size
        if len(data) > limits.LONG_DESCRIPTION_BYTES and fits_input and "input" not in fields:
            self._plan.assume("A description past its limit is whole in the task's input", item)
            room = limits.LONG_DESCRIPTION_BYTES - len(_CONTINUED)
            fields["input"], text = text, data[:room].decode(errors="ignore") + _CONTINUED
        if text or "description" in item.fields:
            try:
                fields["description"] = FIELDS["description"].clean(text)
            except InvalidInput as error:
                self._refuse(error.describe())

    def _waiting_groups(self, dependencies: list[str]) -> Iterator[PlanRow]:
        """A subtask waits for its ancestors' dependencies, so groups around it hold the rest."""
        item, fields = self._item, self._fields
        for number, start in enumerate(count(0, limits.DEPENDENCIES), 1):
            key = with_suffix(item.key, f".waits-{number}")
            # A group from an earlier import loses its dependencies, unless the plan has it as a
            # task of its own, as an export does.
            is_left_over = "depends_on" in fields and key in self._stored
            is_left_over = is_left_over and all(key != above.key for above in item.ancestors())
            if start >= len(dependencies) and not is_left_over:
                break
            group = {
                "key": key,
                "subject": f"More dependencies of {item.key}",
                "group": True,
                "parent": fields.get("parent"),
                "depends_on": dependencies[start : start + limits.DEPENDENCIES],
            }
            if OPTIONAL in fields.get("labels", ()):  # or the group would close without it
                group["labels"] = [OPTIONAL]
                fields["labels"] = [label for label in fields["labels"] if label != OPTIONAL]
            fields["parent"] = key
            yield PlanRow(item.line, item.place, group)
        if dependencies:
            what = f"Past {limits.DEPENDENCIES} dependencies, groups around the task hold the rest"
            self._plan.assume(what, item)
