"""The output of `gh issue list --json`, with whichever fields were asked for."""

import re
from typing import Any

from ...core.spelling import CANCELLED, letters, number_meant, priority_meant
from ..jsontext import Record
from ..phrases import PHRASE, is_denied
from ..plan import Item, Link, Plan, Wording
from ..records import add_record, as_text

_NOT_TEXT = {"id", "reactiongroups", "subissuessummary", "ispinned", "number", "closed"}
_NOT_TEXT |= {"statereason", "parent", "subissues", "blockedby", "blocking"}
_ISSUE = r"(?:[\w.-]{1,100}/[\w.-]{1,100})?#\d++|https://\S+/issues/\d++"
_MENTION = re.compile(
    rf"{PHRASE}((?:(?:{_ISSUE}|issues?|and|[\s,&*+-]|\[[ x]\]|\([^()]*\)))++)", re.I
)
_SECTION = re.compile(rf"^#+ *{PHRASE}((?:^(?!#+ ).*+\n?)*+)", re.I | re.M)


def recognises(names: set[str]) -> bool:
    return {"number", "title"} <= names and "key" not in names


def read(records: list[Record], plan: Plan) -> None:
    parents: dict[str, str] = {}
    # gh lists the newest first, and the oldest should be claimed first.
    for line, members in sorted(records, key=_number):
        issue = _by_letters(members)
        record = {n: _plain(value) for n, value in members.items() if letters(n) not in _NOT_TEXT}
        item = add_record(plan, line, {"key": issue.get("number"), **record})
        if letters(str(issue.get("statereason"))) in ("notplanned", "duplicate"):
            item.fields["status"] = CANCELLED
        elif issue.get("closed") is True:
            item.fields["status"] = "completed"
        if isinstance(url := issue.get("url"), str):
            item.aliases = (url,)
        if named := _linked(issue, "parent"):
            item.fields["parent"] = named[0]
        parents |= dict.fromkeys(_linked(issue, "subissues"), f"#{item.id}")
        item.links += [Link(other, Wording.CLAIM) for other in _linked(issue, "blockedby")]
        item.links += [
            Link(other, Wording.CLAIM, blocks=True) for other in _linked(issue, "blocking")
        ]
        _read_body(item)
        _read_labels(item, plan)
    for item in plan.items:
        if parent := parents.get(item.aliases[0] if item.aliases else f"#{item.id}"):
            item.fields.setdefault("parent", parent)
    if not any({"state", "closed"} & set(map(letters, record.members)) for record in records):
        plan.assume('The list has no "state", so every issue is read as open')


def _number(record: Record) -> int:
    number = number_meant(_by_letters(record.members).get("number"))
    return number if isinstance(number, int) else 0


def _linked(issue: dict[str, Any], name: str) -> list[str]:
    """By URL if the list has those, since another repository has the same numbers."""
    value = _by_letters(issue.get(name))
    nodes = value.get("nodes", [value]) if isinstance(value, dict) else value
    return [
        str(node["url"]) if "url" in issue and "url" in node else f"#{node.get('number')}"
        for node in map(_by_letters, nodes if isinstance(nodes, list) else [])
        if isinstance(node, dict)
    ]


def _by_letters(value: Any) -> Any:
    return {letters(name): v for name, v in value.items()} if isinstance(value, dict) else value


def _plain(value: Any) -> Any:
    """A label, a user or a milestone as its name, and a comment as its author and text."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if not isinstance(value, dict):
        return value
    members = _by_letters(value)
    if "body" in members:
        return f"{as_text(_plain(members.get('author')))}: {as_text(members['body'])}"
    return members.get("login") or members.get("name") or members.get("title") or value


def _read_body(item: Item) -> None:
    body = item.fields.get("description")
    if isinstance(body, str):
        body = item.fields["description"] = body.replace("\r\n", "\n")
        mentions = [found.groups() for found in _MENTION.finditer(body) if _is_meant(found)]
        for phrase, rest in mentions + _SECTION.findall(body):
            blocks = phrase.lower() == "blocks"
            item.links += [
                Link(name, Wording.CLAIM, blocks, is_kept=True) for name in re.findall(_ISSUE, rest)
            ]


def _is_meant(mention: re.Match[str]) -> bool:
    """Not "no longer blocked by #1", nor "it broke after #1"."""
    before = mention.string[max(mention.start() - 10, 0) : mention.start()]
    tells_a_story = mention[1].lower() == "after" and re.search(r"[^\W\d] $", before)
    return not (tells_a_story or is_denied(mention))


def _read_labels(item: Item, plan: Plan) -> None:
    labels = item.fields.get("labels")
    for label in map(str, labels) if isinstance(labels, list) else ():
        is_priority = re.search(r"prio|^p\d|^(?:critical|urgent)$", label, re.I)
        if is_priority and type(priority := priority_meant(label)) is int:
            item.fields["priority"] = min(priority, item.fields.get("priority", priority), key=str)
        is_open = letters(str(item.fields.get("status", "open"))) == "open"
        if letters(label).removeprefix("status") == "blocked" and is_open and not item.links:
            item.fields["status"] = "blocked"
            plan.assume('An issue with the label "blocked" and no dependency is parked', item)
