"""What is left out of the log's events when they are shown."""

from msgspec.structs import replace

from ..core import limits, notes
from ..core.events import Event, MessageEvent
from ..core.log.attachments import is_attachment
from ..core.records import Message
from ..core.text import cut
from .widen import widen


class ShortenedMessage(Message, frozen=True, kw_only=True):
    """A result too long for a message, with the first 2,000 characters as its `body`."""

    full_length: int
    """How many characters the whole has."""


def is_bookkeeping(event: Event) -> bool:
    """Whether it only stores part of a task, whose own line tells of the change."""
    if type(event) is not MessageEvent:
        return False
    message = event.message
    is_marker = message.subject in (notes.REOPENED, notes.REMOVED) and message.is_note
    return is_marker or is_attachment(message)


def shortened(message: Message) -> Message:
    """`message`, unless it is a result that is longer than any mail may be."""
    if len(message.body) <= limits.MESSAGE_BYTES or not message.is_note:
        return message
    start = replace(message, body=cut(message.body, limits.DESCRIPTION_CHARS))
    return widen(start, ShortenedMessage, full_length=len(message.body))


def with_result_shortened(event: Event) -> Event:
    if type(event) is MessageEvent and (message := shortened(event.message)) is not event.message:
        return replace(event, message=message)
    return event
