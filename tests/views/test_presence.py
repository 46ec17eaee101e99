"""Who has been on the board, and who is there now."""

import pytest

from tests.support import NOW, mail, mark_live, upsert
from towerdo_async import NotOwner
from towerdo_async.core.limits import DAY, HOUR, MINUTE


async def live(board):
    return {row.identity for row in await board.presence() if row.live}


async def test_only_an_owner_can_be_idle_or_not_started(log, board):
    log(
        upsert("a", by="active", owner="active", at=NOW - 10 * MINUTE),
        upsert("b", by="quiet", owner="quiet", at=NOW - 10 * MINUTE - 1),
        upsert("c", by="author", owner="assigned", at=NOW - DAY),
    )
    assert [(p.identity, p.owner_of, p.idle, p.unstarted) for p in await board.presence()] == [
        ("active", ["a"], False, False),
        ("quiet", ["b"], True, False),
        ("author", [], False, False),
        ("assigned", ["c"], False, True),
    ]


async def test_short_label_joins_one_successor_but_never_one_of_two(log, board):
    short, full, sibling = (f"session-01a0b47e{tail}" for tail in ("", "-aaaaaaaa", "-bbbbbbbb"))
    log(upsert("a", by=short, owner=short), mail("m-1", "tower", by=full))
    assert [(p.identity, p.owner_of) for p in await board.presence()] == [(full, ["a"])]
    log(mail("m-2", "tower", by=sibling))
    assert [p.identity for p in await board.presence()] == [short, full, sibling]


async def test_heartbeat_counts_for_the_boards_window(log, path, board):
    log(*(upsert(name, owner=name, by=name) for name in ("fresh", "alias", "late")))
    mark_live(path, "fresh", NOW - 2 * MINUTE, aliases=[" alias ", 7, "all"])
    mark_live(path, "late", NOW - 2 * MINUTE - 1)
    assert await live(board) == {"fresh", "alias"}
    assert "live 2" in await board.widget()  # that session and ours; an alias is no session
    await board.acting_as("tower").configure(live_window=3 * MINUTE)
    assert await live(board) == {"fresh", "alias", "late"}


@pytest.mark.parametrize(
    "record", ["", "[]", '{"identity":"coder-1"}', f'{{"identity":"coder-1","at":"{NOW}"}}']
)
async def test_malformed_heartbeat_vouches_for_nobody(log, path, board, record):
    log(upsert("a", owner="coder-1", at=NOW - DAY))
    mark_live(path, "coder-1", NOW)
    (path.parent / "live" / "coder-1.peer.json").write_text(record)
    assert (await board.claim("a")).owner == "planner"


async def test_unreadable_heartbeat_keeps_every_guard(log, path, board):
    log(upsert("a", owner="coder-1", at=NOW - DAY))
    (path.parent / "live" / "unreadable.json").mkdir(parents=True)
    with pytest.raises(NotOwner):
        await board.claim("a")


async def test_dashboard_lists_who_matters_and_counts_the_rest(log, coder):
    log(
        mail("m-1", "tower", by="long-gone", at=NOW - HOUR - 1),
        upsert("a", by="holder", owner="holder", at=NOW - 3 * DAY),
        upsert("b", by="coder-1", owner="assigned", at=NOW - 5 * MINUTE),
    )
    assert (
        "Who is around:\n"
        "  coder-1 (5m ago, me)\n"
        "  holder (3d ago, ⚠ idle) owns a\n"
        "  assigned (not started) owns b\n"
        "  and 1 seen earlier\n"
    ) in await coder.status()
