"""The digest is bounded when written, and checked row by row when read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzzing import VALUES, places, replaced
from tests.support import NOW, finding, mail, upsert
from towerdo_async import InvalidInput
from towerdo_async.core.limits import DAY

FINDING = {"severity": "medium", "kind": "bug"}
SAVED = {
    "digestVersion": 1,
    "schemaVersion": 1,
    "revision": 3,
    "identity": "planner",
    "counts": {
        "tasks": {
            "byStatus": {"pending": 1, "in_progress": 1, "completed": 1, "blocked": 0},
            "open": 2,
        },
        "findings": {"actionable": 0, "claimed": 1, "snoozed": 1, "closed": 1, "retired": 1},
        "unread": 1,
    },
    "openTasks": [
        {"key": "a", "status": "in_progress", "owner": "planner", "subject": "Do a"},
        {"key": "b", "status": "pending", "subject": "Do b"},
    ],
    "findings": [
        {"id": "f-2", **FINDING, "title": "Title f-2", "owner": "planner", "state": "claimed"},
        {"id": "f-1", **FINDING, "title": "Title f-1", "state": "snoozed", "snoozeUntil": NOW + 1},
    ],
}


async def test_digest_has_tower_dos_shape(log, board):
    log(
        upsert("a", status="in_progress", owner="planner"),
        upsert("b", dependsOn=["a"]),
        upsert("c", status="completed"),
        mail("m-1", "planner", by="coder-1"),
        finding("f-1", status="snoozed", snoozeUntil=NOW + 1, owner="planner"),
        finding("f-2", status="accepted", owner="planner"),
        finding("f-3", status="done"),
        finding("f-4", status="done", at=NOW - 8 * DAY),
    )
    assert await board.digest() == await board.digest(fallback="unread while there is a board")
    assert await board.digest() == SAVED


async def test_whatever_the_board_holds_its_digest_is_bounded_and_reads_back(log, board, path):
    log(*(upsert(f"t{n}") for n in range(80)))
    log(*(finding("f" * 99 + str(n), title="a\n" * 500) for n in range(80)))
    saved = await board.digest()
    assert (len(saved["openTasks"]), saved["counts"]["tasks"]["open"]) == (50, 80)
    assert {(len(row["id"]), len(row["title"])) for row in saved["findings"]} == {(64, 200)}
    assert len(saved["findings"]) == 50
    path.unlink()
    assert await board.digest(fallback=json.dumps(saved)) == saved | {"revision": 0}


async def test_digest_stands_in_for_a_missing_board_but_never_in_a_write(board):
    for text in (await board.status(fallback=SAVED), await board.reminder(fallback=SAVED)):
        assert all(words in text for words in ("⚠ Incomplete", "revision 0", '"Do a"'))
    assert "⚠ Incomplete" in await board.status(finding_id="f-1", fallback=SAVED)
    assert await board.digest(fallback=SAVED) == SAVED | {"revision": 0}
    assert (await board.replace([], base_revision=0)).removed == []
    await board.add("new", "Fresh start")
    assert "Do a" not in await board.status(fallback=SAVED)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (["digestVersion"], 2),
        (["identity"], "a\nb"),
        (["counts", "tasks", "open"], 3),
        (["counts", "unread"], -1),
        (["counts", "findings", "claimed"], 0),
        (["openTasks"], SAVED["openTasks"] * 26),
        (["openTasks", 0, "key"], "a\n"),
        (["openTasks", 0, "key"], "b"),
        (["openTasks", 0, "status"], "blocked"),
        (["openTasks", 0, "subject"], "x" * 161),
        (["openTasks", 0, "owner"], "a\u2028b"),
        (["findings", 0, "id"], "x" * 65),
        (["findings", 0, "title"], "a\nb"),
        (["findings", 1, "snoozeUntil"], float("inf")),
        (["findings", 1, "snoozeUntil"], 10**400),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_forged_digest_is_refused(board, place, value):
    with pytest.raises(InvalidInput, match="not a board digest"):
        await board.status(fallback=replaced(SAVED, place, value))


async def test_huge_or_deep_text_is_refused(board):
    for text in ("[" * 500_000, json.dumps(SAVED) + " " * (1 << 20), b"\xff", "\ud800"):
        with pytest.raises(InvalidInput, match="not a board digest"):
            await board.reminder(fallback=text)


@settings(max_examples=300)
@given(place=st.sampled_from(list(places(SAVED))), value=VALUES)
async def test_any_digest_is_refused_or_shown_whole(board, place, value):
    forged = replaced(SAVED, place, value)
    try:
        text = await board.status(view="all", fallback=forged)
    except InvalidInput as error:
        assert len(str(error)) < 1_500
    else:
        assert all(f" {row['key']} " in text for row in forged["openTasks"])
        assert len((await board.digest(fallback=forged))["findings"]) == len(forged["findings"])
        json.dumps(await board.digest(fallback=forged), allow_nan=False)
