"""From the lines of a checklist to its groups and tasks."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from ...core.text import quote
from ..ordering import in_sequence
from ..plan import Item, Plan
from .boxes import Box, boxes_of
from .details import Details
from .headings import Section, names_criteria, section_from
from .lines import BULLET, Kind, Line, lines_of
from .titles import item_from

_CRITERION_ID = re.compile(r"(?:AC|SC|DOD|CHK)-?\d", re.I)
_DEPENDENCY = re.compile(r"\b(?:depends on|blocked by)\b", re.I)
_STATUS_WORD = re.compile(
    r"\((?i:done|completed?|deferred|blocked|on hold)\)|\b(?:DONE|BLOCKED)\b|\u2705"
)


class Document:
    def __init__(self, text: str, plan: Plan) -> None:
        self.lines = lines_of(text, plan)
        self.boxes = boxes_of(self.lines)
        self.headings = [line for line in self.lines if line.kind is Kind.HEADING]


class _Group(NamedTuple):
    section: Section
    lines: list[int]
    """The numbers of its lines of text, which are skipped if it proves to be empty."""


@dataclass(slots=True)
class _Criteria:
    """The list under a line such as "Acceptance criteria:"."""

    label_indent: int
    indent: int | None = None

    def holds(self, line: Line, box: Box | None) -> bool:
        if line.indent <= self.label_indent and (box is None or _has_task_id(box)):
            return False
        if self.indent is None:
            self.indent = max(line.indent, self.label_indent)
        return line.indent >= self.indent


def read_outline(
    document: Document, plan: Plan, *, not_tasks: Container[int] = (), numbered_groups: bool = False
) -> None:
    """Adds the items to `plan`. `not_tasks` are the lines whose boxes the format takes as text."""
    _Outline(document, plan, not_tasks, numbered_groups).read()
    if document.boxes and not plan.items:  # criteria with no work before them are the work
        plan.start_again()
        _Outline(document, plan, (), numbered_groups, has_criteria=False).read()


class _Outline:
    def __init__(
        self,
        document: Document,
        plan: Plan,
        not_tasks: Container[int],
        numbered_groups: bool,
        has_criteria: bool = True,
    ) -> None:
        self._document, self._plan, self._has_criteria = document, plan, has_criteria
        self._not_tasks, self._numbered_groups = not_tasks, numbered_groups
        self._ids = {box.id.lower() for box in document.boxes.values() if box.id}
        self._by_number: dict[str, Item] = {}
        # What the next line may belong to, outermost first.
        self._sections: list[Section] = []
        self._tasks: list[Details] = []
        self._group: Details | None = None
        self._criteria: _Criteria | None = None
        self._last_task: Details | None = None
        # Text after a heading or a "Step 1" belongs to it, indented or not.
        self._open_step: Details | None = None
        self._last_steps: dict[Item | None, Item] = {}
        self._groups: dict[Item, _Group] = {}
        self._loose_criteria: list[Line] = []

    def read(self) -> None:
        previous = Line(0, 0, "")
        for line in self._document.lines:
            self._read_line(line, wraps=self._wraps(previous, line))
            previous = line
        self._place_loose_criteria()
        self._drop_empty_groups()
        self._order_phases()
        self._plan.skipped.sort()
        self._report_unread_dependencies()
        self._open_the_rest()

    def _wraps(self, previous: Line, line: Line) -> bool:
        """Whether `line` goes on with the task above it without being indented."""
        is_prose = line.kind is Kind.TEXT and line.text[:1].isalpha()
        return is_prose and previous.number in self._document.boxes

    def _read_line(self, line: Line, *, wraps: bool) -> None:
        if not line.text:
            if owner := self._owner():
                owner.read(line)
            return
        box = self._document.boxes.get(line.number)
        while self._tasks and line.indent < self._tasks[-1].indent and not wraps:
            self._tasks.pop()
        if self._criteria and not self._criteria.holds(line, box):
            self._criteria = None
        if line.kind is Kind.HEADING and not self._tasks:
            self._open_section(line)
        elif line.kind is Kind.RULE and not self._tasks:
            self._open_step = None
        elif box is None:
            self._read_text(line)
        elif self._is_task(box):
            self._add_task(box)
        else:
            self._keep_criterion(line)
        if line.kind is Kind.TEXT and _introduces_criteria(line, box):
            self._criteria = _Criteria(line.indent)

    def _owner(self) -> Details | None:
        return self._tasks[-1] if self._tasks else self._open_step or self._group

    def _in_criteria_section(self) -> bool:
        return any(section.is_criteria for section in self._sections)

    def _is_task(self, box: Box) -> bool:
        if box.is_exact or not self._has_criteria:
            return True
        if self._criteria or box.line.number in self._not_tasks:
            return False
        if _introduces_criteria(box.line, box):
            return False
        if self._in_criteria_section():
            return _has_task_id(box) and not box.is_numbered
        return not (self._tasks and _CRITERION_ID.match(box.id or ""))

    def _read_text(self, line: Line) -> None:
        owner = self._owner()
        if not self._tasks and any(section.is_about_dependencies for section in self._sections):
            self._plan.sentences.append((line.number, line.text))
        if not self._tasks and (self._in_criteria_section() or _introduces_criteria(line, None)):
            self._keep_outside_task(line)
        elif owner is None:
            self._plan.skipped.append(line.number)
        else:
            self._give(owner, line, as_text=self._criteria is not None)

    def _give(self, owner: Details, line: Line, *, as_text: bool) -> None:
        if as_text:
            owner.keep(line)
        else:
            owner.read(line)
        if group := self._groups.get(owner.item):
            group.lines.append(line.number)

    def _keep_criterion(self, line: Line) -> None:
        self._plan.assume("A box that is a criterion or a detail is kept as text", line.number)
        if self._tasks:
            self._tasks[-1].keep(line)
        else:
            self._keep_outside_task(line)

    def _keep_outside_task(self, line: Line) -> None:
        """Criteria go to their heading's group, or else to the task that they follow."""
        if owner := self._owner() or self._last_task:
            self._give(owner, line, as_text=True)
        else:
            self._loose_criteria.append(line)

    def _place_loose_criteria(self) -> None:
        if self._last_task:
            for line in self._loose_criteria:
                self._last_task.keep(line)
        else:
            self._plan.skipped += [line.number for line in self._loose_criteria]

    def _open_section(self, line: Line) -> None:
        while self._sections and self._sections[-1].level >= line.level:
            self._sections.pop()
        section = section_from(
            line.number, line.level, line.title, numbers_are_groups=self._numbered_groups
        )
        parent = self._enclosing_group()
        self._sections.append(section)
        self._criteria = self._open_step = None
        if section.group:
            section.group.parent = parent
            self._groups[self._plan.add(section.group)] = _Group(section, [])
        group = section.group or parent
        self._group = Details(group, 0, self._plan) if group else None
        if section.is_criteria and self._has_criteria:
            self._keep_outside_task(line._replace(text=f"{section.title.rstrip(':')}:"))

    def _enclosing_group(self) -> Item | None:
        return next((s.group for s in reversed(self._sections) if s.group), None)

    def _add_task(self, box: Box) -> None:
        item = self._plan.add(item_from(box, self._plan, self._ids))
        nested_in = self._tasks[-1].item if self._tasks else None
        item.parent = nested_in or self._enclosing_group()
        is_step = box.is_numbered and box.id_as_written.lower().startswith("step")
        if box.id and box.is_numbered and not box.is_exact:
            self._place_by_number(item, box.id, is_nested=bool(nested_in), is_step=is_step)
        if not nested_in:
            self._apply_sections(item)
        self._last_task = Details(item, box.line.indent + 2, self._plan)
        self._tasks.append(self._last_task)
        if not box.is_exact:
            self._last_task.read_end_of_subject(box.line)
        if is_step:
            previous = self._last_steps.get(item.parent)
            self._plan.follows[item] = [previous] if previous and box.id != "1" else []
            self._last_steps[item.parent] = item
        self._open_step = self._last_task if is_step else None

    def _place_by_number(self, item: Item, number: str, *, is_nested: bool, is_step: bool) -> None:
        """2.1 is under 2 even if it is not indented, and a plain 1 may start again in a parent."""
        head = number.rpartition(".")[0]
        if head in self._by_number and not is_nested:
            item.parent = self._by_number[head]
        restarts = is_nested or is_step or number in self._by_number
        item.id_is_local = not head and restarts and item.parent is not None
        if not (is_nested and item.id_is_local):
            self._by_number[number] = item

    def _apply_sections(self, item: Item) -> None:
        for section in reversed(self._sections):
            for name, value in section.defaults.items():
                if name not in item.fields:
                    item.fields[name] = value
                    self._plan.assume(f"The {name} is taken from the heading above", item)
        if self._group and not self._sections[-1].group:
            item.text.append(f"Section: {self._sections[-1].title}")

    def _drop_empty_groups(self) -> None:
        """An empty group would never close."""
        parents = {item.parent for item in self._plan.items if item not in self._groups}
        dropped = set[Item]()
        uses = Counter(group.id for group in self._groups)
        for group, (section, lines) in reversed(self._groups.items()):
            # Other tools' plans repeat a phase's heading above notes on it, which are no work.
            is_prose_phase = (
                section.is_phase and self._plan.format == "markdown" and uses[group.id] == 1
            )
            if group in parents:
                parents.add(group.parent)
            elif lines and (section.is_work or is_prose_phase):
                group.is_heading = False
                parents.add(group.parent)
                self._plan.assume("A heading that names a task and has no box is that task", group)
            else:
                dropped.add(group)
                self._plan.skipped += lines
        self._plan.items = [item for item in self._plan.items if item not in dropped]
        self._groups = {item: rest for item, rest in self._groups.items() if item not in dropped}

    def _report_unread_dependencies(self) -> None:
        """Those in headings and skipped lines."""
        plan, document = self._plan, self._document
        unread = {*plan.skipped, *(line.number for line in document.headings)}
        unread -= {number for number, _ in plan.sentences} | {item.line for item in plan.items}
        for number in sorted(unread):
            line = document.lines[number - 1]
            if line.kind is not Kind.LITERAL and _DEPENDENCY.search(line.text):
                plan.unresolved.append(f"line {number}: {quote(line.text)}")

    def _open_the_rest(self) -> None:
        """An item with no status is open, even if its place or its words suggest otherwise."""
        plan = self._plan
        has_phases = any(group.section.is_phase for group in self._groups.values())
        for item in plan.items:
            if "status" not in item.fields and not item.is_exact:
                if has_phases and item.parent is None and item not in self._groups:
                    plan.assume("A task outside the phases waits for none of them", item)
                if _STATUS_WORD.search(item.fields["subject"]):
                    plan.assume("A word such as DONE or BLOCKED in a title sets no status", item)
            item.fields.setdefault("status", "pending")  # which lifts an earlier import's hold

    def _order_phases(self) -> None:
        """A phase follows the one before it. A run of user stories counts as one phase."""
        phases = [item for item, group in self._groups.items() if group.section.is_phase]
        stories = {item for item in phases if self._groups[item].section.is_story}
        follows = in_sequence(phases, stories)
        self._plan.follows |= follows
        kinds = ["phases"] if any(follows.values()) else []
        kinds += ["steps"] if self._last_steps else []
        self._plan.order = f"{' and '.join(kinds)} run in order".capitalize()


def _has_task_id(box: Box) -> bool:
    return box.id is not None and not _CRITERION_ID.match(box.id) and not box.id.isalpha()


def _introduces_criteria(line: Line, box: Box | None) -> bool:
    if box:
        return box.id is None and box.text.rstrip("*").endswith(":") and names_criteria(box.text)
    return not line.text.startswith(">") and names_criteria(re.sub(f"^{BULLET}", "", line.text))
