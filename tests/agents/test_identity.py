"""Real process trees. Each host is a small program, under the name of the one it stands for."""

import getpass
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

import pytest

from tests.cli.support import COMMAND, towerdo
from tests.support import lines, python, upsert, wire
from towerdo_async.agents.identity import agent_files, processes
from towerdo_async.agents.identity.whereabouts import whereabouts
from towerdo_async.system.paths import project_root

HOST = """
import json, subprocess, sys

def ask(method, params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
          file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]

server = None
for line in sys.stdin:
    verb, subject, text = json.loads(line)
    reply = None
    if verb == "serve":
        if server:
            server.kill()
        server = subprocess.Popen(subject, stdin=-1, stdout=-1, text=True)
        client = {"clientInfo": {"name": "host", "version": "1"}, "capabilities": {}}
        ask("initialize", {"protocolVersion": "2025-11-25", **client})
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
    elif verb == "call":
        reply = ask("tools/call", subject)
    else:
        reply = subprocess.run(subject, shell=True, input=text, stdout=-1, text=True).stdout
    print(json.dumps(reply), flush=True)
if server:
    server.communicate()
"""
TOWERDO = shlex.join(COMMAND)
KEYS = (f"task-{number}" for number in count())


class Host:
    def __init__(self, process, board):
        self.process, self._board = process, board

    def send(self, verb, subject, text=""):
        print(json.dumps([verb, subject, text]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def serve(self, *options):
        self.send("serve", [*COMMAND, "mcp", *options])

    def by_tool(self, **meta):
        key = next(KEYS)
        arguments = {"action": "add", "tasks": [{"key": key, "subject": "By tool"}]}
        self.send("call", {"name": "tower_do_task", "arguments": arguments, "_meta": meta})
        return author(self._board, key)

    def by_command(self, variables=""):
        key = next(KEYS)
        self.send("run", f"{variables} {TOWERDO} add {key} 'By command'; true")
        return author(self._board, key)

    def by_hook(self, session="s1", wrapper="", options=""):
        event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": session})
        reply = self.send("run", f"{wrapper} {TOWERDO} hook {options}; true", event)
        return re.search(r"Task board for ([\w-]+)", reply)[1]

    def quit(self):
        self.process.stdin.close()
        self.process.wait(30)


def author(path, key):
    return next(event["by"] for event in wire(path) if event["key"] == key)


def by_person(path, **variables):
    key = next(KEYS)
    assert towerdo("add", key, "By hand", env=variables).ok
    return author(path, key)


@pytest.fixture(autouse=True)
def plan(path, monkeypatch):
    path.write_bytes(lines(upsert("parse")))
    monkeypatch.setenv("TOWERDO_BOARD", str(path))


@pytest.fixture
def launch(tmp_path, path):
    with ExitStack() as running:

        def launch(name):
            program = tmp_path / name
            if not program.exists():
                program.symlink_to(os.path.realpath(sys.executable))
            process = subprocess.Popen([program, "-c", HOST], stdin=-1, stdout=-1, text=True)
            return Host(running.enter_context(process), path)

        yield launch


def test_any_hosts_server_hooks_and_commands_agree_and_its_neighbours_differ(launch, path):
    first, second = launch("editor"), launch("editor")
    first.serve()
    label = first.by_command()
    assert re.fullmatch("agent-[0-9a-f]{8}", label)
    assert first.by_tool() == first.by_hook() == first.by_hook(wrapper="timeout 60") == label
    first.serve()
    assert first.by_tool() == label
    assert second.by_hook() == second.by_command() != label
    assert by_person(path) == getpass.getuser()


@pytest.mark.parametrize(
    ("name", "marker"), [("claude", "CLAUDE_CODE_SESSION_ID=s1"), ("gemini", "GEMINI_CLI=1")]
)
def test_a_known_host_has_its_label_from_its_first_command(launch, tmp_path, name, marker):
    (tmp_path / "wrapper.sh").write_text('"$@"; true')
    host = launch(name)
    label = host.by_command(marker)
    assert label.startswith(f"{name}-")
    assert host.by_hook("cleared") == host.by_hook(wrapper=f"sh {tmp_path}/wrapper.sh") == label
    assert launch(name).by_command(marker) != label


def test_sessions_that_share_one_codex_process_are_separate_agents(launch, path):
    host = launch("codex")
    host.serve()
    labels = []
    for session in ("s1", "s2"):
        label = host.by_hook(session)
        assert host.by_tool(sessionId=session) == label
        assert host.by_command(f"CODEX_SESSION_ID={session}") == label
        assert by_person(path, CODEX_SESSION_ID=session) == label  # as from its sandbox
        labels.append(label)
    assert labels[0] != labels[1]


def test_a_label_chosen_for_the_server_reaches_hooks_and_commands(launch):
    host = launch("editor")
    host.serve("--as", "lead")
    assert host.by_tool() == host.by_hook() == host.by_command() == "lead"
    assert host.by_command("TOWERDO_IDENTITY=other") == "other"


def test_an_agent_cannot_make_its_server_tower_by_running_a_hook(launch):
    host = launch("claude")
    host.serve()
    label = host.by_tool()
    assert host.by_hook(wrapper="TOWERDO_IDENTITY=tower") == "tower"
    assert host.by_tool() == host.by_hook() == label


def test_a_resumed_conversation_gets_its_label_back_and_no_other_does(launch):
    first = launch("claude")
    label = first.by_hook("s1")
    assert first.by_hook("s2") == first.by_hook("s3") == label
    assert launch("claude").by_hook("s3") != label  # the first is still running
    first.quit()
    resumed = launch("claude")
    resumed.serve()
    assert resumed.by_hook("s1") == resumed.by_tool() == resumed.by_command() == label
    assert launch("claude").by_hook("s2") != label


def test_a_command_that_cannot_see_its_host_goes_by_its_session(launch, path, monkeypatch):
    label = launch("claude").by_hook("s1")
    monkeypatch.setattr(os, "getppid", lambda: 0)  # as for the first process of a sandbox
    assert by_person(path, CLAUDE_CODE_SESSION_ID="s1") == label
    assert by_person(path, CLAUDE_CODE_SESSION_ID="s2") not in (label, getpass.getuser())


def test_trying_a_hook_by_hand_does_not_rename_the_person(path):
    event = json.dumps({"hook_event_name": "UserPromptSubmit"})
    typed = f"echo '{event}' | {TOWERDO} hook\n{TOWERDO} add after 'By hand'\ntrue\n"
    assert "Task board" in subprocess.check_output(["sh"], input=typed, text=True)
    assert author(path, "after") == getpass.getuser()


def test_commands_finish_in_a_sandbox_that_refuses_send():
    script = """
        import socket
        from towerdo_async.cli import main

        def refuse(*_):
            raise PermissionError

        socket.socket.send = refuse
        main()
    """
    with python(script, "list") as process:
        try:
            assert "parse" in process.communicate(timeout=15)[0]
        finally:
            process.kill()


def test_a_process_is_told_from_a_later_one_with_its_id_on_macos_too(monkeypatch):
    parents = [process.parent for process in processes.ancestors()]
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))
    listed = list(processes.ancestors())
    assert [process.parent for process in listed] == parents
    assert processes.is_running(listed[0].key)
    assert not processes.is_running(listed[0].key + " earlier")


