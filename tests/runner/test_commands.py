"""`towerdo run` with a plain command, and the same from Python."""

import json
import sys

import anyio
import pytest

from tests.cli.support import HOSTILE, finish, is_inert, on_terminal, start, towerdo
from tests.runner.support import script, until
from towerdo_async import InvalidInput, open_board
from towerdo_async.agents import BrokenSetup, PlanStalled, run_commands, task_output


def test_a_command_gets_its_task_and_its_output_is_the_result(project):
    project.add("first")
    project.add("second", depends_on=["first"])
    agent = 'cat > "$SCRATCH/$TOWERDO_TASK"; echo aside >&2; echo "  $TOWERDO_IDENTITY wrote é"'
    assert project.run(agent).ok
    assert project.view().result("first") == "  runner-1 wrote é\n"
    prompt = (project.scratch / "second").read_text()
    assert "Do second" in prompt and "runner-1 wrote é" in prompt
    kept = towerdo("output", "first").ok
    assert "aside" in kept and "wrote é" in kept


def test_a_tasks_text_reaches_no_shell(project):
    text = "$(touch made) `touch made`; touch made\n' \" && touch made"
    project.add("a", subject="$(touch made)", description=text)
    assert project.run("cat", "--worktree", "--verify", "test ! -e made").ok
    assert "$(touch made)" in project.view().result("a")
    assert list(project.merged()) == ["shared.txt"] and not (project.root / "made").exists()


def test_a_failure_is_tried_again_with_its_error_and_each_attempts_output_is_kept(project):
    project.add("a")
    assert project.run('grep -q "disk on fire" || { echo disk on fire >&2; exit 3; }').ok
    assert project.errors("a") == ["sh exited with status 3: disk on fire"]
    assert "disk on fire" in towerdo("output", "a", "--attempt", 1).ok
    assert "disk on fire" not in towerdo("output", "a").ok
    assert "from 1 to 2" in towerdo("output", "a", "--attempt", 3).refusal


@pytest.mark.parametrize("options", [(), ("--worktree",)])
def test_what_a_command_does_to_its_own_task_stands(project, options):
    project.add("fails", "asks", "splits")
    agent = """case $TOWERDO_TASK in
        fails) towerdo fail fails "No such API";;
        asks) grep -q Blue || towerdo ask asks "Which colour?";;
        splits) grep -q "did part" || towerdo add part Part --parent splits;;
    esac; echo "$TOWERDO_TASK" >> "$SCRATCH/ran"; printf "did $TOWERDO_TASK" """
    ran = project.run(agent, "-j", 3, "--attempts", 1, *options)
    assert ran.code == 1 and "Which colour?" in ran.out and "No such API" in ran.out
    states = {"fails": "failed", "asks": "needs_answer", "splits": "done", "part": "done"}
    assert project.states() == states
    assert sorted(project.noted("ran")) == ["asks", "fails", "part", "splits", "splits"]


def test_a_command_runs_again_after_a_subtask_that_was_done_before_it_ended(project):
    project.add("splits")
    agent = """if [ $TOWERDO_TASK = splits ] && ! grep -q "did part"; then
        towerdo add part Part --parent splits
        until towerdo list --state done | grep -q ^part; do sleep 0.05; done
    fi; echo "$TOWERDO_TASK" >> "$SCRATCH/ran"; printf "did $TOWERDO_TASK" """
    assert project.run(agent, "-j", 2, "--attempts", 1).ok
    assert project.noted("ran") == ["part", "splits", "splits"]


def test_with_wait_it_goes_on_when_a_person_has_spoken(project):
    project.add("first")
    project.add("gated", depends_on=["first"], approver="ann")
    runner = project.start("true", "--wait")
    until(lambda: project.states()["gated"] == "needs_approval")
    assert towerdo("approve", "gated", "--as", "ann").ok
    assert finish(runner).ok and project.states()["gated"] == "done"


def test_labels_include_and_exclude(project):
    project.add("code", labels=["auto"])
    project.add("risky", labels=["auto", "prod"])
    project.add("talk")
    assert project.run("true", "-l", "auto", "--without", "prod").ok
    assert project.states() == {"code": "done", "risky": "ready", "talk": "ready"}


def test_tasks_whose_scopes_collide_do_not_run_at_once_and_others_do(project):
    project.add("wide", scope=["./src/"])
    project.add("narrow", scope=["src/auth/*.py"])
    project.add("docs", scope=["docs/**"])
    # The first cannot end until `docs`, which is behind `narrow` in the queue, has run beside it.
    agent = """echo "+$TOWERDO_TASK" >> "$SCRATCH/log"
        until grep -q +docs "$SCRATCH/log"; do sleep 0.02; done
        sleep 0.2; echo "-$TOWERDO_TASK" >> "$SCRATCH/log" """
    assert project.run(agent, "-j", 3, "--timeout", "60s", "--attempts", 1).ok
    colliding = [word for word in project.noted("log") if "docs" not in word]
    assert colliding == ["+wide", "-wide", "+narrow", "-narrow"]


def test_tasks_with_one_scope_run_one_by_one_however_their_claims_are_batched(project):
    project.add(*(f"t{number}" for number in range(8)), scope=["src/**"])
    agent = 'echo + >> "$SCRATCH/log"; sleep 0.05; echo - >> "$SCRATCH/log"'
    assert project.run(agent, "-j", 4).ok and project.noted("log") == ["+", "-"] * 8


def test_a_check_without_worktrees_holds_a_task_that_its_agent_completed(project):
    project.add("a")
    ran = project.run("towerdo done a", "--verify", "echo not yet; false", "--attempts", 1)
    assert ran.code == 1 and project.states() == {"a": "failed"}


