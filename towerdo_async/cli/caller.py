"""Who runs a command, and whether they speak for `tower`."""

import os
import sys
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

import click

from ..board import Board
from ..core.errors import NotOwner
from ..core.identity import TOWER
from .shared_options import was_typed

T = TypeVar("T")

_CALLER = "towerdo.caller"


class _Caller(NamedTuple):
    identity: str
    is_person: bool


def identify(named: str | None) -> str:
    """The identity that was `named`, else that of the agent or the person who runs the command."""
    caller = _unnamed_caller() if named is None else _Caller(named, is_person=False)
    if context := click.get_current_context(silent=True):
        context.meta[_CALLER] = caller
    return caller.identity


def _unnamed_caller() -> _Caller:
    from ..agents.hosts import HOSTS
    from ..agents.identity import calling_identity
    from ..system.config import configured_identity, user_name

    agent = calling_identity()
    # A host's variable counts even where a sandbox hides which agent it is.
    is_hosted = any(os.environ.get(host.marker) for host in HOSTS.values())
    identity = agent or configured_identity() or user_name()
    return _Caller(identity, is_person=agent is None and not is_hosted)


def is_person() -> bool:
    """Whether `identify` found no name and no agent. A person sees `tower`'s mail and needs."""
    context = click.get_current_context(silent=True)
    return context is not None and _CALLER in context.meta and context.meta[_CALLER].is_person


def stands_in_for_tower() -> bool:
    """Only a person at a terminal does. Their scripts must say --as tower."""
    return is_person() and sys.stdin.isatty()


async def as_self_or_tower(board: Board, act: Callable[[Board], Awaitable[T]]) -> T:
    """Act in the caller's own name where that is enough, so that the log shows who decided."""
    try:
        return await act(board)
    except NotOwner as refusal:
        if not stands_in_for_tower() or refusal.code == "own_work":
            raise
    return await act(board.acting_as(TOWER))


def name_to_type(awaited: str) -> str | None:
    """What `--as` the caller's next command needs, to settle something that awaits `awaited`."""
    if stands_in_for_tower():
        return None
    identity: str = click.get_current_context().meta[_CALLER].identity.strip()
    if identity not in (awaited, TOWER):
        return TOWER
    return identity if was_typed("identity") else None
