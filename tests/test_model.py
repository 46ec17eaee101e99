"""Random calls from two sessions must do to a real board just what they do to a naive model.

MODEL_RUNS=2000 makes it a long campaign.
"""

import os
from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import count

import pytest
from anyio.from_thread import start_blocking_portal
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.model import BLANK, DAY, MESSAGES_KEPT, Model, Refused, is_open
from tests.support import Clock
from towerdo_async import BoardError, open_board
from towerdo_async.core import limits

# "coder-2" is only ever an alias, of either session, so it is live only now and then.
SESSIONS = ["planner", "coder-1"]
LABELS = [*SESSIONS, "coder-2", "tower"]

callers = st.sampled_from([(s, label) for s in SESSIONS for label in (s, "coder-2", "tower")])
keys = st.sampled_from("abcd")
owners = st.sampled_from([None, *LABELS, "absent"])


def some(values, most):
    return st.lists(values, max_size=most, unique=True).map(tuple)


FIELDS = {
    "status": st.sampled_from(["pending", "pending", "in_progress", "completed", "blocked"]),
    "owner": owners,
    "depends_on": some(keys, 2),
    "blocked_by": some(st.just("review"), 1),
    "changed_files": some(st.just("a.py"), 1),
    "priority": st.integers(1, 3),
    "labels": some(st.sampled_from("xy"), 2),
}
fields = some(st.sampled_from(list(FIELDS)), 2).flatmap(
    lambda names: st.fixed_dictionaries({name: FIELDS[name] for name in names})
)
whole = st.fixed_dictionaries({"subject": st.sampled_from("ST"), "status": FIELDS["status"]})
rows = st.dictionaries(keys, st.tuples(whole | st.just({}), fields), max_size=3).map(
    lambda named: [{"key": key, **base, **extra} for key, (base, extra) in named.items()]
)


