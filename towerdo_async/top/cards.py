"""How each kind of item looks in its pane and in the detail pane, and whom and what it concerns."""

from collections.abc import Iterable

from rich.text import Text

from ..core import limits
from ..core.errors import BoardError
from ..core.identity import TOWER
from ..core.text import cut, duration
from ..text.entries import entry_detail, entry_summary
from ..text.needs import need_kind, need_reason
from ..text.pages import finding_page, message_page, task_page
from ..text.states import STATE_GLYPHS, STATE_STYLES
from ..text.styled import (
    Line,
    Part,
    Styled,
    diff_line,
    labelled,
    plain,
    section,
    spaced,
    styled,
)
from ..text.table_rows import (
    OWNER_STYLES,
    SEVERITY_STYLES,
    conflict_row,
    person_row,
    progress_text,
    task_note,
)
from ..text.words import age
from ..views.conflicts import Conflict
from ..views.findings import ListedFinding
from ..views.history import HistoryEntry
from ..views.messages import ListedMessage
from ..views.needs import Need
from ..views.people import Person
from ..views.task_detail import TaskDetail
from ..views.tasks import ListedTask
from .snapshot import Item

# Laying out text is slow, so a page keeps to this many of a task's notes, lines and characters.
DETAIL_NOTES = 20
PAGE_LINES, PAGE_CHARS = 1_000, 60_000
DIFF_LINES, DIFF_CHARS = 5_000, 300_000
CARD_CHARS = 300
PROGRESS_CELLS = 6

STATE_MEANINGS = {
    "working": "Live, and wrote in the last 10 minutes.",
    "silent": "Live, but has not written for over 10 minutes.",
    "idle": "Live, and owns no open work.",
    "offline": "Not live, but wrote in the last 10 minutes or has yet to start.",
    "gone": "Not live: it died, or left over 10 minutes ago.",
    "unknown": "The heartbeats cannot be read.",
}


def as_text(lines: Iterable[Line]) -> Text:
    """The one way that board text reaches the screen: inert, and never read as markup."""
    return Text("\n").join(Text.assemble(*map(_painted, line)) for line in lines)


def _painted(part: Part) -> tuple[str, str]:
    style = styled(part).style
    # Textual draws magenta like red, and a question must not look like a failure.
    return plain(part), "medium_purple1" if style == "magenta" else style


def identify(item: Item) -> object:
    """What stays the same when an item changes, so that the cursor can stay on it."""
    if isinstance(item, ListedTask | Need):
        return item.key
    if isinstance(item, Person):
        return item.identity
    return item.id if isinstance(item, ListedMessage | ListedFinding) else item


def task_of(item: Item | None) -> str | None:
    if isinstance(item, ListedTask | Need | HistoryEntry):
        return item.key
    return item.task_key if isinstance(item, ListedMessage | Conflict) else None


def person_of(item: Item | None) -> str | None:
    if isinstance(item, ListedTask | Need):
        return item.owner
    if isinstance(item, Person):
        return item.identity
    if isinstance(item, ListedMessage):
        return item.sender
    if isinstance(item, ListedFinding):
        return item.owner or item.filed_by
    return None if item is None or isinstance(item, Conflict) else item.by


def card(item: Item, now: float) -> list[Line]:
    """Two lines for a task, and one for anything else."""
    if isinstance(item, ListedTask):
        return _task_card(item, now)
    if isinstance(item, Need):
        whose = Styled("" if item.identity == TOWER else f"for {item.identity}", "cyan")
        reason = Styled(" ".join(cut(need_reason(item), CARD_CHARS).split()), "dim")
        dot = Styled("·" if reason.text else "", "dim")
        kind = need_kind(item)._replace(text=item.kind.ljust(len("abandoned")))
        when = Styled(_since(now, item.since).rjust(3), "dim")
        return [_words(when, kind, Styled(item.key, "bold"), item.subject, whose, dot, reason)]
    if isinstance(item, Person):
        name, state, _, owns, _ = person_row(item, now)
        seen = "" if item.last_seen_at is None else _since(now, item.last_seen_at)
        return [_words(Styled("●", styled(state).style), name, state, Styled(seen, "dim"), owns)]
    if isinstance(item, ListedMessage):
        mark = Styled("●", "yellow") if item.new else Styled("○", "dim")
        return [_words(mark, Styled(f"{item.sender}→{item.to}", "cyan"), item.subject)]
    if isinstance(item, ListedFinding):
        kind = Styled(f"{item.severity} {item.kind}", SEVERITY_STYLES[item.severity] or "dim")
        return [_words(kind, item.title)]
    if isinstance(item, Conflict):
        return [_words(*conflict_row(item))]
    when = Styled(_since(now, item.at).rjust(3), "dim")
    verb = item.verb or ("added" if item.action == "added" else "")
    author = Styled(item.by or "", "cyan")
    detail = Styled("" if verb else entry_detail(item), "dim")
    return [_words(when, author, Styled(verb, "bold"), entry_summary(item), detail)]


