"""The least that Python can spend on a job: each of these does only a part of what we must."""

import re

import msgspec

from towerdo_async import Event, MessageEvent, TaskEvent
from towerdo_async.core.fields import KEY_PATTERN

BLOCK_BYTES = 256 << 10
_decoder = msgspec.json.Decoder(Event)
_are_keys = re.compile(f"(?:{KEY_PATTERN}+ )*+").fullmatch


def _decoded(path):
    """Each block's records by msgspec's quickest call, which is too lax for the format."""
    with open(path, "rb") as file:
        while block := file.read(BLOCK_BYTES) + file.readline():
            try:
                yield _decoder.decode_lines(block)
            except ValueError:
                file.seek(-len(block), 1)
                break
        while lines := file.readlines(BLOCK_BYTES):
            events, remaining = [], map(_decoder.decode, lines)
            while True:
                try:
                    events.extend(remaining)
                    break
                except ValueError:
                    continue
            yield events


def unchecked_fold(path):
    """msgspec makes each line's record, and the last for each key is kept."""
    tasks, others = {}, {}
    for events in _decoded(path):
        for event in events:
            if type(event) is TaskEvent:
                if event.task is None:
                    tasks.pop(event.key, None)
                else:
                    tasks[event.key] = event.task
            elif type(event) is MessageEvent:
                others[event.message.id] = event.message
            else:
                others[event.finding.id] = event.finding
    return tasks, others


def bare_fold(path):
    """That, with the least of the format's rules, the claim clocks and who was last seen.

    It leaves out the other rules, sessions, notes, the checksum, the indexes and the view.
    """
    tasks, others, last_seen = {}, {}, {}
    for events in _decoded(path):
        written = []
        for event in events:
            by, at = event.by, event.at
            if last_seen.get(by, 0) < at:
                last_seen[by] = at
            if type(event) is TaskEvent:
                if (task := event.task) is None:
                    tasks.pop(event.key, None)
                else:
                    written.append(task)
                    old = tasks.get(event.key)
                    tasks[event.key] = task, at if by == task.owner else old and old[1]
            elif type(event) is MessageEvent:
                others[event.message.id] = event.message
            else:
                others[event.finding.id] = event.finding
        _check(written)
    return tasks, others, last_seen


def _check(tasks):
    keys, paths = [task.key for task in tasks], []
    for task in tasks:
        paths += task.scope
        assert len(task.scope) < 2 or len(set(task.scope)) == len(task.scope)
        assert not (task.blocked_by or task.labels)
        if after := task.depends_on:
            keys += after
            assert task.key not in after and (len(after) < 2 or len(set(after)) == len(after))
        if files := task.changed_files:
            paths += files
            assert task.status == "completed" and len(set(files)) == len(files)
    subjects = [task.subject for task in tasks]
    texts = subjects + [task.description for task in tasks]
    assert _are_keys(" ".join([*keys, ""])) and "all" not in {task.owner for task in tasks}
    assert list(map(str.strip, texts)) == texts
    assert "\n" not in "".join(subjects) and " " not in "".join(paths)