class Machine(RuleBasedStateMachine):
    def __init__(self, portal, location):
        super().__init__()
        self.portal, self.location, self.clock = portal, location, Clock()
        self.model, self.boards, self.exits = Model(self.clock.now), {}, {}
        self.finding_ids, self.subjects = [], map(str, count())
        self.reopen("planner")
        # With the longest window, a session is live exactly while it is open.
        self.configure({"live_window": 3650 * DAY, **self.model.settings})
        self.both(("planner", "planner"), "add", key="a", subject="S")
        self.reopen("coder-1")

    def teardown(self):
        for stack in self.exits.values():
            stack.close()

    def call(self, who, verb, *arguments, **options):
        board = self.boards[who[0]].acting_as(who[1])
        return self.portal.call(partial(getattr(board, verb), *arguments, **options))

    def compare(self, who, modelled, real):
        self.model.session, self.model.caller = who
        self.model.sessions[who[0]]["labels"].add(who[1])
        try:
            modelled()
        except Refused as reasons:
            with pytest.raises(BoardError) as caught:
                real()
            assert caught.type.__name__ in reasons.args, caught.value
            return None
        return real()

    def both(self, who, verb, *arguments, **options):
        modelled = partial(getattr(self.model, verb), *arguments, **options)
        return self.compare(who, modelled, partial(self.call, who, verb, *arguments, **options))

    @rule(who=callers, rows=rows, keep=some(keys, 4), lag=st.sampled_from([0, 0, 0, 1, None]))
    def replace(self, who, rows, keep, lag):
        kept = [key for key in keep if key in self.model.tasks]
        rows = rows + [{"key": key} for key in kept if all(row["key"] != key for row in rows)]
        revision = None if lag is None else self.model.revision - lag
        self.both(who, "replace", rows, base_revision=revision)

    @rule(who=callers, rows=rows, remove=some(keys, 1))
    def apply(self, who, rows, remove):
        self.both(who, "apply", rows, remove=remove)

    @rule(who=callers, plan=st.dictionaries(keys, fields, min_size=1))
    def add(self, who, plan):
        for key, given in plan.items():
            self.both(who, "add", key=key, subject="S", **given)

    @rule(who=callers, key=keys, given=fields)
    def update(self, who, key, given):
        self.both(who, "update", key, **given)

    @rule(who=callers, key=keys)
    def adopt(self, who, key):
        self.both(who, "update", key, owner=who[1])

    @rule(who=callers, key=keys, verb=st.sampled_from(["claim", "release", "retry", "remove"]))
    def move(self, who, key, verb):
        self.both(who, verb, key)

    @rule(who=callers, labels=some(st.sampled_from("xy"), 1))
    def claim_next(self, who, labels):
        before = self.model.revision
        task = self.both(who, "claim_next", labels=labels)
        assert (task is None) == (self.model.revision == before)

    @rule(who=callers, key=keys, files=FIELDS["changed_files"], told=st.booleans())
    def complete(self, who, key, files, told):
        result = next(self.subjects) if told else None
        self.both(who, "complete", key, changed_files=files, result=result)

    @rule(who=callers, key=keys, verb=st.sampled_from(["note", "fail"]))
    def explain(self, who, key, verb):
        self.both(who, verb, key, next(self.subjects))

    @rule(who=callers, recipients=st.lists(owners, max_size=4), key=st.none() | keys)
    def send(self, who, recipients, key):
        for to in recipients:
            to = to if to in self.model.owners() | {"tower"} else "all"
            self.both(who, "send", to, next(self.subjects), "Text", task_key=key)

    @rule(who=callers, everything=st.booleans(), limit=st.integers(1, 3))
    def inbox(self, who, everything, limit):
        self.model.caller = who[1]
        subjects, wrote = self.model.inbox(everything, limit)
        if wrote:
            self.model.sessions[who[0]]["labels"].add(who[1])
        page = self.call(who, "inbox", all=everything, limit=limit)
        assert [message.subject for message in page] == subjects

    @rule(who=callers)
    def file_finding(self, who):
        real = partial(self.call, who, "file_finding", "bug", "Title", "Text")
        if filed := self.compare(who, self.model.file_finding, real):
            self.finding_ids.append(filed.id)

    @rule(
        who=callers,
        back=some(st.integers(1, 3), 2),
        status=st.sampled_from(["accepted", "open", "snoozed", "rejected", "done"]),
        reason=st.sampled_from(["Why", "Why", None]),
        owner=st.sampled_from([None, None, "coder-2"]),
    )
    def update_findings(self, who, back, status, reason, owner):
        positions = [-n for n in back or [1] if n <= len(self.finding_ids)]
        ids = [self.finding_ids[position] for position in positions]
        modelled = partial(self.model.update_findings, positions, status, reason, owner)
        real = partial(self.call, who, "update_findings", ids, status, reason=reason, owner=owner)
        self.compare(who, modelled, real)

    @rule(span=st.sampled_from([1, DAY // 4, DAY // 4 + 1, 7 * DAY, 15 * DAY]))
    def let_time_pass(self, span):
        self.clock.now = self.model.now = self.clock.now + span

    @rule(
        changes=st.dictionaries(
            st.sampled_from(["max_open_tasks", "max_open_findings"]), st.integers(1, 4)
        )
    )
    def configure(self, changes):
        self.model.settings |= changes
        self.call(("planner", "tower"), "configure", **changes)

    @rule(session=st.sampled_from(SESSIONS))
    def compact(self, session):
        assert self.call((session, "tower"), "compact").revision == self.model.revision
        # A snapshot line is its owner's, so a task never started has a clock from then on.
        for key in self.model.tasks:
            if self.model.tasks[key]["owner"]:
                self.model.touched.setdefault(key, self.model.updated[key])

    @rule(session=st.sampled_from(SESSIONS))
    def reopen(self, session):
        self.exits.setdefault(session, ExitStack()).close()
        opening = open_board(self.location, identity=session, clock=self.clock)
        context = self.portal.wrap_async_context_manager(opening)
        self.boards[session] = self.exits[session].enter_context(context)
        self.model.open(session)

    @invariant()
    def every_session_sees_the_model(self):
        self.portal.call(self.check)

    async def check(self):
        model = self.model
        for board in self.boards.values():
            view = await board.view()
            assert (view.revision, view.skipped) == (model.revision, 0)
            assert list(view.tasks) == sorted(model.tasks, key=model.updated.get)
            for key, task in view.tasks.items():
                names = ["key", "subject", "status", *BLANK]
                assert {name: getattr(task, name) for name in names} == model.tasks[key]
                assert task.updated_at == model.updated[key]
                assert view.is_blocked(key) == model.is_blocked(model.tasks[key])
                assert view.result(key) == model.results.get(key)
                notes = [(note.subject, note.sender, note.body) for note in view.notes(key)]
                assert notes == model.notes.get(key, [])
            pending = (k for k, t in model.tasks.items() if t["status"] == "pending")
            ready = model.by_rank(k for k in pending if not view.is_blocked(k))
            assert [task.key for task in view.ready] == ready
            assert view.counts == Counter(task["status"] for task in model.tasks.values())
            mail = [(m.subject, set(m.read_by)) for m in view.messages.values() if not m.is_note]
            assert mail == [(m["subject"], m["read_by"]) for m in model.mail]
            findings = [(f.status, f.owner, f.at) for f in view.findings.values()]
            assert findings == [tuple(f.values()) for f in model.findings]
            for label in LABELS:
                assert await board.acting_as(label).unread() == model.unread(label)
            counts = (await board.digest())["counts"]
            assert +Counter(counts["findings"]) == Counter(map(model.state, model.findings))
            assert counts["tasks"]["open"] == sum(map(is_open, model.tasks.values()))


def test_board_behaves_as_the_model_does(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGES_KEPT", MESSAGES_KEPT)
    locations = (tmp_path / str(number) / "board.jsonl" for number in count())
    runs = int(os.environ.get("MODEL_RUNS", "25"))
    with start_blocking_portal() as portal:
        run_state_machine_as_test(
            lambda: Machine(portal, next(locations)),
            settings=settings(max_examples=runs, stateful_step_count=60),
        )
