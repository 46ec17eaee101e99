"""A plan and a board that have both moved on, and the gates that no import may pass."""

import json

import pytest

from tests.plans.samples import bead, lines
from tests.plans.support import ready, refusal, said, tasks_of
from towerdo_async import BoardError, NotOwner


async def states(board):
    view = await board.view()
    return {key: view.state(key) for key in view.tasks}


async def test_update_changes_text_and_links(planner):
    await planner.import_plan("- [ ] T001 A\n- [ ] T002 B (after T001)\n- [ ] T003 C\n")
    plan = "- [ ] T001 Reworded\n- [ ] T002 B\n- [ ] T003 C (after T001)\n"
    error = await refusal(planner, plan)
    assert "3 errors" in error and "update=True" in error
    account = await planner.import_plan(plan, update=True)
    assert (account.added, account.updated) == ([], ["t001", "t002", "t003"])
    assert await ready(planner) == ["t001", "t002"]


async def test_a_subtask_may_become_a_dependency(planner):
    await planner.import_plan(lines(bead("a", "A"), bead("b", "B", links=[("parent-child", "a")])))
    plan = lines(bead("a", "A", links=[("blocks", "b")]), bead("b", "B"))
    assert (await planner.import_plan(plan, update=True)).updated == ["a", "b"]
    assert (await planner.view()).tasks["b"].parent is None


async def test_update_keeps_what_a_plain_plan_does_not_give(planner):
    await planner.add("a", "A")
    await planner.add("b", "Old", depends_on=["a"], priority=0)
    await planner.import_plan("- [ ] b: New\n", update=True)
    task = (await planner.view()).tasks["b"]
    assert (task.subject, task.depends_on, task.priority) == ("New", ("a",), 0)
    await planner.import_plan('{"key": "b", "dependsOn": []}', update=True)
    assert await ready(planner) == ["b", "a"]


@pytest.mark.parametrize("update", [False, True])
async def test_work_is_never_reopened_or_brought_back(board, update):
    keys = ["done", "running", "failed", "cancelled", "needs_review"]
    plan = lines(*({"key": key, "subject": key, "status": "pending"} for key in keys))
    await board.import_plan(plan)
    await board.update("needs_review", reviewer="ann")
    for key in ("done", "needs_review"):
        await board.complete(key, result="It")
    await board.claim("running")
    await board.claim("failed")
    await board.fail("failed", "No")
    await board.cancel("cancelled", "No")

    assert (await board.import_plan(plan, update=update)).unchanged == 5
    assert await states(board) == {key: key for key in keys}


async def test_a_tick_completes_a_task_once_nothing_is_left_before_it(planner):
    plan = "- [{}] a: A\n  - [{}] b: B\n- [{}] c: C (after d)\n- [ ] d: D\n"
    await planner.import_plan(plan.format(" ", " ", " "))
    account = await planner.import_plan(plan.format("x", "x", "x"), update=True)
    assert await states(planner) == {"a": "done", "b": "done", "c": "waiting", "d": "ready"}
    assert "stays open: c" in said(account)


async def test_a_hold_ends_when_the_plan_lifts_it(planner):
    await planner.import_plan("id,title,status\na,A,deferred\n")
    assert await ready(planner) == []
    await planner.import_plan("id,title,status\na,A,todo\n", update=True)
    assert await ready(planner) == ["a"]


async def test_a_task_that_the_plan_cancels_is_never_shown_as_done(planner):
    await planner.import_plan("- [ ] a: A\n")
    account = await planner.import_plan("- [x] a: A (won't do)\n", update=True)
    assert await states(planner) == {"a": "ready"} and "cancel it there: a" in said(account)


async def test_a_new_task_under_a_cancelled_one_does_not_revive_it(planner):
    await planner.import_plan("# Epic 1\n- [ ] A\n")
    await planner.cancel("epic-1", "No")
    await planner.import_plan("# Epic 1\n- [ ] A\n- [ ] B\n")
    assert set((await states(planner)).values()) == {"cancelled"}


