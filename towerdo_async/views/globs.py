"""Scope globs: `**` is any number of segments, `*` any run within one, `?` one character.

Each wildcard commits to its first fit, so matching is linear in the path for any pattern.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache


def slashed(path: str) -> str:
    return path.replace("\\", "/")


@lru_cache(maxsize=1 << 14)
def _literal(glob: str) -> str:
    return re.split(r"[*?]", slashed(glob) + "/", maxsplit=1)[0]


@lru_cache(maxsize=1 << 14)
def stem(glob: str) -> str:
    """The whole segments before the first wildcard, each followed by a slash."""
    literal = _literal(glob)
    return literal[: literal.rfind("/") + 1]


def matches(glob: str, path: str) -> bool:
    path, start = slashed(path) + "/", stem(glob)
    if not path.startswith(start):
        return False
    return _compiled((slashed(glob) + "/")[len(start) :]).fullmatch(path, len(start)) is not None


def intersect(left: str, right: str) -> bool:
    """Whether two scopes obviously overlap. It does not try to find every overlap."""
    a, b = left.removesuffix("/**") + "/", right.removesuffix("/**") + "/"
    return a.startswith(b) or b.startswith(a) or matches(left, right) or matches(right, left)


class GlobSet:
    """Finds the globs that intersect a given one, without trying those in other directories."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = {}
        self._by_ancestor: dict[str, list[str]] = {}
        for glob in set(globs):
            self._by_stem.setdefault(stem(glob), []).append(glob)
            for ancestor in _ancestors(glob):
                self._by_ancestor.setdefault(ancestor, []).append(glob)

    def intersecting(self, glob: str) -> list[str]:
        near = set(self._by_ancestor.get(stem(glob), ()))
        for ancestor in _ancestors(glob):
            near.update(self._by_stem.get(ancestor, ()))
        ours = _literal(glob)  # most neighbours differ before their first wildcard
        return [
            other
            for other, theirs in zip(near, map(_literal, near), strict=True)
            if (ours.startswith(theirs) or theirs.startswith(ours)) and intersect(glob, other)
        ]


def _ancestors(glob: str) -> Iterator[str]:
    prefix = ""
    yield prefix
    for segment in slashed(glob).split("/"):
        prefix += segment + "/"
        yield prefix


@lru_cache(maxsize=1 << 12)
def _compiled(glob: str) -> re.Pattern[str]:
    """For a glob, and a path, in which every segment ends with a slash."""
    runs = [""]
    for segment in glob.split("/")[:-1]:
        if segment == "**":
            runs.append("")
        else:
            pieces = ["[^/]".join(map(re.escape, p.split("?"))) for p in segment.split("*")]
            runs[-1] += _spaced(pieces, "[^/]*") + "/"
    return re.compile(_spaced(runs, "(?:[^/]*+/)*"))


def _spaced(pieces: list[str], gap: str) -> str:
    first, *rest = pieces
    if not rest:
        return first
    return first + "".join(f"(?>{gap}?{piece})" for piece in rest[:-1] if piece) + gap + rest[-1]
