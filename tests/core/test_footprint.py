"""A commit that no missed commit conflicts with is the one that a fresh fold would have given."""

import random
import re
from collections import Counter

import pytest
from msgspec.structs import replace

from tests.support import NOW
from towerdo_async import BoardError, Settings
from towerdo_async.core.board_state import BoardState, Log
from towerdo_async.core.events import encode
from towerdo_async.core.footprint import Recorder
from towerdo_async.core.indexes.queues import Selection
from towerdo_async.core.log.fold import Fold, Savepoint
from towerdo_async.core.rules import cancelling, claims, decisions, mail, outcomes, tasks
from towerdo_async.core.session import Session

SESSION = Session("planner", NOW)
SETTINGS = Settings().changed({"max_open_tasks": 14})
WORKER = claims.Want(looks_for_lost=False)
RUNNER = replace(WORKER, selection=Selection(is_runner=True))


def state(fold, now=NOW):
    return BoardState(fold, now, SETTINGS, SESSION, lambda: Log("here", 0), tuple)


def folded(commits):
    fold = Fold()
    for lines, _ in commits:
        if lines:
            fold.read(lines)
    return fold


def decide(commits, rules, now=NOW, spread=0):
    """The lines and the footprint of `rules` after `commits`, and what each returned or raised."""
    fold = folded(commits)
    Savepoint(fold)
    recorder = Recorder(fold)
    board, lines, answers = recorder.watch(state(recorder.fold, now)), b"", []
    board.spread = spread
    for rule in rules:
        try:
            events, answer = rule(board)
        except BoardError as error:
            events, answer = [], type(error)
        fold.append(events)
        lines += encode(events)
        answers.append(answer)
    has_refusal = any(isinstance(answer, type) for answer in answers)
    return lines, recorder.footprint(has_refusal=has_refusal), answers


def conflicts(footprint, missed):
    return any(
        lines and (None in (footprint.reads, other.writes) or {*footprint.reads} & {*other.writes})
        for lines, other in missed
    )


def add(key, **fields):
    return lambda board: tasks.add(board, "planner", [{"key": key, "subject": key, **fields}])


def claim(key, by="ann"):
    return lambda board: claims.claim(board, by, key)


def complete(key, by="ann"):
    return lambda board: outcomes.complete(board, by, key, (), "Done")


def claim_next(by="bob"):
    return lambda board: claims.claim_next(board, by, WORKER)


def send(to):
    return lambda board: mail.send(board, "bob", to, "Hello", "Text", None)


def merges(setup, missed, ours, spread=0):
    commits = [decide([], setup)[:2]]
    return not conflicts(decide(commits, ours, spread=spread)[1], [decide(commits, missed)[:2]])


FLAT = [add(key) for key in "abcde"]
GROUP = [add("g", group=True), *(add(key, parent="g") for key in "abcde")]
GATED = [add(key, reviewer="critic") for key in "abcde"]


@pytest.mark.parametrize("plan", [FLAT, GROUP, GATED])
def test_workers_that_finish_one_task_and_claim_another_merge(plan):
    setup = [*plan, claim("a"), claim("b", "bob")]
    theirs, ours = [complete("a"), claim_next("ann")], [complete("b", "bob"), claim_next()]
    assert merges(setup, theirs, ours, spread=1)
    assert not merges(setup, theirs, ours, spread=0)


@pytest.mark.parametrize("other", [add("new"), send("planner"), complete("e")])
def test_a_claim_merges_with_ordinary_writes_either_way(other):
    assert merges(FLAT, [other], [claim_next()])
    assert merges(FLAT, [claim_next()], [other])


def test_a_claim_conflicts_with_whatever_may_have_readied_a_better_task():
    urgent = add("urgent", priority=0, depends_on=["d", "e"])
    assert not merges([*FLAT, urgent], [complete("e")], [claim_next()])
    assert not merges(FLAT, [add("urgent", priority=0)], [claim_next()])
    assert not merges(FLAT, [add("yours", owner="bob")], [claim_next()])


