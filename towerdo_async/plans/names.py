"""What plans call a task's fields, and the states that they have and the board has not."""

from ..core.fields import FIELDS
from ..core.records import STATUSES
from ..core.rules.imports import IN_REVIEW
from ..core.spelling import CANCELLED, by_spelling, letters, status_meant

# Besides a task's own fields, a plan may say how far it had got.
FIELD_NAMES = ("key", *FIELDS, "approved", "result")
LIST_FIELDS = frozenset(name for name, field in FIELDS.items() if field.kind == "list")

ON_HOLD = "deferred"
"""The state of work that is neither finished nor to be handed out."""
CLOSED = ("completed", CANCELLED)

_FIELDS = {letters(name): name for name in FIELD_NAMES} | by_spelling(
    {
        "subject": "title",
        "owner": "assignee, assigned to",
        "depends_on": "depends, depend on, dependencies, dependency, deps",
        "labels": "label, tags",
    }
)
_OTHER_STATES = by_spelling(
    {
        IN_REVIEW: IN_REVIEW,
        "blocked": "failed",
        ON_HOLD: "deferred, postponed, later, icebox, someday, draft, waiting, review, in review, "
        "code review, ready for review, testing, in testing, qa, pinned",
    }
)


def field_named(spelling: str) -> str | None:
    return _FIELDS.get(letters(spelling))


def state_meant(value: object) -> str | None:
    """A status, `CANCELLED`, `IN_REVIEW` or `ON_HOLD`. None if `value` is none of them."""
    if not isinstance(value, str):
        return None
    status = status_meant(value)
    return status if status in (*STATUSES, CANCELLED) else _OTHER_STATES.get(letters(value))