def details_page(item: Item | None, task: TaskDetail | None, now: float) -> list[Line]:
    if item is None:
        return [[Styled("Nothing is selected.", "dim")]]
    pages = [_item_page(item, now), task_page(task, now) if task else []]
    lines = spaced(filter(None, pages))
    return shortened(lines, task.key, has_more=task.more_notes) if task else lines


def diff_page(task: TaskDetail, diff: str | BoardError) -> list[Line]:
    """`diff` may be the reason why there is none."""
    result = shortened(section("Result", task.result and cut(task.result, 2_000)), task.key)
    heading: list[Line] = [[Styled(task.key, "bold"), ": ", task.subject], *result, []]
    if isinstance(diff, BoardError) or not diff:
        return [*heading, [Styled(f"No diff: {diff or 'it changed no file'}", "yellow")]]
    rows = diff[:DIFF_CHARS].removesuffix("\n").split("\n")
    is_cut = len(rows) > DIFF_LINES or len(diff) > DIFF_CHARS
    warning = Styled(f"This is only the start: `towerdo diff {task.key}` has it all.", "yellow")
    lines = map(diff_line, rows[:DIFF_LINES])
    return [*heading, [warning], [], *lines, [], [warning]] if is_cut else [*heading, *lines]


def shortened(lines: list[Line], key: str, *, has_more: bool = False) -> list[Line]:
    """As much of a task's page as is quick to lay out."""
    kept: list[Line] = []
    room = PAGE_CHARS
    for line in lines[:PAGE_LINES]:
        parts = [Styled(text[:room], style) for text, style in map(styled, line)]
        kept.append(parts)
        if (room := room - sum(len(part.text) for part in parts)) <= 0:
            break
    if has_more or room <= 0 or len(kept) < len(lines):
        kept += [[], [Styled(f"`towerdo show {key}` has more than fits here.", "yellow")]]
    return kept


def _task_card(task: ListedTask, now: float) -> list[Line]:
    is_urgent = task.priority < limits.DEFAULT_PRIORITY and task.status != "completed"
    note = task_note(task, now)
    is_explained = note.text != progress_text(task)
    holder = " ".join(filter(None, (task.owner, None if is_explained else task.owner_state)))
    glyph = Styled(STATE_GLYPHS[task.state], STATE_STYLES[task.state])
    return [
        _words(glyph, Styled(task.key, "bold"), task.subject),
        _words(
            " ",
            Styled("cancelled" if task.state == "cancelled" else "", "dim"),
            Styled(f"p{task.priority}" if is_urgent else "", "red"),
            Styled(holder, OWNER_STYLES[task.owner_state] or "dim"),
            _progress_bar(task),
            note,
            Styled(_since(now, task.updated_at), "dim"),
            Styled(",".join(task.labels), "magenta"),
        ),
    ]


def _progress_bar(task: ListedTask) -> Styled:
    if not (counts := task.progress) or counts.total == counts.cancelled:
        return Styled("")
    filled = PROGRESS_CELLS * counts.done // (counts.total - counts.cancelled)
    return Styled("█" * filled + "░" * (PROGRESS_CELLS - filled), "green")


def _item_page(item: Item, now: float) -> list[Line]:
    """What the detail pane says of an item, above the page of the task that it concerns."""
    if isinstance(item, ListedTask):
        return []
    if isinstance(item, Need):
        return [[Styled(f"Abandoned: {item.text}", "red")]] if item.kind == "abandoned" else []
    if isinstance(item, Person):
        name, state, seen, *_ = person_row(item, now)
        facts = {"Last write": styled(seen).text, "Owns": ", ".join(item.owner_of)}
        return [
            [name, " is ", state],
            [Styled(STATE_MEANINGS[item.state], "dim")],
            *labelled(facts | {"Stale claims": ", ".join(item.stale)}),
        ]
    if isinstance(item, ListedMessage):
        readers = labelled({"Read by": ", ".join(item.read_by)})
        return [*message_page(item, now, new=item.new), *readers]
    if isinstance(item, ListedFinding):
        return finding_page(item, now)
    if isinstance(item, Conflict):
        ours, theirs = Styled(item.task_key, "bold"), Styled(item.peer_key, "bold")
        if item.path is None:
            return [[ours, " and ", theirs, " are both in progress, and their scopes meet."]]
        return [[ours, f" covers {item.path}, which ", theirs, " changed."]]
    author = Styled(f"{item.by or 'Someone'}, {age(now, item.at)}: ", "dim")
    return [[author, entry_summary(item), "  ", entry_detail(item)]]


def _since(now: float, at: float) -> str:
    return "now" if now - at < limits.MINUTE else duration(now - at)


def _words(*parts: Part) -> Line:
    return [piece for part in parts if styled(part).text for piece in (part, " ")][:-1]
