"""YAML front matter, loaded as text, lists and mappings only, and bounded in size."""

import re
from typing import Any

import yaml

from .markdown.lines import FRONT_MATTER

MATTER_CHARS = 64 << 10
MATTER_NESTING = 20

# The base loader builds no objects, and keeps an id such as 1.10 and a title such as "No" as text.
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
# YAML reserves "@", and Backlog.md accepts `assignee: [@ann]` all the same.
_PEOPLE = re.compile(r"^ *(?:(?:assignees?|reporter) *:|- (?=@)).*", re.M | re.I)
_MENTION = re.compile(r"""(?<![\w'"])@[\w.-]+""")


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the rest of `text`. Raises `ValueError`, saying what to mend."""
    found = FRONT_MATTER.match(text)
    if found is None:
        raise ValueError('this has no front matter; put the fields between two lines of "---"')
    source = found[1]
    if len(source) > MATTER_CHARS:
        raise _too_large()
    source = _PEOPLE.sub(lambda line: _MENTION.sub(r'"\g<0>"', line[0]), source)
    try:
        _check_size(source)
        matter = yaml.load(source, _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = text.count("\n", 0, found.start(1)) + mark.line + 1 if mark else 1
        problem = getattr(error, "problem", "it has a control character")
        raise ValueError(f"line {line} is not YAML ({problem}); fix it") from None
    if not isinstance(matter, dict):
        raise ValueError('the front matter has no fields; write each as in "title: Fix it"')
    return matter, text[found.end() :]


def _check_size(source: str) -> None:
    """With its aliases written out, since a few lines of them can stand for billions."""
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, MATTER_CHARS)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += MATTER_NESTING * 10  # so that aliases cannot nest much deeper either
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        if size > MATTER_CHARS or len(opened) > MATTER_NESTING:
            raise _too_large()


def _too_large() -> ValueError:
    return ValueError(
        f"front matter may be {MATTER_CHARS >> 10} KiB with its aliases written out, and nest "
        f"{MATTER_NESTING} deep; move text below it"
    )
