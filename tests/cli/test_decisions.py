"""Gates, questions, cancelling and needs through the commands, and who may settle them."""

import json
import re
import shlex
import time
from functools import partial

import pytest

from tests.cli.support import finish, on_terminal, start, towerdo
from tests.support import lines, mail, upsert
from towerdo_async.core.limits import DAY

ANN = {"LOGNAME": "ann"}


@pytest.fixture
def script(path):
    """Ann's commands with no identity named, and no terminal."""
    return partial(towerdo, board=path, env=ANN)


@pytest.fixture
def person(path):
    """Ann's commands at a terminal."""
    return partial(on_terminal, board=path, env=ANN | {"NO_COLOR": "1"})


def do(run, *commands):
    for command in commands:
        assert run(*shlex.split(command)).ok


def state(run, key):
    return run("show", key, "--json").json["state"]


def one_of_each_need(run):
    do(run, "add go Go --approver bob", "add draft Draft --reviewer critic", "add q Q", "add f F")
    do(run, "done draft -r 'The text' --as bot", "ask q 'Which one?' --as bot")
    do(run, "claim f --as bot", "fail f 'Disk full' --as bot")


def test_each_need_has_its_reason_and_a_command_that_settles_it(cli):
    one_of_each_need(cli)
    assert cli("needs").ok == ""
    assert [need["key"] for need in cli("needs", "--as", "critic", "--json").json] == ["draft"]
    found = cli("needs", "--as", "tower", "--json").json
    assert [(need["kind"], need["text"]) for need in found] == [
        ("approval", "Go"),
        ("review", "The text"),
        ("question", "Which one?"),
        ("failure", "Disk full"),
    ]
    shown = cli("needs", "--as", "tower").ok
    assert "  | Disk full\n  towerdo retry f --as tower\n" in shown
    do(cli, *(need["commands"][0].removeprefix("towerdo ") for need in found))
    assert cli("needs", "--as", "tower", "--json").json == []
    assert [state(cli, key) for key in ("go", "draft", "q", "f")] == [
        "ready",
        "done",
        *["ready"] * 2,
    ]


@pytest.mark.parametrize("choice", [0, 1])
def test_an_abandoned_task_is_released_or_done_for_its_owner(script, path, choice):
    path.write_bytes(lines(upsert("a", at=1, owner="o'brien")))
    (need,) = script("needs", "--json").json
    assert need["kind"] == "abandoned"
    do(script, need["commands"][choice].removeprefix("towerdo "))
    assert (script("needs").ok, state(script, "a")) == ("", ["ready", "done"][choice])


def test_needs_stays_short_and_says_so(script, path):
    path.write_bytes(lines(*(upsert(f"t{n}", status="blocked") for n in range(50))))
    ran = script("needs")
    assert (ran.ok.count("towerdo retry"), "needs --all" in ran.err) == (20, True)
    assert script("needs", "--all").ok.count("towerdo retry") == 50
    assert len(script("needs", "--json").json) == 50
    assert "and 40 more: towerdo needs --all" in script("status").ok


def test_follow_prints_each_need_once_as_it_comes(cli, location):
    do(cli, "add a A --approver bob", "add b B")
    follower = start("needs", "--follow", "--json", "--as", "tower", board=location)
    try:
        seen = [json.loads(follower.stdout.readline())]
        for commands in (["note a Hello", "fail b Once"], ["retry b", "fail b Twice"]):
            do(cli, *commands)
            seen.append(json.loads(follower.stdout.readline()))
    finally:
        follower.terminate()
    assert [need["text"] for need in seen] == ["A", "Once", "Twice"]
    assert finish(follower)[:2] == (143, "")


def test_a_script_sees_towers_needs_but_must_say_as_tower(script):
    one_of_each_need(script)
    assert script("needs").ok.count("--as tower") == 7
    for command in ("approve go", "reject draft No", "answer q This", "retry f", "cancel f No"):
        assert "--as tower" in script(*command.split()).refusal


def test_a_person_at_a_terminal_stands_in_for_tower(script, person):
    one_of_each_need(script)
    assert "--as" not in person("needs").ok
    assert person("approve", "go", "--as", "ann").code == 1
    assert person("release", "f").code == 1
    do(person, "approve go", "reject draft No", "answer q This", "retry f", "cancel draft No")
    assert [state(script, key) for key in ("go", "q", "f", "draft")] == [
        *["ready"] * 3,
        "cancelled",
    ]


