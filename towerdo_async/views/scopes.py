"""Scopes and receipts as paths in the project, however they were spelled."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

from .globs import WILDCARD, head, intersect, matches, slashed

Scope = tuple[str, ...]
Roots = Callable[[], Sequence[str]]

# A glob with more alternatives than this has a wildcard in place of its remaining braces.
MOST_ALTERNATIVES = 64

_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
# Whatever `Project.path` might change, in ASCII paths that each lie between two slashes.
_UNUSUAL = re.compile(r"//|/\.\.?/|[\\:]")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_FILE_NAME = re.compile(r".+\..+|[A-Z][a-z]*file|LICEN[CS]E|README|\.\w*(ignore|rc|env|attributes)")


def looks_like_a_file(path: str) -> bool:
    """The board never looks at the disk, and a scope may name what does not exist yet."""
    return _FILE_NAME.fullmatch(path.rpartition("/")[2]) is not None


class Pattern(NamedTuple):
    """One glob of a scope, relative to the project and without braces."""

    glob: str
    head: str
    """The text before its first wildcard, or all of it and a slash."""
    file_name: str
    """Its last segment, unless that has a wildcard."""

    @property
    def is_plain(self) -> bool:
        return len(self.head) > len(self.glob)

    def touches(self, path: str) -> bool:
        """Whether `path` is inside it, or is a folder that holds it."""
        if self.is_plain and (path + "/").startswith(self.head):
            return True
        if self.head.startswith(path + "/") and not looks_like_a_file(path):
            return True
        return not self.is_plain and matches(self.glob, path)

    def meets(self, other: "Pattern") -> bool:
        outer, inner = (self, other) if len(self.head) <= len(other.head) else (other, self)
        if not inner.head.startswith(outer.head):
            return False
        # A name such as "App.Web" is a folder after all, if the other pattern goes on inside it.
        is_folder = outer.is_plain or (inner.is_plain and inner.head == outer.head)
        return is_folder or intersect(self.glob, other.glob)


class Project:
    """Reads paths as the project's. `roots` gives its folders, and is asked only if need be."""

    def __init__(self, roots: Roots) -> None:
        self._find_roots = roots

    def path(self, text: str) -> str:
        """Relative to the project, if it is in it or in one of its worktrees."""
        path = _tidy(text)
        if _ABSOLUTE.match(path):
            # The longest first, since a worktree may lie inside the project.
            root = next((root for root in self._roots if (path + "/").startswith(root)), None)
            return path if root is None else path[len(root) :] or "."
        return path

    def paths(self, files: Sequence[str]) -> Sequence[str]:
        text = "/".join(["", *files, ""])
        is_usual = text.isascii() and not _UNUSUAL.search(text)
        return files if is_usual else [self.path(file) for file in files]

    def patterns(self, scope: Iterable[str]) -> list[Pattern]:
        globs = (choice for glob in scope for choice in _alternatives(slashed(glob)))
        return [self._pattern(glob) for glob in dict.fromkeys(globs) if glob]

    def _pattern(self, text: str) -> Pattern:
        glob = self.path(text)
        name = glob.rpartition("/")[2]
        if glob == ".":
            glob = "**"
        elif text.endswith("/") or not (WILDCARD.search(name) or looks_like_a_file(name)):
            glob += "/**"
        name = glob.rpartition("/")[2]
        return Pattern(glob, head(glob), "" if WILDCARD.search(name) else name)

    @cached_property
    def _roots(self) -> list[str]:
        roots = (_tidy(root).rstrip("/") + "/" for root in self._find_roots())
        return sorted(roots, key=len, reverse=True)


def _tidy(path: str) -> str:
    return posixpath.normpath(normalize("NFC", slashed(path)))


def _alternatives(glob: str) -> list[str]:
    """What its braces stand for, and itself, since a file's name may have braces too."""
    if not _BRACES.search(glob):
        return [glob]
    choices = [glob]
    while any(map(_BRACES.search, choices)):
        expanded = list(dict.fromkeys(c for choice in choices for c in _expanded_once(choice)))
        if len(expanded) > MOST_ALTERNATIVES:
            expanded = list(dict.fromkeys(map(_widened, choices)))
        choices = expanded
    return [*choices, glob]


def _expanded_once(glob: str) -> list[str]:
    if (braces := _BRACES.search(glob)) is None:
        return [glob]
    return [glob[: braces.start()] + word + glob[braces.end() :] for word in braces[1].split(",")]


def _widened(glob: str) -> str:
    """A glob without braces that matches all that `glob` does."""
    while braces := _BRACES.search(glob):
        if "/" in braces[1]:
            return glob[: glob.rfind("/", 0, glob.index("{")) + 1] + "**"
        glob = glob[: braces.start()] + "*" + glob[braces.end() :]
    return glob