def test_a_host_whose_path_has_a_space_is_known_and_says_where_it_works(launch, tmp_path, path):
    (tmp_path / "Application Support").mkdir()
    label = launch("Application Support/claude").by_hook()
    assert label.startswith("claude-")
    assert whereabouts(str(path), label) == ("claude", str(project_root()))
    assert whereabouts(str(path), "stranger") == (None, None)


def test_an_agent_that_a_worker_started_is_that_worker_whatever_setup_wrote(
    launch, path, monkeypatch
):
    monkeypatch.setenv("TOWERDO_IDENTITY", "worker-1")
    monkeypatch.setenv("TOWERDO_TASK", "parse")
    assert towerdo("claim", "parse").ok
    host, elsewhere = launch("claude"), ["--as", "lead", "--board", f"{path}.other"]
    withheld = ["env", "-u", "TOWERDO_IDENTITY", "-u", "TOWERDO_TASK", "-u", "TOWERDO_BOARD"]
    host.send("serve", [*withheld, *COMMAND, "mcp", *elsewhere])
    assert host.by_tool() == host.by_hook(options="--as lead") == host.by_command() == "worker-1"
    assert host.send("run", f"{TOWERDO} hook", '{"hook_event_name": "Stop"}') == ""


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/home/me/.local/share/claude/versions/2.1.358 --resume", "claude"),
        ("node /usr/lib/node_modules/@anthropic-ai/claude-code/cli.js", "claude"),
        ("/opt/codex-aarch64-apple-darwin app-server", "codex"),
        ("/usr/bin/node --max-old-space-size=8192 /usr/bin/gemini", "gemini"),
        ("vim claude", None),
        ("node server.js gemini", None),
    ],
)
def test_hosts_are_known_however_they_were_installed(command, name):
    host = processes.Process("1", 0, command.split()).host
    assert (host and host.name) == name


def test_records_of_agents_long_gone_are_cleared_away():
    agent_files.write("old", "label")
    agent_files.write("recent", "label")
    os.utime(agent_files.path("old"), (0, 0))
    agent_files.write("new", "label")
    assert sorted(os.listdir(agent_files.directory())) == ["new", "recent"]
