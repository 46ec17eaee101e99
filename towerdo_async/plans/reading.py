"""From a file, a folder or text to a `Plan`, in whichever format it is."""

import os
from pathlib import Path

from ..core.text import quote
from ..text.words import brief
from .formats import spreadsheet
from .json_plans import JSON_FORMATS, read_json
from .jsontext import looks_like_json
from .options import PLAN_BYTES, ReadOptions, format_named_by
from .plan import PLAN_LINES, Plan, unreadable

_NESTING_FORMATS = ("spec-kit", "kiro", "openspec", "task-master", "beads", "backlog")
# Where each tool keeps its plan, from the project's root or from the tool's own folder.
_USUAL_PLACES = (
    *("tasks.md", "tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json"),
    *("issues.jsonl", ".beads/issues.jsonl", "beads.jsonl", ".beads/beads.jsonl"),
    *("prd.json", "scripts/ralph/prd.json", "backlog/tasks", ".backlog/tasks"),
    *("specs/*/tasks.md", ".kiro/specs/*/tasks.md", "openspec/changes/*/tasks.md", "*/tasks.md"),
)


def read_plan(source: Path | bytes, options: ReadOptions) -> Plan:
    plan = Plan()
    if isinstance(source, bytes):
        _read_text(_decoded(source, options.encoding), None, options, plan)
    else:
        try:
            _read_path(source, options, plan)
        except OSError as error:
            raise unreadable(str(error.strerror), "name a plan's file or folder") from None
    plan.states_all_parents = plan.format in _NESTING_FORMATS
    return plan


def _read_path(path: Path, options: ReadOptions, plan: Plan) -> None:
    if not path.is_dir():
        text = _decoded(_content(path, PLAN_BYTES), options.encoding)
        _read_text(text, format_named_by(path), options, plan)
        return
    places = dict.fromkeys(found for place in _USUAL_PLACES for found in sorted(path.glob(place)))
    if len(places) > 1:
        names = [str(place.relative_to(path)) for place in places]
        raise unreadable(f"this folder holds several plans: {brief(names)}", "name one of them")
    if places:
        (place,) = places
        _read_path(place.parent if place.is_dir() else place, options, plan)
    else:
        _read_backlog_folder(path, options, plan)


def _read_backlog_folder(path: Path, options: ReadOptions, plan: Plan) -> None:
    from .formats import backlog

    folders = [path / name for name in backlog.TASK_FOLDERS if any(path.glob(f"{name}/*.md"))]
    files: dict[str, str] = {}
    room = PLAN_BYTES
    for file in sorted(file for folder in folders or [path] for file in folder.glob("*.md")):
        data, name = _content(file, room), file.relative_to(path).as_posix()
        room -= len(data)
        text = _decoded(data, options.encoding, name)
        if text.lstrip().startswith("---") or name.lower().split("/")[-1].startswith("task-"):
            files[name] = text
        else:
            plan.assume("A file with no front matter is not a task", name)
    if not files:
        raise unreadable("this folder holds no plan", "name the plan's file")
    if others := [name for name in backlog.OTHER_FOLDERS if any(path.glob(f"{name}/**/*.md"))]:
        plan.assume("These folders are not imported", *others)
    plan.format = "backlog"
    config = (path if folders else path.parent) / "config.yml"
    settings = _content(config, PLAN_BYTES) if config.is_file() else b""
    backlog.read(files, plan, _decoded(settings, options.encoding, config.name))


def _content(path: Path, room: int) -> bytes:
    with path.open("rb") as file:
        # A pipe has no size, and asking for all of `room` would set that much memory aside.
        data = file.read(min(os.fstat(file.fileno()).st_size or room, room) + 1)
    _check_size(data, room)
    return data


def _check_size(data: bytes, room: int) -> None:
    if len(data) > room:
        raise unreadable(f"a plan may be {PLAN_BYTES >> 20} MiB, and this is more", "split it")


def _decoded(data: bytes, encoding: str, file: str = "") -> str:
    """`data` as text whose lines end in a newline alone."""
    _check_size(data, PLAN_BYTES)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        cause = f"{file or 'this'} is not {encoding.upper()}"
        remedy = "save it as UTF-8, or name its encoding, such as cp1252 or utf-16"
        raise unreadable(cause, remedy, data.count(b"\n", 0, error.start) + 1) from None
    except LookupError:
        raise unreadable(
            f"{quote(encoding)} is not an encoding", "name one such as cp1252"
        ) from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > PLAN_LINES:
        raise unreadable(f"a plan may have {PLAN_LINES:,} lines", "split it")
    return text


def _read_text(text: str, by_name: str | None, options: ReadOptions, plan: Plan) -> None:
    form = options.format or by_name
    if form is None:
        form = "json" if looks_like_json(text) else "csv" if spreadsheet.recognises(text) else ""
    if form in JSON_FORMATS:
        read_json(text, options, plan)
        return
    if form == "csv":
        plan.format, remedy = "csv", "put one in each row below the header"
        spreadsheet.read(text, plan)
    else:
        fenced = ", outside any code block" if "```" in text or "~~~" in text else ""
        remedy = f'write each as "- [ ] Write it", "1. Write it" or a row of a table{fenced}'
        remedy += "" if form else "; if this is CSV or JSON, name its format"
        _read_markdown(text, options, plan)
    if not plan.items and not plan.problems:
        raise unreadable("it holds no task", remedy)


def _read_markdown(text: str, options: ReadOptions, plan: Plan) -> None:
    from .formats import backlog, checklist, kiro, openspec, spec_kit
    from .markdown.outline import Document

    if options.format == "backlog" or (options.format is None and backlog.recognises(text)):
        plan.format = "backlog"
        backlog.read({"": text}, plan)
        return
    document = Document(text, plan)
    dialects = {"spec-kit": spec_kit, "openspec": openspec, "kiro": kiro}
    recognised = (name for name, dialect in dialects.items() if dialect.recognises(document))
    plan.format = options.format or next(recognised, "markdown")
    dialects.get(plan.format, checklist).read(document, plan)
