"""`tower_do_task`: work on single rows, at the same small cost on any board."""

from functools import partial
from typing import Annotated, Any, Literal

import anyio
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import astuple

from ...board import Board
from ...core import limits
from ...core.errors import InvalidInput
from ...core.fields import FIELDS, Field
from ...core.identity import TOWER
from ...core.records import Task
from ...core.text import body_text, quote, strings, trim
from ...text.rows import state_in_words
from ...text.words import brief, excerpt, plural, quoted, word
from .base import Json, Reply, Tool, WriterArguments, declared, given, needed, row_properties
from .notices import told_to
from .spellings import recipient_meant

LONGEST_WAIT_SECONDS = 600
NEEDS_SHOWN = 15
NEED_BYTES = 2_000

# Their names say enough, and a schema is paid for in every request to a model.
_PLAIN_FIELDS = ("subject", "status", "description", "owner", "labels", "changed_files")
_CLEARED: dict[str, object] = {
    field.wire: limits.DEFAULT_PRIORITY if field.kind == "priority" else None
    for field in FIELDS.values()
    if field.name not in ("subject", "status")
}


def _help(field: Field) -> Json:
    if field.name in _PLAIN_FIELDS:
        return {}
    return {"description": field.help + (", in ISO 8601" if field.kind == "time" else "")}


ROW = row_properties(FIELDS.values(), _help) | {
    "clear": {"type": "array", "items": {"type": "string"}, "description": "Fields to empty"}
}

Action = Literal[
    "add",
    "update",
    "claim",
    "next",
    "complete",
    "fail",
    "retry",
    "note",
    "release",
    "remove",
    "ask",
    "answer",
    "approve",
    "reject",
    "cancel",
    "needs",
]


class TaskArguments(WriterArguments, kw_only=True):
    action: Action
    key: str | UnsetType = UNSET
    tasks: list[Annotated[dict[str, Any], declared(properties=ROW)]] | UnsetType = UNSET
    text: Annotated[str, declared("The result, reason, note, question or answer")] | UnsetType = (
        UNSET
    )
    changed_files: list[str] | UnsetType = UNSET
    labels: Annotated[list[str], declared("next: it must have all of these")] | UnsetType = UNSET
    wait: Annotated[
        float, Meta(ge=0, le=LONGEST_WAIT_SECONDS, description="next, needs: seconds")
    ] = 0
    to: Annotated[str, declared("ask: an agent, in place of a person")] | UnsetType = UNSET
    cascade: Annotated[bool, declared("cancel: its dependents too")] = False


# What each action takes, where that is not `key` and `text`.
_TAKES = {
    "add": ("tasks",),
    "update": ("tasks",),
    "next": ("labels", "wait"),
    "needs": ("wait",),
    "claim": ("key",),
    "remove": ("key",),
    "complete": ("key", "text", "changedFiles"),
    "ask": ("key", "text", "to"),
    "cancel": ("key", "text", "cascade"),
}
# Without a key, these mean the one task that the caller holds.
_OF_THE_HOLDER = ("complete", "fail", "release", "note", "ask")
_DECIDED = {"answer": "Answered", "reject": "Rejected", "approve": "Approved", "retry": "Retried"}
_TO_SETTLE = {
    "approval": "approve, or reject with text",
    "review": "read it with tower_do_status, then approve, or reject with text",
    "question": "answer with text",
    "failure": "retry, or cancel with text",
    "abandoned": "release, or cancel with text",
}


async def run(board: Board, request: TaskArguments) -> Reply:
    _refuse_unused(request)
    match request.action:
        case "add" | "update":
            return await _write_rows(board, request)
        case "next":
            return await _next(board, request)
        case "needs":
            return await _needs(board, request.wait)
    key = await _key(board, request)
    if request.action == "claim":
        return _briefing(board, await board.claim(key))
    if request.action == "cancel":
        reason = needed("text, the reason", request.text, "cancel")
        keys = [task.key for task in await board.cancel(key, reason, cascade=request.cascade)]
        text = f"Cancelled {brief(keys)}; retry undoes it." if keys else f"{key} is cancelled."
        return Reply(text, {"key": key, "keys": keys})
    return Reply(await _act(board, request, key), {"key": key})


async def _act(board: Board, request: TaskArguments, key: str) -> str:
    action, text = request.action, request.text
    match action:
        case "complete":
            files = given(request.changed_files) or ()
            return _handed_in(await board.complete(key, changed_files=files, result=given(text)))
        case "fail":
            await board.fail(key, needed("text, the reason", text, action))
            return f"Parked {key} as failed; retry makes it ready again."
        case "note":
            await board.note(key, needed("text", text, action))
            return f"Noted on {key}."
        case "remove":
            await board.remove(key)
            return f"Removed {key}."
        case "release":
            await board.release(key, reason=given(text))
            return f"Released {key}."
        case "ask":
            to = recipient_meant(given(request.to) or TOWER)
            await board.ask(key, needed("text, the question", text, action), to=to)
            return (
                f"Asked {'a person' if to == TOWER else word(to, 64)}. {key} waits for the answer, "
                "which goes to whoever claims it next. Stop work on it."
            )
        case "answer":
            await board.answer(key, needed("text, the answer", text, action))
        case "reject":
            await board.reject(key, needed("text, the reason", text, action))
        case "approve" | "retry":
            if text is not UNSET:
                body_text("text", text)  # first, so that a bad note refuses the whole call
            await (board.approve if action == "approve" else board.retry)(key)
            if text is not UNSET:
                await board.note(key, text)
    view = await board.view()
    now = f"; now {state_in_words(task, view.state(key))}" if (task := view.find(key)) else ""
    return f"{_DECIDED[action]} {key}{now}."