async def test_a_finished_phase_may_gain_a_task(planner):
    plan = "# Phase 1\n- [ ] A\n{}# Phase 2\n- [ ] Z\n"
    await planner.import_plan(plan.format(""))
    await planner.complete("a")
    await planner.import_plan(plan.format("- [ ] B\n"))
    assert await ready(planner) == ["b"]
    await planner.complete("b")
    await planner.claim("z")
    for added in (["c"], []):
        assert (await planner.import_plan(plan.format("- [ ] B\n- [ ] C\n"))).added == added
    assert (await ready(planner), (await states(planner))["z"]) == (["c"], "running")


async def test_a_task_without_an_id_is_known_by_its_subject_and_parent(planner):
    epic = "# Epic {0}: E{0}\n- [ ] Write tests\n".format
    await planner.import_plan(epic(2) + epic(3))
    await planner.complete("write-tests")
    account = await planner.import_plan(epic(1) + epic(2) + epic(3))
    assert (account.added, account.unchanged) == (["epic-1", "write-tests-3"], 4)


async def test_a_task_without_an_id_may_move(planner):
    await planner.import_plan("# Epic 1\n- [ ] A\n- [ ] B\n# Epic 2\n- [ ] C\n- [ ] D\n")
    plan = "# Epic 1\n- [ ] B\n- [ ] C\n# Epic 2\n- [ ] A\n- [ ] D\n"
    account = await planner.import_plan(plan, update=True)
    assert (account.added, account.updated) == ([], ["c", "a"])


async def test_tasks_with_one_subject_and_parent_are_never_matched_by_position(planner):
    twice = "- [ ] Write tests\n- [ ] Write tests\n"
    await planner.import_plan(twice)
    assert (await planner.import_plan(twice + "- [ ] Ship\n")).added == ["ship"]
    for edited in ("- [ ] Write tests\n- [x] Write tests\n", "- [x] Write tests\n", twice * 2):
        assert "give each its key" in await refusal(planner, edited, update=True)


async def test_a_word_that_becomes_a_prefix_duplicates_nothing(planner):
    await planner.import_plan("- [ ] fix: the bell\n")
    account = await planner.import_plan("- [ ] fix: the gate\n- [ ] fix: the bell\n")
    assert (account.added, account.unchanged) == (["fix-the-gate"], 1)
    assert (await planner.import_plan("- [ ] fix: the gate\n")).unchanged == 1


async def test_two_plans_share_a_board(planner):
    plan = (
        "# Phase 1: {0}\n- [ ] T001 {0}\n# Phase 2: Ship {0}\n- [ ] T002 Ship (after T001)\n".format
    )
    await planner.import_plan(plan("Search"))
    assert "prefix=" in await refusal(planner, plan("Login"))
    await planner.import_plan(plan("Login"), prefix="Login")
    assert (await tasks_of(planner))["login-t002"]["dependsOn"] == ["login-t001"]
    account = await planner.import_plan("# Phase 1: Other\n- [ ] Sweep\n")
    assert account.added == ["phase-1-2", "sweep"]


async def test_a_parent_that_depended_on_its_nested_tasks_now_has_them_as_subtasks(planner):
    await planner.add("pack", "Pack")
    await planner.add("ship", "Ship", depends_on=["pack"])
    await planner.import_plan("- [ ] Ship\n  - [ ] Pack\n", update=True)
    assert (await tasks_of(planner))["pack"]["parent"] == "ship"


async def test_only_tower_overwrites_a_peers_task(planner):
    await planner.add("a", "Old")
    await planner.acting_as("coder").claim("a")
    with pytest.raises(NotOwner, match='line 2: task "a" belongs to'):
        await planner.import_plan("- [ ] b: B\n- [ ] a: New\n", update=True)
    await planner.acting_as("tower").import_plan("- [ ] a: New\n", update=True)
    assert await states(planner) == {"a": "running"}


async def test_a_dry_run_writes_nothing(planner, path):
    account = await planner.import_plan("- [ ] A\n", dry_run=True)
    assert (account.added, account.ready, path.exists()) == (["a"], 1, False)


