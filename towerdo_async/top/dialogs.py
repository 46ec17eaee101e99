"""The dialogs: a question with perhaps some fields, and a task's diff."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from ..core.text import inert
from ..text.styled import Line, Styled
from .cards import as_text

Answers = Mapping[str, str]


class Question(NamedTuple):
    title: str
    lines: Sequence[Line]
    fields: Answers
    """Each field's name, and what it holds at first."""
    keys: str = "Enter confirms · Esc cancels"
    names_someone: bool = False
    """Its first field takes an identity."""


class Box(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("space", "page_down"),
        Binding("g", "scroll_home"),
        Binding("G", "scroll_end"),
    ]


class Dialog(ModalScreen[Answers | None]):
    """Ends with the fields' values, or with None if it was cancelled."""

    AUTO_FOCUS = "Box"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "confirm"),
        Binding("escape,n,q", "dismiss(None)"),
    ]

    def __init__(self, question: Question, people: Sequence[str] = (), refusal: str = "") -> None:
        """`people` are suggested for an identity. `refusal` is why the last answers did not do."""
        super().__init__()
        self._question, self._fields = question, question.fields
        self._people, self._refusal = people if question.names_someone else (), refusal

    def compose(self) -> ComposeResult:
        with Box(can_focus=not self._fields) as box:
            box.border_title, box.border_subtitle = self._question.title, self._question.keys
            yield Static(as_text(self._question.lines))
            suggester: SuggestFromList | None = SuggestFromList(map(inert, self._people))
            for name, value in self._fields.items():
                yield Static(as_text([[], [Styled(name, "dim")]]))
                yield Input(inert(value), suggester=suggester, compact=True)
                suggester = None
            if self._refusal:
                yield Static(as_text([[], [Styled(self._refusal, "red")]]))

    def focus_first_gap(self) -> None:
        if fields := list(self.query(Input)):
            self.set_focus(next((field for field in fields if not field.value), fields[0]))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if event.input is self.query(Input).last():
            self.action_confirm()
        else:
            self.focus_next()

    def action_confirm(self) -> None:
        # A value that had to be escaped to be shown still stands for the original.
        originals = {inert(text): text for text in (*self._people, *self._fields.values())}
        values = (originals.get(field.value, field.value) for field in self.query(Input))
        self.dismiss(dict(zip(self._fields, values, strict=True)))


class DiffScreen(ModalScreen[str | None]):
    """Ends with "approve" or "reject", or with None if it was only read."""

    AUTO_FOCUS = "Box"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "decide('approve')"),
        Binding("n", "decide('reject')"),
        Binding("escape,q,d", "dismiss(None)"),
    ]

    def __init__(self, lines: Sequence[Line], *, awaits_decision: bool) -> None:
        super().__init__()
        self._lines, self._awaits_decision = lines, awaits_decision

    def compose(self) -> ComposeResult:
        with Box() as box:
            box.border_title = "Diff"
            decisions = "y approves · n rejects · " if self._awaits_decision else ""
            box.border_subtitle = f"{decisions}Esc closes"
            yield Static(as_text(self._lines))

    def action_decide(self, decision: str) -> None:
        if self._awaits_decision:
            self.dismiss(decision)
