"""`tower_do_task`: work on single rows, at the same small cost on any board."""

from typing import Annotated, Literal

import anyio
import msgspec
from msgspec import UNSET, Meta, UnsetType

from ...board import Board
from ...core import limits
from ...core.records import Task
from ...core.rules import tasks
from ...core.scene import Scene
from ...views.layout import Section, fitted
from ...views.rows import task_detail
from ...views.words import brief, plural
from .base import (
    Key,
    Reply,
    Row,
    Tool,
    WriterArguments,
    declared,
    given,
    needed,
    transport_limit,
    without_nulls,
)

LONGEST_WAIT_SECONDS = 600
_FILES = declared("complete: the files you changed", maxItems=transport_limit(limits.CHANGED_FILES))


class Work(WriterArguments, kw_only=True):
    action: Literal[
        "add", "update", "claim", "next", "complete", "fail", "retry", "note", "release", "remove"
    ]
    key: Key | UnsetType = UNSET
    tasks: Annotated[list[Row], declared("add, update: omitted fields are kept")] | UnsetType = (
        UNSET
    )
    text: (
        Annotated[str, declared("complete: the result; fail: the reason; note: the note")]
        | UnsetType
    ) = UNSET
    changed_files: Annotated[list[str], _FILES] | UnsetType = UNSET
    labels: Annotated[list[str], declared("next: only a task with all of these")] | UnsetType = (
        UNSET
    )
    wait: Annotated[
        float, Meta(ge=0, le=LONGEST_WAIT_SECONDS, description="next: seconds to wait for one")
    ] = 0


async def run(board: Board, work: Work) -> Reply:
    action = work.action
    if action in ("add", "update"):
        return await _write_rows(board, work)
    if action == "next":
        return await _next(board, work)
    key = needed("key", work.key, action)
    match action:
        case "claim":
            return await _briefing(board, await board.claim(key))
        case "complete":
            files = given(work.changed_files) or ()
            await board.complete(key, changed_files=files, result=given(work.text))
            text = f"Completed {key}."
        case "fail":
            await board.fail(key, needed("text, the reason", work.text, action))
            text = f"Parked {key} as blocked; retry makes it pending again."
        case "retry":
            await board.retry(key)
            text = f"{key} is pending again."
        case "note":
            await board.note(key, needed("text", work.text, action))
            text = f"Noted on {key}."
        case "release":
            await board.release(key)
            text = f"Released {key}."
        case _:
            await board.remove(key)
            text = f"Removed {key}."
    return text, {"key": key}


async def _write_rows(board: Board, work: Work) -> Reply:
    listed = needed('tasks, as in [{"key": …}]', work.tasks or UNSET, work.action)
    rows = [({"key": work.key} if work.key else {}) | without_nulls(row) for row in listed]
    if work.action == "add":
        added = await board.engine.commit(board.identity, lambda s, by: tasks.add(s, by, rows))
        keys, verb = [task.key for task in added], "Added"
    else:
        change = await board.engine.commit(
            board.identity, lambda s, by: tasks.update_all(s, by, rows)
        )
        keys, verb = change.updated, "Updated"
    return f"{verb} {brief(keys)}." if keys else "No change.", {"keys": keys}


async def _next(board: Board, work: Work) -> Reply:
    labels = given(work.labels) or ()
    task = await board.claim_next(labels=labels)
    if task is None and work.wait:
        with anyio.move_on_after(work.wait):
            task = await board.claim_next(labels=labels, wait=True)
    if task is not None:
        return await _briefing(board, task)
    left = await board.ask(lambda scene, _: len(scene.work.open))
    why = (
        f"{plural(left, 'open task')}, but none for you to claim now; wait, or see tower_do_status"
    )
    return f"Nothing claimed: {why if left else 'no task is open'}.", {"task": None, "open": left}


async def _briefing(board: Board, task: Task) -> Reply:
    def describe(scene: Scene, _caller: str) -> str:
        first, *rest = task_detail(scene, task)
        return fitted(scene, [Section([f"Claimed {first}", *rest])])

    with anyio.CancelScope(shield=True):  # the claim has landed, so its caller must hear of it
        text = await board.ask(describe)
    return text, {"task": msgspec.to_builtins(task)}


TOOL = Tool(
    "tower_do_task",
    "Work on tasks of the shared board without touching the rest. The loop: next (claims the best "
    "ready task and gives you its notes and its dependencies' results), do the work, then complete "
    "with text and changedFiles, or fail, or release. add and update take tasks (a new one needs "
    "key and subject); the other actions take key. Claim a task before you start on it.",
    Work,
    run,
    destructive=True,
)
