"""beads' issues.jsonl, and the output of `bd list --json`."""

from typing import Any

from ...core.spelling import letters
from ..jsontext import Record
from ..names import ON_HOLD
from ..plan import Item, Link, Plan, Wording
from ..records import add_record, as_text

_NOT_WORK = ("message", "event", "agent", "role", "rig")
_NOT_TEXT = ("type", "dependencies", "dependencycount", "dependentcount", "commentcount")
# In beads `owner` is whose account filed it. Whoever does the work is `assignee`.
_RENAMED = {"owner": "filed by", "deferuntil": "not_before"}


def recognises(names: set[str]) -> bool:
    is_likely = "issuetype" in names or ("createdat" in names and "owner" not in names)
    return {"id", "title"} <= names and is_likely


def read(records: list[Record], plan: Plan) -> None:
    for line, issue in _latest(records, plan):
        by_letters = {letters(name): value for name, value in issue.items()}
        kind = str(by_letters.get("issuetype")).lower()
        status = str(by_letters.get("status")).lower()
        if status == "tombstone" or kind in _NOT_WORK or issue.get("_type", "issue") != "issue":
            plan.assume("What is deleted, or is no work, is left out", line)
            continue
        record = {
            _RENAMED.get(letters(name), name): value
            for name, value in issue.items()
            if letters(name) not in _NOT_TEXT
        }
        item = add_record(plan, line, record)
        if status == "hooked":
            item.fields["status"] = "in_progress"
        is_held = kind == "gate" or issue.get("pinned") or issue.get("is_template")
        if is_held and status != "closed":
            item.fields["status"] = ON_HOLD
        links = by_letters.get("dependencies") or []
        for link in links if isinstance(links, list) else [links]:
            _read_link(item, link if isinstance(link, dict) else {"depends_on_id": link}, status)
        item.is_heading = kind == "epic"


def _latest(records: list[Record], plan: Plan) -> list[Record]:
    """A merge in git can leave two lines for one issue."""
    by_id: dict[object, Record] = {}
    for position, record in enumerate(records):
        name = record.members.get("id")
        earlier = by_id.setdefault(name if isinstance(name, str) else position, record)
        if earlier is not record:
            plan.assume("Of several lines with one id, the last updated is used", str(name))
            by_id[name] = max(record, earlier, key=lambda r: str(r.members.get("updated_at")))
    return list(by_id.values())


def _read_link(item: Item, link: dict[str, Any], status: str) -> None:
    link = {letters(name): value for name, value in link.items()}
    target = as_text(link.get("dependsonid") or link.get("id"))
    kind = str(link.get("type") or link.get("dependencytype") or "blocks").lower()
    if kind in ("blocks", "waits-for"):
        item.links.append(Link(target, Wording.CLAIM))
    elif kind == "parent-child" and item.fields.setdefault("parent", target) == target:
        return
    else:
        item.add_text(kind.capitalize(), target)
        if kind == "conditional-blocks" and status != "closed":  # it runs only if that one fails
            item.fields["status"] = ON_HOLD
