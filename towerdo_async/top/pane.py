"""A list with a cursor. It draws only the rows in sight, so its length costs nothing."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..text.styled import Line
from .cards import as_text, card, identify
from .snapshot import ROWS, Item, Listing


class Pane(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"pane--cursor"}

    class Pointed(Message):
        """The user moved to this pane, or within it."""

    def __init__(self, id: str, title: str, *, card_height: int = 1) -> None:
        super().__init__(id=id)
        self.border_title = self._title = title
        self._card_height = card_height
        self.items: Sequence[Item] = []
        self._cursor = 0
        self._is_pinned = False
        self._beyond = 0
        """A row that the user went for, past those that the pane holds so far."""
        self._now = 0.0
        self._counts: tuple[int, int | None] | None = None

    @property
    def selected(self) -> Item | None:
        return self.items[self._cursor] if self.items else None

    @property
    def depth(self) -> int:
        """How far down the user has gone, by key or by wheel."""
        return max(self._cursor, self._beyond, self.scroll_offset.y // self._card_height)

    @property
    def is_near_the_end(self) -> bool:
        return len(self.items) >= ROWS and self.depth + ROWS // 2 > len(self.items)

    def show(self, listing: Listing, now: float) -> None:
        """Once the user has moved the cursor it keeps to its item; until then, to the top."""
        before, cursor, was_in_sight = self.selected, self._cursor, self._in_sight()
        has_grown = len(listing.items) > len(self.items)
        self.items, self._now = listing.items, now
        if before is not None and self._is_pinned:
            wanted = identify(before)
            places = (n for n, item in enumerate(self.items) if identify(item) == wanted)
            cursor = next(places, cursor)
        cursor = max(min(cursor, len(self.items) - 1), 0)
        shift, self._cursor = cursor - self._cursor, cursor
        shown, total = len(self.items), listing.total
        self.virtual_size = Size(0, shown * self._card_height)
        if self._beyond and (has_grown or shown == total):
            self.call_after_refresh(self._point_at, min(self._beyond, shown - 1))
        elif shift and self.scroll_y:
            self.scroll_to(y=self.scroll_y + shift * self._card_height, animate=False)
        # Most writes change one pane or two, and drawing is slow.
        if shift or (shown, total) != self._counts or self._in_sight() != was_in_sight:
            self._counts = shown, total
            count = f"{shown if total is None else total:,}"
            if total is None and shown >= ROWS:
                count += "+"
            self.border_title = f"{self._title} {count}"
            self.border_subtitle = f"{shown:,} shown" if shown < (total or 0) else ""
            self.refresh(layout=self.styles.is_auto_height)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(self.virtual_size.height, 1)

    def _in_sight(self) -> list[list[Line]]:
        first = self.scroll_offset.y // self._card_height
        last = first + self.size.height // self._card_height + 1
        return [card(item, self._now) for item in self.items[first : last + 1]]

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.rich_style
        index, line = divmod(y + self.scroll_offset.y, self._card_height)
        if index >= len(self.items):
            return Strip.blank(width, style)
        if index == self._cursor and self.has_focus:
            style += self.get_component_rich_style("pane--cursor", partial=True)
        text = as_text([card(self.items[index], self._now)[line]])
        text.truncate(width, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console)).apply_style(style)

    def move(self, rows: int = 0, pages: int = 0) -> None:
        page = max(self.size.height // self._card_height, 1)
        self._point_at(self._cursor + rows + pages * page)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._point_at((offset.y + self.scroll_offset.y) // self._card_height)

    def on_focus(self) -> None:
        self.post_message(self.Pointed())

    def _point_at(self, index: int) -> None:
        self._cursor, self._is_pinned = max(min(index, len(self.items) - 1), 0), True
        self._beyond = index if index >= len(self.items) >= ROWS else 0
        place = Region(0, self._cursor * self._card_height, 1, self._card_height)
        self.scroll_to_region(place, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Pointed())
