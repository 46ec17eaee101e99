"""When a model is reminded of the board: tower-do's rhythm, with no I/O."""

from .tools import ToolResult

REMINDER_INTERVAL = 3


class Cadence:
    """Every third model call that has something to report, and the first after a compaction."""

    def __init__(self) -> None:
        self._calls = 0
        self._is_owed = False

    def on_model_call(self, *, has_news: bool) -> bool:
        """Count a call, and say whether the reminder goes with it."""
        if not has_news:
            self._calls = 0
            return False
        self._calls += 1
        if self._calls < REMINDER_INTERVAL and not self._is_owed:
            return False
        self._calls, self._is_owed = 0, False
        return True

    def on_tool_call(self, name: str, result: ToolResult) -> None:
        """A model that has just written a task, sent mail or read some needs no reminding."""
        if not result.is_error and any(map(result.details.get, _SIGNS_OF_CONTACT.get(name, ()))):
            self._calls = 0

    def on_compaction(self) -> None:
        self._is_owed = True


# By tool, the details of a result which show that the model wrote a task or used its mail.
_SIGNS_OF_CONTACT = {
    "tower_do": ("change",),
    "tower_do_task": ("key", "keys", "task"),
    "tower_do_talk": ("messageId", "inbox"),
}