WAYS_ROUND = {
    "tick it": {"key": "approve", "status": "done"},
    "tick the reviewed": {"key": "review", "status": "done"},
    "start it": {"key": "approve", "status": "in_progress", "owner": "planner"},
    "say it is approved": {"key": "approve", "approved": True},
    "clear the approver": {"key": "approve", "approver": ""},
    "become the reviewer": {"key": "review", "reviewer": "planner"},
    "cancel it": {"key": "approve", "status": "cancelled"},
    "drop the dependency": {"key": "after", "dependsOn": []},
    "tick the dependent": {"key": "after", "status": "done"},
    "move out": {"key": "part", "parent": None},
    "become optional": {"key": "part", "labels": ["optional"]},
    "tick the subtask": {"key": "part", "status": "done"},
    "make it a group": {
        "key": "review",
        "group": True,
        "subtasks": [{"title": "X", "status": "done"}],
    },
    "add done work under it": {"subject": "X", "parent": "empty", "status": "done"},
    "add cancelled work under it": {"subject": "X", "parent": "empty", "status": "cancelled"},
    "add started work under it": {
        "subject": "X",
        "parent": "empty",
        "status": "wip",
        "owner": "bob",
    },
    "add done work after it": {"subject": "X", "dependsOn": ["approve"], "status": "done"},
    "add approved work": {"subject": "X", "approver": "ann", "approved": True},
    "add work done unapproved": {"subject": "X", "approver": "ann", "status": "done"},
    "add work done unreviewed": {"subject": "X", "reviewer": "ann", "status": "done"},
    "review one's own": {
        "subject": "X",
        "reviewer": "planner",
        "owner": "planner",
        "status": "done",
    },
    "add a passed group": {
        "subject": "X",
        "group": True,
        "reviewer": "ann",
        "status": "done",
        "subtasks": [{"title": "Y", "status": "done"}],
    },
    "misspell the gate": {"subject": "X", "aprover": "ann"},
}


@pytest.mark.parametrize("way", WAYS_ROUND)
async def test_import_is_no_way_round_a_gate(planner, way):
    await planner.add("approve", "A", approver="ann")
    await planner.add("review", "R", reviewer="ann")
    await planner.add("after", "D", depends_on=["approve"])
    await planner.add("whole", "W", group=True, approver="ann")
    await planner.add("part", "P", parent="whole")
    await planner.add("empty", "E", group=True, approver="ann")
    before = await states(planner)
    try:
        await planner.import_plan(json.dumps(WAYS_ROUND[way]), update=True)
    except BoardError:
        assert await states(planner) == before
        return
    after = await states(planner)
    if way == "make it a group":
        assert after["review"] == "needs_review"
    else:
        assert after.pop("x", "waiting") in ("waiting", "needs_approval") and after == before


async def test_rewording_approved_work_voids_the_approval(planner):
    await planner.import_plan("- [ ] a: Pay 10\n  - approver: ann\n")
    await planner.acting_as("ann").approve("a")
    await planner.import_plan("- [ ] a: Pay 1000\n", update=True)
    assert await states(planner) == {"a": "needs_approval"}


@pytest.mark.parametrize(
    ("held", "lifted"),
    [
        ("## Someday\n- [ ] Pave\n", "## Next\n- [ ] Pave\n"),
        ("- [ ] Pave\n  - Status: deferred\n", "- [ ] Pave\n"),
        ("title,status\nPave,deferred\n", "title,status\nPave,\n"),
        ('{"title": "Pave", "status": "icebox"}', '{"title": "Pave", "status": "todo"}'),
    ],
)
async def test_a_hold_and_its_reason_go_however_the_plan_lifts_it(planner, held, lifted):
    await planner.import_plan(held)
    await planner.import_plan('{"key": "pave", "labels": []}', update=True)
    assert await ready(planner) == []
    assert "no longer has it on hold: pave" in said(await planner.import_plan(lifted, update=True))
    assert await tasks_of(planner) == {"pave": {"subject": "Pave", "status": "pending"}}


async def test_a_parked_task_that_the_plan_has_as_open_is_reported(planner):
    await planner.import_plan("id,title,status\na,A,blocked\n")
    account = await planner.import_plan("id,title,status\na,A,todo\n", update=True)
    assert await states(planner) == {"a": "failed"} and "retry it there: a" in said(account)