def test_a_person_decides_in_their_own_name_and_not_on_their_own_work(script, person):
    do(script, "add q Q", "ask q Why --to ann --as bot", "add d D --reviewer ann", "done d")
    do(person, "answer q Because")
    assert script("show", "q", "--json").json["handover"][-1]["from"] == "ann"
    assert "your own work" in person("approve", "d").out


@pytest.mark.parametrize("marker", ["CODEX_SESSION_ID", "GEMINI_CLI"])
def test_an_agent_is_no_person(script, path, marker):
    do(script, "add go Go --approver bob", "send tower Hello --as bot")
    agent = partial(on_terminal, board=path, env={marker: "1"})
    refused = agent("approve", "go")
    assert (refused.code, "--as tower" in refused.out) == (1, False)
    assert "Hello" not in agent("inbox").ok


def test_a_person_sees_towers_mail_and_reads_it_only_at_a_terminal(script, person):
    def new():
        return [m["subject"] for m in script("inbox", "--new", "--json").json]

    do(script, "add a A", "send tower Stuck --as bot", "send ann Hello --as bot")
    assert "1 unread message for tower" in script("status").ok
    assert "for tower" not in script("status", "--as", "ann").ok
    assert [new(), new()] == [["Hello", "Stuck"], ["Stuck"]]
    assert "--timeout" in script("inbox", "--timeout", "50ms").refusal  # or a loop would spin
    assert "new Stuck" in person("inbox").ok
    assert new() == []


def test_a_waiting_person_is_woken_by_mail_to_tower(script, path):
    do(script, "add a A --as bot")
    waiter = start("inbox", "--wait", board=path, env=ANN)
    while waiter.poll() is None:
        do(script, "send tower Stuck --as bot")
        time.sleep(0.2)
    assert "new Stuck" in finish(waiter).ok


def test_inbox_says_how_much_all_would_add(on_file, path):
    long_ago = int(time.time() * 1000) - 20 * DAY
    path.write_bytes(lines(*(mail(f"m-{n}", "planner", by="bot", at=long_ago) for n in range(60))))
    ran = on_file("inbox", "--peek", "-n", 100, "--json")
    more = int(re.search(r"--all would add (\d+)", ran.err)[1])
    everything = on_file("inbox", "--all", "-n", 100, "--json")
    assert (len(ran.json) + more, len(everything.json), everything.err) == (60, 60, "")


def test_approve_goes_on_past_a_key_that_is_refused(on_file):
    do(on_file, *(f"add {key} X --approver planner" for key in "ac"), "add b X --approver bob")
    ran = on_file("approve", "a", "b", "c")
    assert (ran.out, '"bob"' in ran.refusal) == ("Approved a: X\nApproved c: X\n", True)
    assert "towerdo needs" in on_file("approve", "a").refusal


def test_rejected_work_is_void_and_its_next_holder_is_told_why(cli):
    do(cli, "add d Draft --reviewer critic", "add e Edit --depends-on d", "claim d")
    assert cli("done", "d", "-r", "First try").ok == "Handed in d: Draft\n"
    do(cli, "reject d 'Too short' --as critic")
    assert "Too short" in cli("claim", "d").ok
    task, shown = cli("show", "d", "--json").json, cli("show", "d").ok
    assert (task["result"], [a["outcome"] for a in task["attempts"]]) == (None, ["rejected", None])
    assert shown.index("Rejection by critic") < shown.index("Void result by planner")
    assert "Result" not in shown + cli("show", "e").ok


def test_cancelled_work_is_never_shown_as_done(cli):
    do(cli, "add g G --group", *(f"add {key} X --parent g" for key in "abc"), "done a")
    do(cli, "add later Later --depends-on b")
    assert "--cascade" in cli("cancel", "b", "Dropped").refusal
    assert cli("cancel", "b", "c").code == 2  # the reason was forgotten
    closed = cli("cancel", "b", "Dropped", "--cascade", "--json").json
    assert {task["key"]: task["state"] for task in closed} == dict.fromkeys(
        ["b", "later"], "cancelled"
    )
    assert "1/2 done, 1 cancelled" in cli("list").ok
    assert "1 done, 2 cancelled" in cli("status").ok
    assert [task["key"] for task in cli("list", "-s", "done", "--json").json] == ["a"]
    assert "is cancelled" in cli("wait", "b").refusal
    assert cli("retry", "b", "--json").json["state"] == "ready"
    assert len(cli("cancel", "b", "c", "-r", "Both", "--json").json) == 2