def test_tasks_that_fail_alike_stop_the_run_before_the_plan_is_parked(project):
    keys = [f"t{number}" for number in range(12)]
    project.add(*keys)
    ran = project.run(
        'echo "request $$ for $TOWERDO_TASK: quota exceeded" >&2; exit 1', "--attempts", 1
    )
    assert ran.code == 1 and "set-up looks broken" in ran.err and "quota exceeded" in ran.err
    assert set(project.states().values()) == {"ready"}
    assert not any(map(project.errors, keys[2:]))


def test_tasks_that_fail_by_themselves_do_not_stop_the_run(project):
    project.add("bad1", "bad2", "good1", "bad3", "good2")
    ran = project.run("case $TOWERDO_TASK in bad*) exit 1;; esac", "--attempts", 2)
    assert "broken" not in ran.err
    assert sorted(project.states().values()) == ["done"] * 2 + ["failed"] * 3


@pytest.mark.parametrize(
    "arguments",
    [
        ("no-such-agent",),
        ("--", "sh", "-c", "no-such-agent"),
        ("--prepare", "no-such-agent", "--", "true"),
        ("--worktree", "--verify", "no-such-agent", "--", "true"),
    ],
)
def test_a_program_that_is_missing_costs_no_attempt(project, arguments):
    project.add("a")
    assert "no-such-agent" in towerdo("run", *arguments).refusal
    assert project.states() == {"a": "ready"} and not project.errors("a")


def test_output_too_long_for_a_result_completes_the_task_with_its_end(project):
    project.add("a")
    code = r"import sys; sys.stdout.buffer.write(b'start' + b'\xff' * 1_500_000 + b'end')"
    assert towerdo("run", "--", sys.executable, "-c", code).ok
    result = project.view().result("a")
    assert result.startswith("[This is the end") and result.endswith("\ufffdend")
    assert "start" in towerdo("output", "a").ok


def test_kept_output_is_bounded_and_has_both_ends(project, monkeypatch):
    monkeypatch.setattr("towerdo_async.workers.runner.output.KEPT_BYTES", 1000)
    project.add("a")
    assert project.run("seq 100000").ok
    kept = towerdo("output", "a").ok
    assert "\n1\n2\n" in kept and "\n100000\n" in kept and "\n50000\n" not in kept


def test_following_goes_through_the_attempts_and_ends_with_the_task(project):
    project.add("a")
    follower = start("output", "a", "--follow")
    agent = """echo "try $TOWERDO_ATTEMPT"
        until [ -e "$SCRATCH/seen" ]; do sleep 0.02; done; [ $TOWERDO_ATTEMPT = 2 ]"""
    runner = project.start(agent)
    until(lambda: follower.stdout.readline() == "try 1\n")
    (project.scratch / "seen").touch()
    assert finish(runner).ok and "try 2" in follower.stdout.read() and finish(follower).code == 0


def test_a_terminal_shows_live_progress_and_obeys_nothing_that_an_agent_prints(project):
    project.add("a")
    agent = script('echo "thinking $NOISE"; sleep 1; echo "$NOISE" > noise')
    shown = on_terminal("run", "--worktree", "--", *agent, env={"NOISE": HOSTILE}).ok
    assert "thinking" in shown and "[/oops]" in shown
    assert not any(escape in shown for escape in ("\x1b[2J", "\x1b]0", "\x9b", "\u202e"))
    assert is_inert(on_terminal("output", "a").ok) and is_inert(on_terminal("diff", "a").ok)


def test_the_run_goes_on_when_its_reader_has_gone(project):
    project.add("a", "b")
    runner = project.start("true")
    runner.stdout.close()
    assert runner.wait(60) == 0 and set(project.states().values()) == {"done"}


def test_json_is_an_event_a_line(project):
    project.add("a")
    events = [json.loads(line) for line in project.run("echo hello", "--json").ok.splitlines()]
    assert [(e["kind"], e["text"]) for e in events] == [("started", "Do a"), ("ended", "done")]


@pytest.mark.parametrize("anyio_backend", ["asyncio", "trio"])
async def test_python_runs_a_plan_on_either_store(project, location, anyio_backend):
    async with open_board(location, identity="bot") as board:
        await board.add("a", "Write")
        await board.add("b", "Ship", depends_on=["a"], approver="ann")
        agent = script("echo 1 > a.txt; towerdo note a halfway > /dev/null; printf written")
        with anyio.fail_after(60), pytest.raises(PlanStalled) as stalled:
            await run_commands(board, agent, worktree=True, verify="test -e a.txt")
        assert stalled.value.results == {"a": "written"} and list(stalled.value.reasons) == ["b"]
        assert (await board.view()).last_note("a", "note").sender == "bot-1"
        assert "written" in "".join([piece async for piece in task_output(board, "a")])


async def test_an_error_in_the_callers_display_stops_the_run_and_costs_no_attempt(project):
    async with open_board(project.location) as board:
        await board.add("a", "Write")
        with pytest.raises(ZeroDivisionError):
            await run_commands(board, ["true"], on_event=lambda _: 1 / 0)
        assert [attempt.outcome for attempt in (await board.view()).attempts("a")] == ["released"]


async def test_python_refuses_what_cannot_be_run(project):
    async with open_board(project.location) as board:
        for command in ("ls -l", [], ["ls", 3]):
            with pytest.raises(InvalidInput, match="command"):
                await run_commands(board, command)
        for name, value in {
            "timeout": 0,
            "verify": " ",
            "prepare": ["make"],
            "into": "a b",
        }.items():
            with pytest.raises(InvalidInput, match=name):
                await run_commands(board, ["true"], **{name: value})
        with pytest.raises(BrokenSetup, match="no-such-agent"):
            await run_commands(board, ["no-such-agent"])
