"""Seeded boards of any size, in the shapes that teams produce and in some that hurt."""

import json
import random
import time
from collections import deque
from itertools import count, islice

AGENTS = [f"coder-{number}" for number in range(1, 9)]
ASCII = (
    "parse header cache index retry queue schema token client server handler config build "
    "migrate review flaky timeout encode decode router session storage metrics logging"
).split()
NON_ASCII = (
    "解析 ヘッダー кэш índice réessayer Größe σχήμα 토큰 عميل שרת 🚀 naïve façade 配置 сборка "
    "миграция 審査 übersicht"
).split()


class Author:
    """Writes events as tower-do spells them, with times that end near the present."""

    def __init__(self, seed, events, words=ASCII):
        self.random, self.words = random.Random(seed), words
        self.now = int(time.time() * 1000) - events * 100
        self.ids = count()

    def text(self, fewest, most):
        return " ".join(self.random.choices(self.words, k=self.random.randint(fewest, most)))

    def agent(self):
        return self.random.choice(AGENTS)

    def stamp(self, event, by):
        return event | {"by": by, "at": self.now}

    def tick(self):
        self.now += self.random.randint(1, 199)

    def draft(self, key, depends_on=()):
        return {
            "key": key,
            "subject": self.text(3, 8),
            "status": "pending",
            "description": self.text(10, 50),
            "dependsOn": list(depends_on),
            "scope": [f"src/{self.random.choice(ASCII)}/m{self.random.randrange(40)}/**"],
            "blockedBy": [],
        }

    def upsert(self, task, by, **changes):
        self.tick()
        task.update(changes, updatedAt=self.now)
        return self.stamp(
            {"kind": "task", "op": "upsert", "key": task["key"], "task": dict(task)}, by
        )

    def finish(self, task, files):
        folder = task["scope"][0].removesuffix("**")
        receipt = [f"{folder}f{n}.py" for n in self.random.sample(range(max(30, files)), files)]
        return self.upsert(task, task["owner"], status="completed", changedFiles=receipt)

    def remove(self, key, by):
        self.tick()
        return self.stamp({"kind": "task", "op": "remove", "key": key}, by)

    def mail(self, read):
        self.tick()
        sender, to = self.random.sample(AGENTS, 2)
        message = {"id": f"m-{next(self.ids):08x}-000", "to": to, "from": sender}
        message |= {"subject": self.text(3, 8), "body": self.text(20, 80), "at": self.now}
        yield self.stamp({"kind": "message", "message": message}, sender)
        if read:
            self.tick()
            yield self.stamp({"kind": "message", "message": message | {"readBy": [to]}}, to)

    def finding(self):
        self.tick()
        by = self.agent()
        row = {"id": f"f-{next(self.ids):08x}-000", "kind": "bug", "title": self.text(3, 8)}
        row |= {"severity": "medium", "status": "open", "summary": self.text(15, 50)}
        row |= {"from": by, "at": self.now}
        yield self.stamp({"kind": "finding", "finding": row}, by)
        self.tick()
        closed = row | {"status": "done", "reason": "fixed", "at": self.now}
        yield self.stamp({"kind": "finding", "finding": closed}, by)


def team(author, files=3, removes=False):
    """Tasks are planned, claimed and completed, about 30 open at a time, with mail and findings."""
    pending, started, done = deque(), deque(), deque(maxlen=20)
    for number in count():
        after = [author.random.choice(done)] if done and author.random.random() < 0.3 else []
        pending.append(author.draft(f"task-{number}", after))
        yield author.upsert(pending[-1], "planner")
        if len(pending) > 20:
            owner = author.agent()
            started.append(pending.popleft())
            yield author.upsert(started[-1], owner, status="in_progress", owner=owner)
        if len(started) > 8:
            task = started.popleft()
            yield author.finish(task, author.random.randint(max(files - 2, 1), files))
            if removes:
                yield author.remove(task["key"], task["owner"])
            else:
                done.append(task["key"])
        if author.random.random() < 0.35:
            yield from author.mail(read=True)
        if author.random.random() < 0.06:
            yield from author.finding()


def forty_keys(author):
    """Forty tasks, rewritten endlessly."""
    tasks = [author.draft(f"task-{number}") for number in range(40)]
    while True:
        owner, status = author.agent(), author.random.choice(["pending", "in_progress"])
        yield author.upsert(
            author.random.choice(tasks),
            owner,
            status=status,
            owner=owner,
            subject=author.text(3, 8),
        )


def mostly_mail(author):
    """Nine events in ten are mail, and most of it is never read."""
    for event in team(author):
        yield event
        for _ in range(7):
            yield from author.mail(read=author.random.random() < 0.3)


def many_open(author, events, chained):
    """A team's history, then up to 5,000 open tasks, each after the last if `chained`."""
    total = min(5_000, events // 2)
    yield from islice(team(author), events - total)
    for number in range(total):
        after = [f"open-{number - 1}"] if chained and number else []
        yield author.upsert(author.draft(f"open-{number}", after), "planner")


SHAPES = {
    "team": lambda author, _: team(author),
    "40 keys": lambda author, _: forty_keys(author),
    "non-ASCII": lambda author, _: team(author),
    "mostly mail": lambda author, _: mostly_mail(author),
    "5,000 open": lambda author, events: many_open(author, events, chained=False),
    "long chain": lambda author, events: many_open(author, events, chained=True),
    "100-file receipts": lambda author, _: team(author, files=100),
    "many removals": lambda author, _: team(author, removes=True),
    "1% bad lines": lambda author, _: team(author),
}


def write_board(path, shape, events, seed=1):
    author = Author(seed, events, NON_ASCII if shape == "non-ASCII" else ASCII)
    encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
    with open(path, "w", encoding="utf-8") as file:
        for number, event in enumerate(islice(SHAPES[shape](author, events), events)):
            line = encode(event)
            if shape == "1% bad lines" and number % 100 == 50:  # torn, and then written again
                file.write(line[: len(line) // 2] + "\n")
            file.write(line + "\n")
