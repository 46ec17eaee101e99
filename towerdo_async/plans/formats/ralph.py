"""ralph's prd.json: `userStories`, each with a rank and `passes`."""

from math import inf
from typing import Any

import msgspec

from ...core.spelling import boolean_meant, letters, number_meant
from ...core.text import quote
from ..jsontext import Record, Value
from ..plan import Plan
from ..records import add_record, as_text, heading_for, is_empty


def read(records: list[Record], plan: Plan, members: list[tuple[str, Value]]) -> None:
    """`members` are the document's. Those that are text, such as its branch, go with each story."""
    about = {n: msgspec.json.decode(v.data) for n, v in members if v.data.startswith(b'"')}
    stories = [(line, {_own_name(n): v for n, v in story.items()}) for line, story in records]
    for line, story in sorted(stories, key=lambda entry: _rank(entry[1])):
        if _rank(story) < inf:
            del story["priority"]
        passes = boolean_meant(story.pop("passes", False))
        item = add_record(plan, line, story)
        if passes is True:
            item.fields["status"] = "completed"
        elif passes not in (False, None):
            plan.refuse(item, f'"passes" is {quote(passes)}; use true or false')
        for name, value in about.items():
            if not is_empty(value):
                heading = "About the project" if letters(name) == "description" else name
                item.add_text(heading_for(heading), as_text(value))
    plan.assume("A story's priority is a rank, so the stories are claimed in that order")


def _own_name(name: str) -> str:
    return letters(name) if letters(name) in ("priority", "passes") else name


def _rank(story: dict[str, Any]) -> float:
    rank = number_meant(story.get("priority"))
    return rank if isinstance(rank, int | float) and not isinstance(rank, bool) else inf
