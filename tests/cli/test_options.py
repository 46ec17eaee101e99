"""What `add`, `edit` and `done` take, and that it is stored as it was given."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.cli.support import as_process
from towerdo_async.cli.plan import add, edit
from towerdo_async.cli.times import parse_time
from towerdo_async.core.fields import FIELDS
from towerdo_async.core.limits import HOUR, MINUTE, VALUE_BYTES

# For each field: how it is typed, and how `show --json` then has it.
SAMPLES = {
    "subject": (["--subject", "New"], "New"),
    "description": (["--description", "Long"], "Long"),
    "owner": (["--owner", "planner"], "planner"),
    "depends_on": (["--depends-on", "#7"], ["7"]),
    "scope": (["--scope", "src/**"], ["src/**"]),
    "blocked_by": (["--blocked-by", "Rain, then wind"], ["Rain, then wind"]),
    "priority": (["--priority", "P1"], 1),
    "labels": (["--label", "a,b"], ["a", "b"]),
    "parent": (["--parent", "SHOP-4"], "shop-4"),
    "group": (["--group"], True),
    "input": (["--input", '{"n": [1, null]}'], {"n": [1, None]}),
    "not_before": (["--not-before", "2040-01-01T00:00Z"], 2_208_988_800_000),
    "approver": (["--approver", "ann"], "ann"),
    "reviewer": (["--reviewer", "bob"], "bob"),
    "status": (["--status", "In Progress"], "in_progress"),
    "changed_files": (["--status", "done", "--changed", "a.py"], ["a.py"]),
}


@pytest.mark.parametrize("field", FIELDS)
def test_every_field_can_be_set_and_is_shown(on_file, field):
    typed, shown = SAMPLES[field]
    for key in ("7", "shop-4", "edited"):
        assert on_file("add", key, "Old").ok
    assert on_file("edit", "edited", *typed).ok
    assert on_file("add", "added", *(typed[1:] if field == "subject" else ["Old", *typed])).ok
    for key in ("added", "edited"):
        assert on_file("show", key, "--json").json[FIELDS[field].wire] == shown


def test_every_list_can_be_adjusted():
    lists = {name for name, field in FIELDS.items() if field.kind == "list"}
    wanted = {f"{verb}_{name}" for verb in ("add", "remove") for name in lists}
    assert wanted <= {option.name for option in edit.params} - {o.name for o in add.params}


def test_an_empty_value_clears_each_new_field(on_file):
    assert on_file("add", "up", "Up").ok
    given = "--parent up --group --input 0 --not-before 2h --approver planner --reviewer planner"
    task = on_file("add", "a", "A", *given.split(), "--json").json
    assert task["notBefore"] == pytest.approx(time.time() * 1000 + 2 * HOUR, abs=10 * MINUTE)
    assert on_file("edit", "a", "-p", 0).ok
    kept = on_file("show", "a", "--json").json
    assert (kept["input"], kept["group"]) == (0, True)
    cleared = "--parent= --no-group --input= --not-before= --approver= --reviewer="
    assert on_file("edit", "a", *cleared.split()).ok
    task = on_file("show", "a", "--json").json
    fields = "parent", "input", "notBefore", "approver", "reviewer"
    assert ([task[name] for name in fields], task["state"]) == ([None] * 5, "ready")


def test_a_key_is_made_from_the_subject(on_file):
    made = [on_file("add", "Fix the café's door", "--json").json["key"] for _ in range(2)]
    assert made == ["fix-the-cafes-door", "fix-the-cafes-door-2"]


def test_edit_changes_several_tasks_or_none(cli):
    assert cli("add", "a", "A", "-l", "x").ok
    assert cli("add", "b", "B", "-l", "y", "--blocked-by", "rain").ok
    assert cli("add", "c", "C", "-o", "ann").ok
    assert "--as tower" in cli("edit", "a", "c", "--add-label", "no").refusal
    edited = cli("edit", "a", "b", "--add-label", "z", "--remove-blocked-by", "rain", "--json").json
    assert [(t["labels"], t["state"]) for t in edited] == [
        (["x", "z"], "ready"),
        (["y", "z"], "ready"),
    ]


def test_a_refusal_spells_a_field_as_its_option(on_file):
    assert on_file("add", "a", "A").ok
    assert "--depends-on names the task itself" in on_file("edit", "a", "--depends-on", "a").refusal
    assert "--label entry has 65 characters" in on_file("edit", "a", "-l", "x" * 65).refusal
    assert "REASON is missing or blank" in on_file("fail", "a", " ").refusal


def test_json_rows_have_a_state_and_no_internals(on_file):
    task = on_file("add", "a", "A", "--approver", "ann", "--input", "1", "--json").json
    assert (task["state"], task["status"], task["awaits"]) == ("needs_approval", "pending", "ann")
    assert not {"approved", "reviewed", "inputDigest", "overrides", "stage", "held"} & set(task)


@pytest.mark.parametrize("source", ["argument", "file", "stdin"])
def test_a_result_is_kept_exactly(on_file, path, source):
    text = "\ufeff  indented\r\n\ttab \x1b[31m é\n\n"
    if source != "argument":  # which the system limits to far less
        text += "x" * (VALUE_BYTES - len(text.encode()))
    (file := path.with_name("result")).write_bytes(text.encode())
    given = {"argument": ["-r", text], "file": ["--result-file", file], "stdin": ["-r", "-"]}
    assert on_file("add", "a", "A").ok
    assert on_file("done", "a", *given[source], input=text.encode()).ok
    assert on_file("show", "a", "--json").json["result"] == text
    assert as_process("show", "a", "--result", board=path, encoding=None).ok == text.encode()


def test_a_result_that_cannot_be_kept_exactly_is_refused(on_file):
    assert on_file("add", "a", "A").ok
    assert "1,048,576" in on_file("done", "a", "--result-file", "/dev/zero").refusal
    assert "UTF-8" in on_file("done", "a", "-r", "caf\udce9").err
    assert "UTF-8" in on_file("done", "a", "-r", "-", input=b"caf\xe9").err
    assert "has no result" in on_file("show", "a", "--result").refusal


def test_an_input_is_read_from_a_file_as_it_is_saved(on_file, path):
    value = {"pages": [1, 2], "title": "é"}
    saved = "\ufeff\n" + json.dumps(value, indent=2).replace("\n", "\r\n")
    (file := path.with_name("input.json")).write_bytes(saved.encode())
    assert on_file("add", "a", "A", "--input-file", file).ok
    assert on_file("add", "b", "B", "--input", "-", input=saved.encode()).ok
    assert [on_file("show", key, "--json").json["input"] for key in "ab"] == [value, value]
    assert "it is empty" in on_file("edit", "a", "--input", "-", input="\n").err
    assert "too deeply" in on_file("add", "c", "C", "--input", "[" * 50_000 + "]" * 50_000).err
    assert on_file("add", "c", "C", "--input", "1", "--input-file", file).code == 2


WEDNESDAY = datetime(2030, 1, 30, 14, 30)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("90m", timedelta(minutes=90)),
        ("in 2 Hours", timedelta(hours=2)),
        ("+1d 30 min", timedelta(days=1, minutes=30)),
        ("now", timedelta()),
        ("18:00", datetime(2030, 1, 30, 18)),
        ("9:15", datetime(2030, 1, 31, 9, 15)),
        ("12am", datetime(2030, 1, 31)),
        ("today 3 PM", datetime(2030, 1, 30, 15)),
        ("tomorrow", datetime(2030, 1, 31)),
        ("tomorrow at noon", datetime(2030, 1, 31, 12)),
        ("9am tomorrow", datetime(2030, 1, 31, 9)),
        ("Friday", datetime(2030, 2, 1)),
        ("wed 9:00", datetime(2030, 2, 6, 9)),
        ("2030-03-01", datetime(2030, 3, 1)),
        ("2030-03-01 9:05", datetime(2030, 3, 1, 9, 5)),
        ("2030-03-01t09:00:30+02:00", datetime(2030, 3, 1, 7, 0, 30, tzinfo=UTC)),
        ("2030-03-01 09:00 UTC", datetime(2030, 3, 1, 9, tzinfo=UTC)),
        ("1900000000", 1_900_000_000_000),
        ("1900000000123", 1_900_000_000_123),
    ],
)
def test_a_time_is_read_as_people_type_it(typed, meant):
    local = meant.astimezone() if isinstance(meant, datetime) else meant
    assert parse_time(typed, WEDNESDAY) == local


@pytest.mark.parametrize(
    "typed", ["9", "3/4/2030", "25:00", "13pm", "2030-02-30", "2 months", "at"]
)
def test_a_time_with_no_single_meaning_is_refused(typed):
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(typed, WEDNESDAY)


def test_a_time_without_a_zone_is_local(path):
    options = "--not-before", "2040-01-01 09:00", "--json"
    task = as_process("add", "A", *options, board=path, env={"TZ": "JST-9"}).json
    assert task["notBefore"] == datetime(2040, 1, 1, tzinfo=UTC).timestamp() * 1000


@pytest.mark.parametrize("option", ["--location", "--fix"])
def test_a_refused_finding_names_the_option_at_fault(on_file, option):
    refusal = on_file("finding", "add", "Title", option, "x" * 5_000).refusal
    assert refusal.startswith(f"Error: {option} has 5,000 characters")


def test_a_refused_run_names_the_option_at_fault(on_file):
    assert on_file("run", "--timeout", "0s", "--", "true").refusal.startswith("Error: --timeout ")


@pytest.mark.parametrize("command", ["show", "log", "graph", "restore"])
def test_a_key_may_be_typed_as_in_a_tracker(on_file, command):
    assert on_file("add", "shop-4", "Pay").ok and on_file("edit", "shop-4", "--subject", "Ship").ok
    assert "shop-4" in on_file(command, "#SHOP-4").ok