def test_status_leads_with_needs_and_tells_failures_from_waiting(on_file):
    do(on_file, "add f F", "add w W --depends-on f", "add r R", "fail f 'Disk full'")
    assert "\nFailed\n  f  F  now  Disk full\n" in on_file("status").ok
    shown = on_file("status", "--as", "tower").ok
    assert "1 failed, 0 running, 1 ready, 1 waiting" in shown
    assert shown.index("failure  f") < shown.index("Ready") < shown.index("Waiting")


def test_wait_ends_when_a_dependency_fails_and_not_at_a_question(cli, location):
    do(cli, "add g G --group", "add a A --parent g", "add b B --depends-on g")
    do(cli, "add c C --parent b", "add other O", "fail other No", "ask a Why")
    assert "--timeout" in cli("wait", "c", "--timeout", "100ms").refusal
    waiter = start("wait", "c", board=location)
    do(cli, "answer a So --as tower", "fail a Broken")
    assert 'task "c" waits for "a", which has failed' in finish(waiter).refusal


def test_a_blocker_refuses_work_and_the_remedy_clears_it(on_file):
    do(on_file, "add pay Pay --blocked-by 'the treasurer must agree'")
    for verb in ("claim", "done"):
        refusal = on_file(verb, "pay", "--as", "bot").refusal
        assert "treasurer" in refusal
    do(on_file, refusal.partition("towerdo ")[2], "done pay --as bot")


def test_a_claim_says_how_many_were_lost_and_the_fourth_parks_the_task(on_file):
    do(on_file, "config takeover-after 1ms --as tower", "add jam Jam")
    claims = [on_file("next", "--as", f"bot-{number}") for number in range(4)]
    assert [claim.ok.splitlines()[1:] for claim in claims[:3]] == [
        [],
        ["1 earlier claim was lost: towerdo show jam"],
        ["2 earlier claims were lost: towerdo show jam"],
    ]
    assert '"jam" is parked: failed after 3 attempts' in claims[3].refusal
    assert on_file("show", "jam").ok.count("lost after") == 3


def test_show_is_bounded_but_for_the_tasks_own_result(on_file, path):
    many = [upsert(f"t{n}", dependsOn=["b"]) for n in range(200)]
    path.write_bytes(lines(upsert("a"), upsert("b", dependsOn=["a"]), *many))
    do(on_file, f"done a -r {'x' * 50_000}")
    assert "x" * 50_000 in on_file("show", "a").ok
    shown = on_file("show", "b").ok
    assert (len(shown) < 3_000, "and 180 more" in shown, "towerdo show a" in shown) == (True,) * 3
    assert len(on_file("show", "b", "--all").ok) > 50_000


def test_the_board_that_was_probably_meant_is_named_until_this_one_exists(tmp_path, monkeypatch):
    (tmp_path / "project" / "part").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    do(towerdo, "add top Top")
    monkeypatch.chdir("part")
    for command in ("list", "show top", "add a A"):
        assert "towerdo use" in towerdo(*command.split()).err
    assert (towerdo("list").err, towerdo("status").ok.count("towerdo use")) == ("", 1)


@pytest.mark.parametrize("command", ["needs", "report", "run -- true"])
def test_a_suggested_command_names_an_identity_only_if_it_needs_one(script, person, command):
    do(script, "add mine Mine --approver ann", "add theirs Theirs --approver bob")

    def suggested(run):
        shown = run(*command.split()).out
        return re.findall(r"towerdo approve (\w+(?: --as \w+)?)", shown)

    assert suggested(person) == ["mine", "theirs"]
    assert suggested(script) == ["mine", "theirs --as tower"]


@pytest.mark.parametrize("command", ["report", "run -- true"])
def test_a_named_caller_at_a_terminal_is_suggested_a_command_that_works(script, path, command):
    do(script, "add go Go --approver bob")
    named = partial(on_terminal, board=path, env={"TOWERDO_IDENTITY": "lead", "NO_COLOR": "1"})
    (suggested,) = re.findall(r"towerdo (approve go(?: --as \w+)?)", named(*command.split()).out)
    do(named, suggested)
    assert state(script, "go") == "ready"


def test_a_run_and_its_report_count_no_group_as_a_task(script):
    do(script, "add all All --group", "add a A --parent all", "add b B --parent all --approver bob")
    assert "1 task done, 1 left." in script("run", "--", "true").out
    assert "1 of 2 tasks done" in script("report").ok
