"""Builders and helpers that the suites share."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import msgspec
import pytest

ROOT = Path(__file__).parent.parent
GOLDEN = ROOT.parent / "shared" / "golden"
needs_golden = pytest.mark.skipif(not GOLDEN.is_dir(), reason="tower-do's golden data is absent")

NOW = 1_800_000_000_000


class Clock:
    def __init__(self, now=NOW):
        self.now = now

    def __call__(self):
        return self.now


def upsert(key, by="planner", at=NOW, **fields):
    task = {"key": key, "subject": f"Do {key}", "status": "pending", "dependsOn": []}
    task |= {"blockedBy": [], "updatedAt": at, **fields}
    return {"kind": "task", "op": "upsert", "key": key, "task": task, "by": by, "at": at}


def removal(key, by="planner", at=NOW):
    return {"kind": "task", "op": "remove", "key": key, "by": by, "at": at}


def mail(id, to, by="planner", at=NOW, **fields):
    message = {"id": id, "to": to, "from": by, "subject": f"About {id}", "body": "Text", "at": at}
    return {"kind": "message", "message": message | fields, "by": by, "at": at}


def finding(id, by="planner", at=NOW, **fields):
    row = {"id": id, "kind": "bug", "title": f"Title {id}", "severity": "medium", "status": "open"}
    row |= {"summary": "Seen once", "from": by, "at": at, **fields}
    return {"kind": "finding", "finding": row, "by": by, "at": at}


def lines(*events):
    return b"".join(json.dumps(event, separators=(",", ":")).encode() + b"\n" for event in events)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def wire(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def mark_live(path, identity, at, **fields):
    (path.parent / "live").mkdir(exist_ok=True)
    record = {"identity": identity, "at": at, **fields}
    (path.parent / "live" / f"{identity}.peer.json").write_text(json.dumps(record))


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def contents(view):
    """A view as the JSON that tower-do's fold gives."""
    tables = {"tasks": view.tasks, "messages": view.messages, "findings": view.findings}
    rows = {name: as_json(list(table.values())) for name, table in tables.items()}
    return {"revision": view.revision, "skipped": view.skipped, **rows}


def python(script, *arguments, **options):
    """A real process that runs `script`, with pipes for its input and output."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    return subprocess.Popen(command, **(pipes | options))