def test_a_claim_conflicts_with_a_change_to_what_its_parent_waited_for():
    plan = [add("x"), complete("x"), add("g", group=True, blocked_by=["x"]), add("a", parent="g")]

    def reopen(board):
        return tasks.update(board, "tower", [{"key": "x", "status": "pending"}])

    assert not merges(plan, [reopen], [claim_next()])


def test_the_last_two_subtasks_do_not_close_unaware_of_each_other():
    assert not merges([*GROUP, *map(complete, "abc")], [complete("d")], [complete("e")])


def test_what_the_recorder_does_not_know_is_the_whole_board():
    for read in (lambda b: b.fold.revision, lambda b: b.work.owned, lambda b: list(b.rows)):
        assert not merges(FLAT, [send("planner")], [lambda b, read=read: ([], read(b))])


def random_rule(chance, board):
    keys, by = list(board.rows) or ["k0"], chance.choice(["ann", "bob"])
    live = list(board.work.open) or keys
    key, other = chance.choice(live), chance.choice(chance.choice([live, keys]))
    by = (board.find(key) and board.find(key).owner) or by
    fields = dict(
        chance.sample(
            [
                ("priority", chance.randrange(4)),
                ("depends_on", [other]),
                ("depends_on", [other, key]),
                ("blocked_by", [other]),
                ("parent", other),
                ("parent", key),
                ("group", True),
                ("owner", "bob"),
                ("approver", "cy"),
                ("reviewer", "cy"),
                ("not_before", NOW + chance.randrange(200)),
                ("labels", ["optional"]),
            ],
            chance.randrange(3),
        )
    )
    return chance.choice(
        [
            *[add(f"k{chance.randrange(60)}", **fields)] * 5,
            *[claim_next(by), complete(key, by)] * 3,
            claim(key, by),
            lambda b: claims.claim_next(b, by, RUNNER) if by == "bob" else claim(other)(b),
            send(chance.choice(["ann", "cy"])),
            lambda b: tasks.update(b, "tower", [{"key": key, **fields}]),
            lambda b: tasks.update(b, by, [{"key": other, "status": "pending"}]),
            lambda b: tasks.remove(b, "tower", other),
            lambda b: claims.release(b, by, key),
            lambda b: outcomes.fail(b, by, key, "Broken"),
            lambda b: outcomes.retry(b, "tower", other),
            lambda b: outcomes.note(b, by, key, "A note"),
            lambda b: decisions.approve(b, "cy", key),
            lambda b: decisions.reject(b, "tower", other, "No"),
            lambda b: cancelling.cancel(b, "tower", [key], "Not needed", by == "ann"),
        ]
    )


def without_random_ids(lines):
    return re.sub(rb'"id":"[mrj]-[^"]*"', b"", lines)


def or_an_equal(rule, taken):
    """`rule`, but of the tasks that a claim could take first, it takes the one that it did."""

    def forced(board):
        events, best = rule(board)
        if getattr(taken, "status", None) != "in_progress" or not events or best.key == taken.key:
            return events, best
        task = board.find(taken.key)
        assert (best.priority, board.find(best.key).owner) == (task.priority, task.owner)
        assert board.state(taken.key) == "ready"
        return claims.take(board, taken.owner, task, RUNNER if taken.held else WORKER)

    return forced


def simulate(seed, steps=100):
    """Clients decide on folds that lag by a few commits. Counts what became of their commits."""
    chance, commits, fates = random.Random(seed), [], Counter()
    for now in range(NOW, NOW + steps):
        seen = max(len(commits) - chance.randrange(4), 0)
        board = state(folded(commits[:seen]), now)
        rules = [random_rule(chance, board) for _ in range(chance.choice([1, 1, 2]))]
        lines, footprint, answers = decide(commits[:seen], rules, now)
        if conflicts(footprint, commits[seen:]):
            fates["conflict"] += 1
            continue
        if seen < len(commits):
            fates["merged"] += 1
            fresh = decide(commits, map(or_an_equal, rules, answers), now)[0]
            assert without_random_ids(fresh) == without_random_ids(lines), (seed, now)
        if lines:
            commits.append((lines, footprint))
    return fates


def test_every_merged_commit_is_what_the_rules_give_on_all_that_came_before():
    fates = sum(map(simulate, range(25)), Counter())
    assert min(fates["merged"], fates["conflict"]) > 300
