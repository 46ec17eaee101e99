import pytest

from tests.cli.support import as_process, finish, start, towerdo
from tests.support import lines, upsert


def keys(ran):
    return [task["key"] for task in ran.json]


def test_a_task_goes_from_planned_to_completed_and_hands_on_its_result(cli):
    assert cli("add", "parse", "Parse it").ok
    assert cli("add", "docs", "Document it", "--depends-on", "parse").ok
    assert keys(cli("ready", "--json")) == ["parse"]
    assert cli("next", "--as", "coder-1").ok == "Claimed parse: Parse it\n"
    assert cli("note", "parse", "-", input="Two\nlines").ok
    assert cli(
        "done", "parse", "-c", "a,b.py", "-c", "c.py", "-r", "A Header", "--as", "coder-1"
    ).ok

    parse, docs = (cli("show", key, "--json").json for key in ("parse", "docs"))
    assert (parse["owner"], parse["changedFiles"]) == ("coder-1", ["a,b.py", "c.py"])
    assert [note["body"] for note in parse["notes"]] == ["Two\nlines", "A Header"]
    assert (parse["result"], parse["neededBy"]) == ("A Header", ["docs"])
    assert docs["dependencyResults"] == {"parse": "A Header"}
    assert keys(cli("wait", "parse", "--json")) == ["parse"]


def test_a_parked_task_is_retried_and_a_claim_released(cli):
    assert cli("add", "a", "A").ok
    assert cli("claim", "a").ok
    assert cli("fail", "a", "No samples", "--json").json["status"] == "blocked"
    assert "parked" in cli("wait", "a").refusal
    assert "--as tower" in cli("retry", "a", "--as", "coder-1").refusal
    assert cli("retry", "a", "--as", "tower", "--json").json["owner"] is None
    assert cli("claim", "a").ok
    released = cli("release", "a", "--json").json
    assert (released["status"], released["owner"]) == ("pending", None)


def test_of_several_processes_with_one_label_one_gets_the_task(cli, location):
    assert cli("add", "a", "A").ok
    racers = [start("claim", "a", "--as", "coder-1", board=location) for _ in range(4)]
    assert sorted(finish(racer).code for racer in racers) == [0, 1, 1, 1]


def test_edit_keeps_what_is_left_out_and_clears_what_is_empty(on_file):
    assert on_file("add", "a", "A", "-d", "Long", "-l", "x, y", "--scope", "{a,b}/**", "-p", 1).ok
    task = on_file("edit", "a", "--subject", "B", "-p", 0, "--json").json
    assert (task["subject"], task["priority"], task["description"]) == ("B", 0, "Long")
    assert (task["labels"], task["scope"]) == (["x", "y"], ["{a,b}/**"])
    task = on_file("edit", "a", "-d", "", "--scope", "", "--json").json
    assert (task["description"], task["scope"], task["labels"]) == (None, [], ["x", "y"])
    assert on_file("edit", "a").code == 2


def test_edit_adjusts_a_list_without_replacing_it(cli):
    assert cli("add", "a", "A", "-l", "x,y").ok
    task = cli("edit", "a", "--add-label", "z,x", "--remove-label", "y", "--json").json
    assert task["labels"] == ["x", "z"]
    assert 'no label "y"' in cli("edit", "a", "--remove-label", "y").refusal


def test_rm_removes_all_or_none(cli):
    assert cli("add", "a", "A").ok
    assert cli("add", "b", "B", "--depends-on", "a").ok
    assert cli("add", "c", "C").ok
    assert cli("rm", "c", "a").refusal
    assert cli("rm", "a", "b", "--json").json["removed"] == ["a", "b"]
    assert keys(cli("list", "--json")) == ["c"]


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("list", "started urgent plain waits"),
        ("list --all", "started urgent plain waits newer older"),
        ("list --all -n 2", "started urgent"),
        ("list -s completed", "newer older"),
        ("list -s blocked -s in_progress", "started waits"),
        ("list --owner coder-1 --all", "started older"),
        ("list --mine", "plain"),
        ("list --mine --unowned", "urgent plain waits"),
        ("list --stale", "started"),
        ("list -l a", "urgent plain"),
        ("list -l a,b", "urgent"),
        ("list STRASSE", "waits"),
        ("list --all lexer old", "older"),
        ("ready", "urgent plain"),
        ("ready -l b", "urgent"),
    ],
)
def test_a_listing_filters_and_orders(on_file, path, command, found):
    path.write_bytes(
        lines(
            upsert("older", at=1, status="completed", owner="coder-1", scope=["src/lexer/**"]),
            upsert("newer", at=2, status="completed", scope=["src/lexer/**"]),
            upsert("plain", owner="planner", labels=["a"]),
            upsert("waits", dependsOn=["plain"], description="Die Straße"),
            upsert("urgent", priority=0, labels=["a", "b"]),
            upsert("started", at=3, status="in_progress", owner="coder-1"),
        )
    )
    assert keys(on_file(*command.split(), "--json")) == found.split()


def test_next_fails_when_nothing_is_ready_and_gives_up_waiting(on_file):
    assert on_file("add", "a", "A").ok
    assert "no task is ready" in on_file("next", "-l", "docs").refusal
    assert "--timeout" in on_file("next", "-l", "docs", "--timeout", "50ms").refusal
    assert "--timeout" in on_file("wait", "a", "--timeout", "50ms").refusal
    assert on_file("next", "--timeout", "0s", "--json").json["key"] == "a"
    assert on_file("next", "--resume", "--json").json["key"] == "a"


def test_waiting_commands_end_when_another_process_writes(cli, location):
    assert cli("add", "first", "First").ok
    assert cli("add", "second", "Second", "--depends-on", "first").ok
    assert cli("claim", "first").ok
    worker = start("next", "--wait", "--as", "coder-1", board=location)
    waiter = start("wait", "first", board=location)
    while not any(person["live"] for person in cli("who", "--json").json):
        assert worker.poll() is None
    assert cli("done", "first").ok
    assert finish(worker).ok == "Claimed second: Second\n"
    assert finish(waiter).ok == "Completed first: First\n"


@pytest.mark.parametrize("command", ["show", "claim", "done", "rm", "wait", "conflicts"])
def test_a_mistyped_key_gets_a_suggestion(on_file, command):
    assert on_file("add", "parser", "Parse").ok
    assert 'did you mean "parser"' in on_file(command, "prser").refusal


def test_input_that_is_not_utf8_is_refused_and_a_bom_is_dropped(on_file):
    assert on_file("add", "a", "A", "-d", "-", input=b"\xff").code == 2
    added = on_file("add", "a", "A", "-d", "-", "--json", input="\ufeffé\r\n".encode())
    assert added.json["description"] == "é"


def test_the_label_is_the_option_else_the_configured_one_else_the_user(path):
    def label(*options):
        return as_process("config", "identity", *options, board=path, env={"LOGNAME": "ops"}).ok

    assert label() == "ops\n"
    assert towerdo("config", "identity", "reviewer", board=path).ok
    assert (label(), label("--as", "coder-1")) == ("reviewer\n", "coder-1\n")
