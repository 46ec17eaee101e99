"""Scope conflicts are advice, and stay right as receipts come and go."""

import random

import pytest

from tests.repository import Repository
from tests.support import removal, upsert
from towerdo_async import InvalidInput
from towerdo_async.core.records import STATUSES
from towerdo_async.views import receipts
from towerdo_async.views.conflicts import Conflict, Conflicts
from towerdo_async.views.scopes import Project


def scopes_collide(left, right):
    ours, theirs = map(Project(tuple).patterns, (left, right))
    return any(one.meets(other) for one in ours for other in theirs)


def receipt(key, *files):
    return upsert(key, status="completed", changedFiles=files)


async def test_overlaps_come_first_and_only_started_tasks_collide(log, board):
    log(
        receipt("done", "docs/a.md", "src/a.py", "src/b.py"),
        upsert("one", status="in_progress", scope=["src/**"]),
        upsert("two", status="in_progress", scope=["src/c.py"]),
        upsert("planned", scope=["src/b.py"]),
        upsert("parked", status="blocked", scope=["src/**"]),
    )
    collision = Conflict("one", "collision", "two")
    assert await board.conflicts() == [
        Conflict("one", "overlap", "done", "src/a.py"),
        Conflict("planned", "overlap", "done", "src/b.py"),
        collision,
    ]
    assert await board.conflicts(overlaps=False) == await board.conflicts("two") == [collision]
    assert len(await board.conflicts("done")) == len(await board.conflicts(limit=2)) == 2
    with pytest.raises(InvalidInput, match="limit"):
        await board.conflicts(limit=-1)
    await board.claim("planned")


async def test_dashboard_puts_the_callers_first_and_counts_the_rest(log, coder):
    log(
        *(receipt(f"done{n}", "src/a.py") for n in range(7)),
        upsert("theirs", scope=["src/**"]),
        upsert("peer", status="in_progress", scope=["docs/**"]),
        upsert("mine", status="in_progress", scope=["docs/a.md"], owner="coder-1"),
    )
    section = (await coder.status()).partition("Scope conflicts (8;")[2].splitlines()
    assert section[1] == "  collision: peer (docs/**) and mine (docs/a.md)"
    assert section[2] == "  overlap: theirs covers src/a.py, which done0 changed"
    assert section[6] == "  and 3 more; view=all lists them"
    assert (await coder.status(view="all")).count("  overlap: ") == 7


MEET = [
    ("./src/a.py", "src/a.py"),
    ("src//x/../a.py", "src\\a.py"),
    ("src/", "src/a.py"),
    ("src", "src/x/a.py"),
    (".", "a.py"),
    ("App.Web", "App.Web/a.cs"),
    (".github", ".github/ci.yml"),
    ("packages/*/src", "packages/ui/src/a.ts"),
    ("packages/*/", "packages/ui/a.ts"),
    ("ui/**/*.{ts,tsx}", "ui/menu/item.tsx"),
    ("{src,lib/{a,b}}/*.py", "lib/b/x.py"),
    ("{a,b}" * 40 + ".py", "ab" * 20 + ".py"),
    ("{a/x,b}" * 30, "b" * 30 + "/c.py"),
    ("odd{a,b}.py", "odd{a,b}.py"),
    ("menu\u0308.md", "men\u00fc.md"),
    ("src/auth/**", "src"),
]
APART = [
    ("src", "srcs/a.py"),
    ("src/*.py", "src/x/a.py"),
    ("*.{ts,tsx}", "a.js"),
    ("src/a.py", "/elsewhere/src/a.py"),
    ("**/*.md", "src/a.py"),
    ("**/*.py", "Makefile"),
]


@pytest.mark.parametrize(("scope", "file"), MEET + APART, ids=lambda text: text[:20])
async def test_a_scope_meets_a_path_however_either_is_spelled(log, board, scope, file):
    log(receipt("done", file), upsert("a", status="in_progress", scope=[scope]))
    log(upsert("b", status="in_progress", scope=[file]))
    both = [Conflict("a", "overlap", "done", file), Conflict("a", "collision", "b")]
    assert await board.conflicts("a") == (both if (scope, file) in MEET else [])


def test_two_globs_collide_when_a_file_could_be_in_both():
    for left, right in [("src/**/*.py", "src/auth/**"), ("src/**/*.py", "src/auth"), ("a*", "*b")]:
        assert scopes_collide([left], [right]) and scopes_collide([right], [left])
    for left, right in [("src/**", "srcs/**"), ("**/*.py", "**/*.md"), ("**/a.py", "**/b.py")]:
        assert not scopes_collide([left], [right])


async def test_an_absolute_path_in_any_worktree_is_the_projects(log, board, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "project")
    repository.commit("a.txt")
    inner = repository.root / "trees" / "fix"
    repository.git("worktree", "add", str(inner))
    monkeypatch.chdir(repository.root)
    log(receipt("done", f"{inner}/src/a.py"), upsert("a", scope=[f"{repository.root}/src"]))
    assert await board.conflicts() == [Conflict("a", "overlap", "done", f"{inner}/src/a.py")]


def every_pair(tasks):
    project = Project(tuple)
    for task in tasks:
        patterns = project.patterns(task.scope)
        for done in tasks if task.status in ("pending", "in_progress") else ():
            inside = (f for f in done.changed_files for p in patterns if p.touches(project.path(f)))
            if file := next(inside, None):
                yield Conflict(task.key, "overlap", done.key, file)
    started = [task for task in tasks if task.status == "in_progress"]
    for position, task in enumerate(started):
        for peer in started[position + 1 :]:
            if scopes_collide(task.scope, peer.scope):
                yield Conflict(task.key, "collision", peer.key)


async def test_kept_indexes_agree_with_trying_every_pair(log, board, monkeypatch):
    monkeypatch.setattr(receipts, "_FEW", 0)
    dice = random.Random(1)
    files = ["a", "a.py", "./a/x.py", "a\\x.py", "a/b/y.md", "a0/x.py", "b/z", "v.1/x.py", "b/"]
    files += ["v.1", "Makefile", ".env", "a/b"]
    globs = ["a/**", "a/*.py", "**/x.py", "b/*", "*", "c/**", "**/*x*", "a*/y.md", "{a,b}/x.py"]
    globs += ["v.1/*.py", "**/b/", "Makefile/x.py", ".env/**", "*/y.md", *files]
    keys = [f"t{number}" for number in range(9)]
    for _ in range(300):
        for key in dice.sample(keys, dice.choice([1, 1, 2, 6])):
            status = dice.choice([*STATUSES, "in_progress", None])
            changed = dice.sample(files, 2) if status == "completed" else []
            scope = dice.sample(globs, dice.choice([1, 2]))
            row = {"status": status, "scope": scope, "changedFiles": changed}
            log(upsert(key, at=dice.randrange(5), **row) if status else removal(key))
        expected = list(every_pair(list((await board.view()).tasks.values())))
        assert await board.conflicts() == expected
        assert await board._query(lambda state, _: len(Conflicts(state))) == len(expected)
