"""What a task's own line says besides its subject: a state, tags, an owner and dependencies."""

import re
from collections.abc import Container
from itertools import filterfalse

from ...core.records import OPTIONAL
from ...core.spelling import CANCELLED, priority_meant, status_meant
from ...core.text import quote
from ..phrases import PHRASE, is_denied, link_from, looks_like_id, names_in
from ..plan import Item, Plan
from .boxes import CODE, Box
from .escapes import unescaped

_MARKS = dict.fromkeys("xX✓✔✅", "completed") | dict.fromkeys("-~/>", "in_progress")
_LEADING_TAG = re.compile(r"(?:\*\*)?\[(P|P[0-4]|US-?\d{1,4})\](?:\*\*)?:?\s*+", re.I)
# Code comes first, so that brackets inside it are passed over.
_ASIDE = re.compile(
    r"`[^`]{1,400}+`| ?(?<![\\\w\]])[*_]{0,2}[(\[]([^()\[\]]{1,400}+)[)\]][*_]{0,2}(?![(\w])"
)
_CLAUSE = re.compile(rf"(?<![\w(\[])(?:[-\u2013\u2014,;] )?{PHRASE}([^()]{{1,400}})", re.I)
_TAG = re.compile(r"#([^\W\d][\w/:-]*)")
_MENTION = re.compile(r"@(\w[\w.-]*)")
_REMARK = re.compile(r"\d{4}-\d\d-\d\d|~\d+[hdwm]|\[[A-Z]+-\d+\]")
# After one of these, "@ann" is part of the sentence.
_LEADS_ON = re.compile(
    "to|with|for|from|by|of|on|in|and|or|ask|ping|tell|call|email|mail|thank|cc|use|add", re.I
)


def item_from(box: Box, plan: Plan, ids: Container[str]) -> Item:
    """`ids` are those of the whole file, in lower case."""
    item = Item(box.line.number, id=box.id, id_as_written=box.id_as_written, is_exact=box.is_exact)
    item.list_number = box.list_number
    if box.mark in _MARKS:
        item.fields["status"] = _MARKS[box.mark]
    elif box.mark:
        plan.assume(f"The mark {quote(f'[{box.mark}]')} is read as open", item)
    if box.is_optional:
        item.add_label(OPTIONAL)
    subject = box.rest
    if not box.is_exact:
        subject = read_asides(item, _read_leading_tags(item, subject), ids)
        subject = _read_clause(item, _read_trailing_tags(item, subject, plan), ids)
        if struck := re.fullmatch(r"~~(.+?)~~(.*)", subject):
            item.fields["status"], subject = CANCELLED, struck[1] + struck[2]
    item.fields["subject"] = unescaped(subject)
    return item


def read_asides(item: Item, text: str, ids: Container[str]) -> str:
    """Takes what it understands of such as "(P1)" and "(after 1.2)" out of `text`."""

    def rest(found: re.Match[str]) -> str:
        return "" if found[1] and _read_aside(item, found[1].strip(), ids) else found[0]

    return _ASIDE.sub(rest, text).strip()


def _read_aside(item: Item, words: str, ids: Container[str]) -> bool:
    is_priority = re.match(r"P\d$|.*priority", words, re.I)
    if is_priority and "," not in words and isinstance(priority := priority_meant(words), int):
        item.fields["priority"] = priority
    elif status_meant(words) == CANCELLED:
        item.fields["status"] = CANCELLED
    elif words.lower() == OPTIONAL:
        item.add_label(OPTIONAL)
    elif owner := re.fullmatch(r"(?:(?:owner|assignee): *@?|@)(\w[\w.-]*)", words, re.I):
        item.fields["owner"] = owner[1]
    elif clause := re.search(rf"(?:^|[,;] *){PHRASE}(.+)", words, re.I):
        is_all = clause.start() == 0 and _only_ids(clause[2], ids)
        item.links.append(link_from(clause[1], clause[2], is_kept=not is_all))
        return is_all
    elif ", " in words and all(_read_aside(Item(0), part, ids) for part in words.split(", ")):
        return all(_read_aside(item, part, ids) for part in words.split(", "))
    else:
        return False
    return True


def _read_clause(item: Item, text: str, ids: Container[str]) -> str:
    """A dependency without brackets, as in "Bake bread - depends on T001"."""
    for clause in filterfalse(is_denied, _CLAUSE.finditer(text)):
        first, is_list = "".join(names_in(clause[2])[:1]), _only_ids(clause[2], ids)
        is_sure = clause[1].lower().startswith(("depend", "blocked"))
        if (looks_like_id(first) and not first.isdigit()) or (is_sure and is_list):
            is_tail = is_list and clause.start() > 0 and clause.end() == len(text)
            item.links.append(link_from(clause[1], clause[2], is_kept=not is_tail))
            if is_tail:
                return text[: clause.start()].rstrip(" ,;")
    return text


def _only_ids(text: str, ids: Container[str]) -> bool:
    def is_id(name: str) -> bool:
        return name.lower() in ids or re.fullmatch(rf"(?:{CODE}).*|#?\d+", name) is not None

    names = names_in(text)
    return bool(names) and all(map(is_id, names))


def _read_leading_tags(item: Item, text: str) -> str:
    start = 0
    while tag := _LEADING_TAG.match(text, start):
        name, start = tag[1].lower(), tag.end()
        if name == "p":
            item.is_parallel = True
            item.add_label("parallel")
        elif name.startswith("us"):
            item.add_label(name)
        else:
            item.fields["priority"] = priority_meant(name)
    return text[start:]


def _read_trailing_tags(item: Item, text: str, plan: Plan) -> str:
    if "#" not in text and "@" not in text:
        return text
    words = text.rsplit(maxsplit=40)
    start = len(words)
    while start > 1 and any(kind.fullmatch(words[start - 1]) for kind in (_TAG, _MENTION, _REMARK)):
        start -= 1
    if _LEADS_ON.fullmatch(words[start - 1]):
        start += 1
    tail = words[start:]
    if all(map(_REMARK.fullmatch, tail)):
        return text
    for word in tail:
        if tag := _TAG.fullmatch(word):
            item.add_label(tag[1])
        elif _MENTION.fullmatch(word) and "owner" not in item.fields:
            item.fields["owner"] = word[1:]
            plan.assume("An @name that ends a line is read as the task's owner", item)
        else:
            item.text.append(word)
    return text.rsplit(maxsplit=len(tail))[0]
