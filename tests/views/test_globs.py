"""Scope globs, against a matcher that is too slow to use and too simple to be wrong."""

from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towerdo_async.views.globs import GlobSet, intersect, matches


def naive(glob, path):
    if not glob:
        return not path
    if glob[0] == "**":
        return any(naive(glob[1:], path[skip:]) for skip in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and naive(glob[1:], path[1:])


def joined(segments):
    return st.lists(segments, min_size=1, max_size=5).map("/".join)


globs = joined(st.sampled_from(["a", "b", "**", "*", ""]) | st.text("ab*?", max_size=5))
paths = joined(st.sampled_from(["a", "b"]) | st.text("ab", max_size=4))


@pytest.mark.parametrize(
    ("glob", "hit", "miss"),
    [
        ("src/a.py", "src/a.py", "src/axpy"),
        ("src/*.py", "src/.py", "src/deep/a.py"),
        ("src/**", "src", "srcs/a.py"),
        ("**/a.py", "a.py", "src/ba.py"),
        ("src/**.py", "src/a.py", "src/deep/a.py"),
        ("?.py", "🚀.py", "ab.py"),
        ("src\\*", "src/a", "SRC/a"),
        ("src/*", "src\\a", "./src/a"),
        ("[ab]+(c)*", "[ab]+(c)", "ac"),
    ],
)
def test_glob_is_anchored_and_goes_by_segment(glob, hit, miss):
    assert (matches(glob, hit), matches(glob, miss)) == (True, False)


@given(st.lists(globs, max_size=6), st.lists(paths, max_size=6))
def test_committing_to_the_first_fit_loses_no_match(patterns, names):
    for glob in patterns:
        for path in names:
            assert matches(glob, path) == naive(glob.split("/"), path.split("/")), (glob, path)


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("*a" * 120 + "*b", "a" * 100_000),
        ("*?" * 120 + "b", "a" * 100_000),
        ("**/" * 80 + "b", "a/" * 50_000),
        ("**/a/" * 50 + "b", "a/" * 50_000),
        ("**/*a*a*/" * 25 + "b", "aaaa/" * 20_000),
    ],
    ids=["stars", "any", "segments", "spaced", "both"],
)
def test_hostile_pattern_cannot_make_matching_backtrack(glob, path):
    assert not matches(glob, path + "c")
    assert matches(glob, path + "b")


def test_intersection_flags_the_obvious_alone():
    for left, right in [("src/**", "src/a/*.py"), ("src", "src/a"), ("*/a.py", "src/a.py")]:
        assert intersect(left, right) and intersect(right, left)
    for left, right in [("src/**", "srcs/**"), ("src/*.py", "src/*.md"), ("a*", "*b")]:
        assert not intersect(left, right)


@given(st.lists(globs | globs.map(lambda glob: glob.replace("/", "\\", 1)), max_size=12))
def test_search_by_directory_finds_what_trying_every_pair_finds(patterns):
    for glob in patterns:
        expected = {other for other in patterns if intersect(glob, other)}
        assert set(GlobSet(patterns).intersecting(glob)) == expected