def _handed_in(task: Task) -> str:
    if task.stage is None:
        return f"Completed {task.key}."
    steps = []
    if task.stage == "review" or (task.reviewer and not task.reviewed):
        steps.append(f"{word(task.reviewer or '', 64)} must review it")
    if task.held:
        steps.insert(0, "the runner must check and merge your work once you end")
    elif task.stage == "finished":
        steps.insert(0, f"{word(task.approver or '', 64)} must approve it")
    return (
        f"Handed in {task.key}. It is not done yet: {', and '.join(steps)}. If it is sent back, "
        "the reason goes to whoever claims it next."
    )


def _refuse_unused(request: TaskArguments) -> None:
    """Ignoring an argument would lose what it says."""
    takes = _TAKES.get(request.action, ("key", "text"))
    for name, value in zip(request.__struct_encode_fields__, astuple(request), strict=True):
        if value and name not in ("as", "action", *takes):
            raise InvalidInput(f"{request.action} takes {', '.join(takes)}", f"leave {name} out")


async def _key(board: Board, request: TaskArguments) -> str:
    is_implied = request.key is UNSET and request.action in _OF_THE_HOLDER
    held = await board.held() if is_implied else []
    # The caller may mean a task that was taken from it, if it has not been told of that yet.
    if held and len({*held, *told_to(board).held}) > 1:
        raise InvalidInput(f"{request.action} needs key", f"you hold {brief(held)}")
    return held[0] if held else trim(needed("key", request.key, request.action))


async def _write_rows(board: Board, request: TaskArguments) -> Reply:
    rows = list(map(_cleared, needed('tasks, as in [{"key": …}]', request.tasks, request.action)))
    if request.action == "add":
        tasks, verb = await board.add_all(rows), "Added"
    else:
        before, verb = await board.view(), "Updated"
        tasks = [task for task in await board.update_all(rows) if task != before.find(task.key)]
    keys = [task.key for task in tasks]
    lines = [f"{verb} {brief(keys)}." if keys else "No change."]
    completed = {row.get("key") for row in rows if row.get("status") == "completed"}
    held_up = (task for task in tasks if task.stage in ("review", "finished"))
    lines += [_handed_in(task) for task in held_up if task.key in completed][:5]
    return Reply("\n".join(lines), {"keys": keys})


def _cleared(row: Json) -> Json:
    """`row` as the board takes it, with an empty value for each field in its `clear`."""
    names = strings("clear", row.pop("clear", ()))
    for name in names:
        if name not in _CLEARED:
            raise InvalidInput(f"clear names {quote(name)}", f"use any of {', '.join(_CLEARED)}")
        if name in row:
            raise InvalidInput(f"{name} is both given and cleared", "choose one")
    if row.get("status") == "cancelled":
        raise InvalidInput('"cancelled" is no status', 'use action "cancel", with text')
    return row | {name: _CLEARED[name] for name in names}


async def _next(board: Board, request: TaskArguments) -> Reply:
    labels = given(request.labels) or ()
    deadline = anyio.current_time() + request.wait
    while not (taken := await board.claim_next(labels=labels)):
        if anyio.current_time() >= deadline:
            break
        # Only the waiting is timed: a claim cut short would be undone and reported as no work.
        with anyio.CancelScope(deadline=deadline):
            await board.wait_for_work(labels=labels)
    if taken is not None:
        return _briefing(board, taken)
    counts = (await board.view()).counts
    left = sum(count for status, count in counts.items() if status != "completed")
    if not left:
        return Reply("Nothing claimed: no task is open.", {"task": None, "open": 0})
    lines = [
        f"Nothing claimed: {plural(left, 'open task')}, but none for you to claim now; wait, or "
        "see tower_do_status."
    ]
    if held := await board.held():
        lines.append(f"You hold {brief(held)}.")
    if await board.needs(limit=1):
        lines.append('Something awaits your word: action "needs".')
    return Reply(" ".join(lines), {"task": None, "open": left})


def _briefing(board: Board, taken: Task) -> Reply:
    async def describe() -> str:
        return f"Claimed {await board.briefing(taken.key)}"

    return Reply(describe, {"task": taken}, partial(board.unclaim, taken))


async def _needs(board: Board, wait: float) -> Reply:
    if not (needs := await board.needs(limit=NEEDS_SHOWN + 1)) and wait:
        with anyio.move_on_after(wait):
            needs = await board.needs(wait=True, limit=NEEDS_SHOWN + 1)
    lines = [f"Awaiting {word(board.identity)}, oldest first:" if needs else "Nothing awaits you."]
    for need in needs[:NEEDS_SHOWN]:
        text, end = excerpt(need.text, 0, NEED_BYTES)
        lines += [f"{need.kind} {need.key} {quoted(need.subject)}: {_TO_SETTLE[need.kind]}", *text]
        if end < len(need.text):
            lines.append(f'  … the rest: tower_do_status taskKey "{need.key}"')
    if len(needs) > NEEDS_SHOWN:
        lines.append("More will follow once these are settled.")
    return Reply("\n".join(lines), {"needs": needs[:NEEDS_SHOWN]})


TOOL = Tool(
    "tower_do_task",
    "Work on the shared task board. The loop: next (claims the best ready task, with its input, "
    "notes and dependencies' results), do the work, then complete with text and changedFiles, or "
    "fail, or release. When only a person can decide, ask with the question as text: the task "
    "waits, and its next holder gets the answer. needs lists what awaits your approve, reject or "
    "answer. add and update take tasks, and keep any field that is omitted or empty; the other "
    "actions take key.",
    TaskArguments,
    run,
    destructive=True,
)
