"""JSON whose tasks are in phases or epics: `{"phases": [{"name": …, "tasks": […]}]}`."""

from ...core.spelling import letters
from ..jsontext import Record
from ..plan import Item, Plan, Wording
from ..records import add_record

GROUP_LISTS = ("phases", "stages", "milestones", "sprints", "epics")


def read(records: list[Record], plan: Plan, list_name: str) -> None:
    """`list_name` is one of `GROUP_LISTS`."""
    plan.states_all_links = False
    noun = list_name.removesuffix("s")
    groups: list[Item] = []
    for number, (line, members) in enumerate(records, 1):
        record = {name: _with_objects(name, value) for name, value in members.items()}
        group = add_record(plan, line, record, wording=Wording.FIELD, is_exact=True)
        group.fields.setdefault("subject", f"{noun.capitalize()} {number}")
        group.is_heading = True
        # Phase 1 and task 1 are different things.
        if group.id and group.id.isdigit():
            group.id = f"{noun}-{group.id}"
            group.links = [
                link._replace(text=f"{noun}-{link.text}") if link.text.isdigit() else link
                for link in group.links
            ]
        if noun != "epic":
            plan.follows[group] = groups[-1:]
        groups.append(group)
    plan.order = f"{list_name.capitalize()} run in order"
    tasks = [item for item in plan.items if item.id and item.parent and item.parent.is_heading]
    if len({task.id for task in tasks}) == len(tasks):  # the numbers do not start again
        for task in tasks:
            task.id_is_local = False


def _with_objects(name: str, value: object) -> object:
    """A phase may list its tasks by their subjects alone."""
    if letters(name) != "tasks" or not isinstance(value, list):
        return value
    return [{"subject": task} if isinstance(task, str) else task for task in value]
