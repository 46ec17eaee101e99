"""Replays a log, and requires that the rules allowed each line on all that came before it.

It shares no code with the product: the rules are written again here, from the documentation.
"""

from collections import defaultdict
from itertools import groupby

from tests.stress.plan import BUDGET, SHELL, claims_by_key, process_of

TAKEOVER_AFTER = 6 * 3_600_000


def is_closed(task):
    return task["status"] == "completed"


def is_done(task):
    return is_closed(task) and "stage" not in task


def is_handed_in(task):
    return is_done(task) or task.get("stage") in ("review", "finished")


def has_started(task):
    return not task.get("group") and (task["status"] == "in_progress" or is_handed_in(task))


class Replay:
    def __init__(self):
        self.tasks, self._open, self._last_holders = {}, set(), {}
        self._owner_clocks = {}
        """When each task's owner last wrote to it, or else when it became theirs."""
        self._children, self._dependents = defaultdict(set), defaultdict(set)
        self.takeovers = []
        """The position of each line that took another's task, and the process that had it."""

    def violations(self, events):
        lines = ((position, e) for position, e in enumerate(events) if e["kind"] == "task")
        # The lines of one write share their author and time. Some rules hold only after the last.
        for _, write in groupby(lines, lambda line: (line[1]["by"], line[1]["at"])):
            keys = []
            for position, event in write:
                keys.append(key := event["key"])
                task = event["task"]
                if missing := [
                    k for k in [*task["dependsOn"], task.get("parent")] if k and k not in self.tasks
                ]:
                    yield f"line {position}: {key} needs {missing}, which is not on the board"
                    return
                faults = list(self._check_line(position, event, self.tasks.get(key)))
                yield from (f"line {position}: {event['by']} on {key}: {f}" for f in faults)
                self._apply(event)
            yield from (f"line {position}: {fault}" for fault in self._check_board(keys))

    def _apply(self, event):
        key, task = event["key"], event["task"]
        owner, earlier_owner = task.get("owner"), self.tasks.get(key, {}).get("owner")
        if owner == event["by"] or owner != earlier_owner:
            self._owner_clocks[key] = event["at"]
        for name in self.tasks.get(key, task)["dependsOn"]:
            self._dependents[name].discard(key)
        for name in task["dependsOn"]:
            self._dependents[name].add(key)
        self._children[task.get("parent")].add(key)
        self.tasks[key] = task
        (self._open.discard if is_closed(task) else self._open.add)(key)
        if task["status"] == "in_progress":
            self._last_holders[key] = process_of(task["owner"])

    def _check_line(self, position, event, old):
        task, by = event["task"], event["by"]
        if old is None:
            return
        if task["key"] == "counter":
            if int(task["subject"]) != int(old["subject"]) + 1:
                yield f"the counter went from {old['subject']} to {task['subject']}"
            return
        if old["status"] == "in_progress" and by not in (old["owner"], "tower"):
            if self._is_only_approved(old, task):
                return
            # A pool gives back the claims of its own that an older database has brought back.
            if (by, task["status"]) != (process_of(old["owner"]), "pending"):
                self.takeovers.append((position, process_of(old["owner"])))
        if task.get("approved") and not old.get("approved") and by != task["approver"]:
            yield "approved by someone who is not its approver"
        if has_started(task) and not has_started(old):
            if self._is_adopted(event, old):
                self.takeovers.append((position, process_of(old["owner"])))
                old = old | {"owner": by}
            yield from self._check_start(event, old)
        if (
            is_closed(old)
            and task["status"] not in ("completed", "pending")
            and not old.get("group")
        ):
            yield f"it was closed, and is now {task['status']}"
        if (
            is_closed(old)
            and is_closed(task)
            and is_done(old) != is_done(task)
            and not old.get("group")
        ):
            yield "it was both done and cancelled"
        is_review = old.get("stage") == "review" and by == old.get("reviewer")
        if task.get("reviewed") and not old.get("reviewed") and not is_review:
            yield "reviewed by someone who is not its reviewer"
        if is_done(task) and not is_done(old):
            awaited_merge = old.get("stage") == "finished" and old.get("reviewed")
            if task.get("reviewer") and not (is_review or awaited_merge):
                yield "done without its review"
            if task.get("approver") and not task.get("approved"):
                yield "done without its approval"
            if self._open_children(task["key"]):
                yield "done before its subtasks"

    def _is_only_approved(self, old, task):
        return task.get("approved") != old.get("approved") and task["status"] == old["status"]

    def _is_adopted(self, event, old):
        """Whether it claims by key a task that has been another's, unstarted, for too long."""
        if old.get("owner") in (None, event["by"]) or not claims_by_key(event["by"]):
            return False
        since = min(self._owner_clocks[event["key"]], old["updatedAt"])  # clocks also jump back
        return event["at"] - since > TAKEOVER_AFTER

    def _check_start(self, event, old):
        task, by, now = event["task"], event["by"], event["at"]
        if old["status"] != "pending":
            yield f"started while it was {old['status']}"
        if old.get("owner") not in (None, by):
            yield f"started though it belongs to {old['owner']}"
        if obstacle := self._obstacle(old, now):
            yield f"started while it waited for {obstacle}"
        if task["status"] == "in_progress" and not (claims_by_key(by) or old.get("owner")):
            for other in map(self.tasks.get, self._open):
                if other.get("priority", 2) < task.get("priority", 2) and self._suits(
                    other, by, now
                ):
                    yield f"claimed while {other['key']} was ready, with a better priority"

    def _obstacle(self, task, now):
        if self._open_children(task["key"]):
            return "its subtasks"
        for member in self._lineage(task):
            if not all(is_done(self.tasks[key]) for key in member["dependsOn"]):
                return f"the dependencies of {member['key']}"
            if member.get("approver") and not member.get("approved"):
                return f"the approval of {member['key']}"
            if member.get("notBefore", now) > now:
                return f"the time of {member['key']}"
        return None

    def _suits(self, task, claimer, now):
        """Whether `claimer` could certainly have taken it."""
        return (
            not (task.get("group") or task.get("owner") or task.get("stage"))
            and all(member["status"] == "pending" for member in self._lineage(task))
            and (SHELL in task.get("labels", ()) or not claimer.startswith("runner"))
            # A pool passes over a task whose earlier body it is still stopping.
            and self._last_holders.get(task["key"]) != process_of(claimer)
            and not self._obstacle(task, now)
        )

    def _check_board(self, keys):
        if len(self._open) > BUDGET:
            yield f"{len(self._open)} tasks are open, which is over the budget"
        for task in map(self.tasks.get, dict.fromkeys(keys)):
            key, parent = task["key"], self.tasks.get(task.get("parent"))
            pairs = [(task, self.tasks[name]) for name in task["dependsOn"]]
            pairs += [(self.tasks[name], task) for name in self._dependents[key]]
            for waiter, awaited in pairs:
                if awaited.get("stage") == "cancelled" and not is_closed(waiter):
                    yield f"{waiter['key']} waits for {awaited['key']}, which is cancelled"
                if has_started(waiter) and not is_done(awaited):
                    yield f"{waiter['key']} has started, and {awaited['key']} is not done"
            if parent and is_closed(parent) and not is_closed(task):
                yield f"{key} is open under {parent['key']}, which is closed"
            is_plain = parent and parent["status"] == "pending" and "stage" not in parent
            if is_plain and parent.get("group") and not self._open_children(parent["key"]):
                yield f"{parent['key']} is a group that did not close with its last subtask"
            if task["dependsOn"] and not is_closed(task) and self._waits_for_itself(key):
                yield f"{key} waits for itself"

    def _waits_for_itself(self, key):
        """A start waits for dependencies' ends and the parent's start, and an end for subtasks'."""
        seen, frontier = set(), [(key, "start")]
        while frontier:
            name, moment = frontier.pop()
            task = self.tasks[name]
            if moment == "start":
                awaited = {(other, "end") for other in task["dependsOn"]}
                awaited |= {(task["parent"], "start")} if "parent" in task else set()
            else:
                awaited = {(name, "start"), *((child, "end") for child in self._children[name])}
            awaited = {step for step in awaited - seen if step[0] in self._open}
            seen |= awaited
            frontier += awaited
        return (key, "start") in seen

    def _open_children(self, key):
        return self._children[key] & self._open

    def _lineage(self, task):
        while task is not None:
            yield task
            task = self.tasks.get(task.get("parent"))