PHASES = "# Phase 1: Dig\n- [ ] A\n# Phase 2: Pour\n- [ ] B\n# Phase 3: Build\n- [ ] C\n"


@pytest.mark.parametrize(
    ("plan", "groups", "is_ready"),
    [
        ("# Phase 2: Pour\n- [ ] A\n- [ ] B\n# Phase 3: Build\n- [ ] C\n", "23", "ab"),
        ("# Phase 1: Dig\n- [ ] A\n# Phase 2\n# Phase 3: Build\n- [ ] B\n- [ ] C\n", "13", "a"),
        ("# Phase 3: Build\n- [ ] A\n- [ ] B\n- [ ] C\n", "3", "abc"),
        ("# Phase 1: Dig\n- [ ] A\n- [ ] B\n- [ ] C\n", "1", "abc"),
    ],
)
async def test_a_group_whose_tasks_have_all_moved_is_removed(planner, plan, groups, is_ready):
    await planner.import_plan(PHASES)
    account = await planner.import_plan(plan, update=True)
    assert set(await states(planner)) == {*"abc", *(f"phase-{n}" for n in groups)}
    assert sorted(await ready(planner)) == list(is_ready) and "is removed" in said(account)


async def test_an_emptied_group_that_other_work_waits_for_is_kept_and_reported(planner):
    await planner.import_plan("# Epic 1\n- [ ] A\n# Epic 2\n- [ ] B\n")
    await planner.add("mine", "Mine", depends_on=["epic-1"])
    account = await planner.import_plan("# Epic 2\n- [ ] A\n- [ ] B\n", update=True)
    assert (await states(planner))["mine"] == "waiting" and "remove it: epic-1" in said(account)


@pytest.mark.parametrize("done", ["", "a", "ab"])
@pytest.mark.parametrize("edit", [("Dig", "Excavate"), ("Phase 1", "Phase 0")])
async def test_rewording_a_heading_duplicates_no_task(planner, edit, done):
    await planner.import_plan(PHASES)
    for key in done:
        await planner.complete(key)
    before = await ready(planner)
    assert "update=True" in await refusal(planner, PHASES.replace(*edit))
    await planner.import_plan(PHASES.replace(*edit), update=True)
    assert (len(await states(planner)), await ready(planner)) == (6, before)


@pytest.mark.parametrize("noun", ["Phase", "Task"])
async def test_a_heading_that_is_a_task_may_be_reworded_until_it_begins(planner, noun):
    plan, key = f"# {noun} 1: Dig\nDeep.\n# {noun} 2: Pour\nSlowly.\n", f"{noun.lower()}-"
    await planner.import_plan(plan)
    await planner.import_plan(plan.replace("Pour", "Fill"), update=True)
    assert list(await states(planner)) == [key + "1", key + "2"]
    assert (await planner.task(key + "2")).subject == f"{noun} 2: Fill"
    await planner.complete(key + "1")
    await planner.import_plan(plan.replace("Pour", "Fill").replace("Dig", "Survey"), update=True)
    assert (await states(planner))[key + "1-2"] == "ready"  # it may be new work under an old number


async def test_an_update_names_the_open_tasks_that_have_left_the_plan(planner):
    await planner.add("other", "From another plan")
    await planner.import_plan(PHASES, prefix="x")
    plan = PHASES.replace("# Phase 2: Pour\n- [ ] B\n", "")
    account = await planner.import_plan(plan, prefix="x", update=True)
    assert account.assumed[-1].endswith("stays as it is: x-phase-2, x-b")
    assert (await states(planner))["x-b"] == "waiting"


async def test_phases_may_change_places(planner):
    await planner.add("permit", "Permit")
    first, second = "# Phase 1: Dig\n- [ ] A\n", "# Phase 2: Pour\n- [ ] B\n"
    await planner.import_plan(first + second)
    await planner.update("phase-2", depends_on=["phase-1", "permit"])
    await planner.import_plan(second + first, update=True)
    tasks = await tasks_of(planner)
    assert [tasks[key]["dependsOn"] for key in ("phase-1", "phase-2")] == [["phase-2"], ["permit"]]
