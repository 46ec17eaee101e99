"""Finds the tasks in a JSON plan, and which tool wrote it."""

from ..core.spelling import letters
from .formats import beads, github, native, phased, ralph, taskmaster
from .jsontext import Value, records_of, values_of
from .options import ReadOptions
from .plan import Plan, unreadable

JSON_FORMATS = ("json", "jsonl", "task-master", "beads", "ralph", "github")

_TOOLS = {"github": github, "task-master": taskmaster, "beads": beads}
_TASK_LISTS = ("steps", "todos", "items", "stories", "issues", "plan")


def read_json(text: str, options: ReadOptions, plan: Plan) -> None:
    values = values_of(text, plan)
    if not values and not plan.problems:
        # "[]" is a plan with nothing in it. An empty file is more likely an export that failed.
        raise unreadable("it holds no task", 'write each as in {"subject": "Write it"}')
    plan.format = options.format or ""
    members = _wrapper_members(values[0]) if len(values) == 1 else {}
    if "userstories" in members:
        plan.format = plan.format or "ralph"
    if plan.format == "ralph":
        stories = [_list_in(members, "userStories")] if "userstories" in members else values
        ralph.read(records_of(stories, plan), plan, values[0].members() if members else [])
        return
    groups = _list_of_objects(members, phased.GROUP_LISTS)
    if groups and "tasks" not in members:
        plan.format = "json"
        phased.read(records_of([members[groups]], plan), plan, groups)
        return
    if (name := _list_of_objects(members, _TASK_LISTS)) and "tasks" not in members:
        plan.assume(f'The tasks are the entries of "{name}"')
        values = [members[name]]
    records = records_of([_unwrapped(value, options.tag, plan) for value in values], plan)
    names = set(map(letters, {name for record in records for name in record.members}))
    recognised = (name for name, tool in _TOOLS.items() if tool.recognises(names))
    plan.format = plan.format or next(recognised, "jsonl" if len(values) > 1 else "json")
    _TOOLS.get(plan.format, native).read(records, plan)


def _wrapper_members(value: Value) -> dict[str, Value]:
    """By `letters`. It has none if `value` is itself a task."""
    members = {letters(name): member for name, member in value.members()}
    has_id_and_title = {"id", "title"} <= members.keys() and "phases" not in members
    return {} if has_id_and_title or members.keys() & {"key", "subject"} else members


def _list_of_objects(members: dict[str, Value], names: tuple[str, ...]) -> str | None:
    for name in names:
        if name in members and members[name].is_list:
            first = next(members[name].entries(), None)
            if first and first.is_object:
                return name
    return None


def _unwrapped(value: Value, tag: str | None, plan: Plan) -> Value:
    """The list in `{"tasks": […]}` or under one of task-master's tags, or else `value`."""
    # Looking inside each line of JSON Lines would be slow.
    members = _wrapper_members(value) if b'tasks"' in value.data.lower() else {}
    if "tasks" in members and not members["tasks"].is_object:
        return _list_in(members, "tasks")
    if members and (tags := taskmaster.tags_of(value)):
        plan.format = plan.format or "task-master"
        return taskmaster.choose_tag(tags, tag, plan)
    return value


def _list_in(members: dict[str, Value], name: str) -> Value:
    member = members[letters(name)]
    if not member.is_list:
        raise unreadable(f'"{name}" must be a list', "put the tasks in [ and ]", member.line)
    return member
