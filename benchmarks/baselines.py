"""What a user would have instead: refolding from scratch, SQLite, and the bare file operations."""

import json
import os
import sys
import time
from contextlib import asynccontextmanager
from fnmatch import fnmatchcase


def refold(path):
    """tower-do's design: read the whole file and fold it, with no validation."""
    tasks, messages, findings, revision = {}, {}, {}, 0
    with open(path, encoding="utf-8", newline="\n") as file:
        text = file.read()
    for line in text.split("\n"):
        if not line:
            continue
        try:
            event = json.loads(line)
        except ValueError:
            continue
        kind = event["kind"]
        if kind == "task":
            revision += 1
            if event["op"] == "upsert":
                tasks[event["key"]] = event["task"]
            else:
                tasks.pop(event["key"], None)
        elif kind == "message":
            messages[event["message"]["id"]] = event["message"]
        elif kind == "finding":
            findings[event["finding"]["id"]] = event["finding"]
    return revision, tasks, messages, findings


def refold_status(path, me):
    """Refold, then the least that a dashboard needs: open rows, unread mail and overlaps."""
    revision, tasks, messages, findings = refold(path)
    active = [task for task in tasks.values() if task["status"] != "completed"]
    by_path = {}
    for task in tasks.values():
        for name in task.get("changedFiles", ()):
            by_path.setdefault(name, []).append(task["key"])
    overlaps = 0
    for task in active:
        for glob in task.get("scope", ()):
            stem = glob.split("*")[0]
            near = (name for name in by_path if name.startswith(stem) and fnmatchcase(name, glob))
            overlaps += len({key for name in near for key in by_path[name]})
    unread = sum(m["to"] == me and me not in m.get("readBy", ()) for m in messages.values())
    pressing = sum(finding["status"] == "open" for finding in findings.values())
    rows = [f"{task['key']} {task['status']} {task['subject']}" for task in active]
    return "\n".join([f"{revision} {overlaps} {unread} {pressing}", *rows])


def refold_compact(path):
    """Refold, dump a snapshot, hash the source, archive it and swap."""
    import hashlib  # here, so that the refold process does not pay for it

    revision, tasks, messages, findings = refold(path)
    encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
    with open(path, "rb") as file:
        source = file.read()
    events = [
        {
            "kind": "compact",
            "revision": revision,
            "sourceSha256": hashlib.sha256(source).hexdigest(),
        }
    ]
    for key, task in tasks.items():
        events.append(
            {"kind": "task", "op": "upsert", "key": key, "task": task, "by": "tower", "at": 0}
        )
    for kind, rows in ("message", messages), ("finding", findings):
        events += (
            {"kind": kind, kind: row, "by": row["from"], "at": row["at"]} for row in rows.values()
        )
    for name, data in (
        (f"{path}.archive", source),
        (f"{path}.tmp", "\n".join(map(encode, events)).encode()),
    ):
        with open(name, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    os.replace(f"{path}.tmp", path)


def bare_write(path, line):
    """The floor: one lease cycle, one append and one sync."""
    lease = f"{path}.lock"
    os.mkdir(lease)
    os.close(os.open(f"{lease}/token", os.O_CREAT | os.O_WRONLY))
    os.listdir(lease)
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(fd, line)
    os.fdatasync(fd)
    os.close(fd)
    os.unlink(f"{lease}/token")
    os.rmdir(lease)


TASK_TABLE = """
CREATE TABLE IF NOT EXISTS tasks (
    slot INTEGER PRIMARY KEY, key TEXT UNIQUE, subject TEXT, status TEXT, owner TEXT,
    priority INTEGER DEFAULT 2, updated_at BIGINT
);
CREATE INDEX IF NOT EXISTS ready ON tasks (priority, slot) WHERE status = 'pending';
"""


class SqliteTasks:
    """The same task table. Each operation is one statement, and so one transaction."""

    def __init__(self, connection):
        self._run = connection.execute_fetchall

    async def add_many(self, keys):
        await self._run("BEGIN")
        for key in keys:
            await self._run(
                "INSERT INTO tasks (key, subject, status) VALUES (?, ?, 'pending')", (key, key)
            )
        await self._run("COMMIT")

    async def rename(self, key, subject):
        await self._run(
            "UPDATE tasks SET subject = ?, updated_at = ? WHERE key = ?",
            (subject, time.time(), key),
        )

    async def claim(self, owner):
        rows = await self._run(
            "UPDATE tasks SET status = 'in_progress', owner = ?, updated_at = ? WHERE slot = "
            "(SELECT slot FROM tasks WHERE status = 'pending' ORDER BY priority, slot LIMIT 1) "
            "RETURNING key",
            (owner, time.time()),
        )
        return rows[0][0] if rows else None

    async def complete(self, key, owner):
        await self._run(
            "UPDATE tasks SET status = 'completed', updated_at = ? WHERE key = ? AND owner = ?",
            (time.time(), key, owner),
        )


@asynccontextmanager
async def sqlite_tasks(path, connections=1):
    """One connection serves any number of tasks best, since SQLite has one writer at a time."""
    import aiosqlite

    async with aiosqlite.connect(path, isolation_level=None, timeout=60) as connection:
        await connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;" + TASK_TABLE
        )
        yield SqliteTasks(connection)


class PostgresTasks:
    """The same task table on a server, claimed with SKIP LOCKED."""

    def __init__(self, connections, table):
        self._connections, self._table = connections, table

    async def _run(self, statement, *arguments):
        connection = await self._connections.get()
        try:
            return await connection.fetchval(statement.format(self._table), *arguments)
        finally:
            self._connections.put_nowait(connection)

    async def add_many(self, keys):
        for statement in TASK_TABLE.replace("INTEGER PRIMARY", "SERIAL PRIMARY").split(";")[:-1]:
            await self._run(statement.replace("tasks", "{0}").replace("ready", "{0}_ready"))
        await self._run(
            "INSERT INTO {0} (key, subject, status) "
            "SELECT k, k, 'pending' FROM unnest($1::text[]) k",
            keys,
        )
        await self._run("ANALYZE {0}")

    def rename(self, key, subject):
        return self._run(
            "UPDATE {0} SET subject = $1, updated_at = $2 WHERE key = $3",
            *(subject, time.time_ns(), key),
        )

    def claim(self, owner):
        return self._run(
            "UPDATE {0} SET status = 'in_progress', owner = $1, updated_at = $2 WHERE slot = "
            "(SELECT slot FROM {0} WHERE status = 'pending' ORDER BY priority, slot LIMIT 1 "
            "FOR UPDATE SKIP LOCKED) RETURNING key",
            *(owner, time.time_ns()),
        )

    def complete(self, key, owner):
        return self._run(
            "UPDATE {0} SET status = 'completed', updated_at = $1 WHERE key = $2 AND owner = $3",
            *(time.time_ns(), key, owner),
        )


@asynccontextmanager
async def postgres_tasks(url, connections=1):
    """A queue for a pool, since asyncpg's own would add a round trip to each statement."""
    import asyncio

    import asyncpg

    dsn, _, name = url.partition("&board=")
    opened, idle = [await asyncpg.connect(dsn) for _ in range(connections)], asyncio.Queue()
    for connection in opened:
        idle.put_nowait(connection)
    yield PostgresTasks(idle, name.replace("-", "_"))
    for connection in opened:
        await connection.close()


if __name__ == "__main__":
    print(refold_status(sys.argv[1], "coder-1"))
