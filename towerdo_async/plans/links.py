"""Works out each item's parent and dependencies, from all the ways that a plan states them."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ..core import limits
from ..core.records import Task
from ..core.text import quote
from .cycles import Basis, Waits, break_cycles
from .options import PlanOrder
from .ordering import awaited_steps, in_sequence
from .phrases import looks_like_id, names_in, says_nothing
from .plan import Item, Link, Plan, Wording, unreadable
from .records import id_text
from .references import References

_ONE_KEY = re.compile(r"(?!(?:tbd|all)$)#?\w[\w.-]*", re.I)
_MENTION = re.compile(r"(?:depends?(?:ent)? (?:up)?on|blocked by)\b[:*_ ]*+([^\n]{1,200})", re.I)


def link(plan: Plan, stored: Mapping[str, Task], prefix: str, order: PlanOrder) -> Waits:
    """Sets each item's parent, and returns the keys that each waits for."""
    return _Linker(plan, References(plan, stored, prefix)).link(order)


class _Linker:
    def __init__(self, plan: Plan, references: References) -> None:
        self._plan, self._references = plan, references
        self._waits: Waits = defaultdict(dict)

    def link(self, order: PlanOrder) -> Waits:
        plan = self._plan
        for item in plan.items:
            self._find_parent(item)
        self._check_nesting()
        for item in plan.items:
            for written in item.links:
                self._resolve(item, written)
        if plan.sentences:
            from .sentences import links_in_sentences

            for waiting, awaited in links_in_sentences(plan, self._references):
                for item in filter(None, map(self._references.by_key.get, waiting)):
                    self._add(item, awaited, Basis.PROSE)
                    plan.assume("Dependencies are taken from the section about them", item)
        if order == "none":
            plan.follows.clear()
        self._follow(plan.follows, plan.order)
        if order == "strict":
            follows = in_sequence(plan.items, {item for item in plan.items if item.is_parallel})
            self._follow(follows, "Tasks run in the order of their lines")
        for item in plan.items:
            self._report_mentions(item)
        if self._waits:
            break_cycles(plan, self._references.by_key, self._waits)
        return self._waits

    def _find_parent(self, item: Item) -> None:
        name = id_text(item.fields.get("parent"))
        if not name:
            return
        key = self._references.one(name)
        if key in self._references.by_key:
            item.parent = self._references.by_key[key]
        if key is not None:
            item.fields["parent"] = key
        elif item.is_exact:
            problem = f"its parent {quote(name)} is not in the plan or on the board; add it"
            self._plan.refuse(item, f'task "{item.key}": {problem}')
        else:
            item.add_text("Parent", str(item.fields.pop("parent")))
            self._plan.unresolved.append(f"{item.key}: its parent {quote(name)}")

    def _check_nesting(self) -> None:
        depths: dict[Item | None, int] = {None: -1}
        for item in self._plan.items:
            # From `item` up to the first ancestor whose depth is known.
            lineage: dict[Item, None] = {}
            above: Item | None = item
            while above is not None and above not in depths and above not in lineage:
                lineage[above] = None
                above = above.parent
            if above is not None and above in lineage:
                self._plan.refuse(above, f'task "{above.key}" is under itself; change a parent')
                next(reversed(lineage)).parent = above = None  # cut the loop, to read on
            for depth, member in enumerate(reversed(lineage), depths[above] + 1):
                depths[member] = depth
            if depths[item] > limits.SUBTASK_DEPTH:
                cause = f"subtasks may nest {limits.SUBTASK_DEPTH:,} deep"
                raise unreadable(cause, "flatten the plan", item.line)

    def _resolve(self, item: Item, written: Link) -> None:
        text, wording = written.text.strip(), written.wording
        keys, unknown = self._references.all(text, item)
        if wording is Wording.BLOCKER and (unknown or not keys):
            blockers = item.fields.setdefault("blocked_by", [])
            if not says_nothing(text):
                blockers.append(text)
            unknown = []
        if written.blocks:
            for other in filter(None, map(self._references.by_key.get, keys)):
                self._add(other, [item.key], Basis.WRITTEN)
        else:
            is_doubtful = wording is Wording.HINT and written.is_kept
            self._add(item, keys, Basis.PROSE if is_doubtful else Basis.WRITTEN)
        for part in unknown:
            if wording is Wording.FIELD and (item.is_exact or _ONE_KEY.fullmatch(part)):
                problem = f"its dependency {quote(part)} is not in the plan or on the board"
                self._plan.refuse(item, f'task "{item.key}": {problem}; add it, or drop that')
            elif wording is not Wording.HINT or any(map(looks_like_id, names_in(part))):
                self._plan.unresolved.append(f"{item.key}: {quote(part)}")
        if unknown and not written.is_kept:
            item.add_text("Blocks" if written.blocks else "Depends on", text)

    def _report_mentions(self, item: Item) -> None:
        """A dependency in the middle of a sentence may be about anything, so it is not followed."""
        said = [str(item.fields.get(name, "")) for name in ("subject", "description")]
        for mention in _MENTION.finditer("\n".join([*said, *item.text])):
            key = self._references.one("".join(names_in(mention[1])[:1]), item)
            if key not in (None, item.key) and key not in self._waits.get(item, ()):
                self._plan.unresolved.append(f"{item.key}: {quote(mention[0])}")

    def _add(self, item: Item, keys: list[str], basis: Basis) -> None:
        if basis is Basis.WRITTEN and item.is_closed:
            basis = Basis.HISTORY
        waits = self._waits[item]
        self._references.count(len(keys))
        for key in keys:
            if key != item.key or basis is Basis.WRITTEN:
                waits[key] = max(basis, waits.get(key, basis))

    def _follow(self, follows: Mapping[Item, list[Item]], rule: str) -> None:
        for item, keys in awaited_steps(self._plan.items, follows):
            self._add(item, keys, Basis.POSITION)
            self._plan.assume(rule)
