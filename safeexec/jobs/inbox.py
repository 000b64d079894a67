"""A session's events, as `safeexec inbox` gives them."""

from collections.abc import Callable
from dataclasses import dataclass

from safeexec import events
from safeexec.store.database import connect


@dataclass(frozen=True)
class Event:
    """`key` is what it is about, such as a job's id."""

    id: int
    type: str
    key: str
    needs_reply: bool
    status: int | None
    session: str
    at: float
    text: str

    def __str__(self) -> str:
        return events.describe(vars(self))


def deliver(session: str, tell: Callable[[list[Event]], None], seconds: float | None, live: bool) -> bool:
    """Returns whether there was anything to tell within `seconds`."""
    return events.deliver(session, lambda rows: tell([_event(**row) for row in rows]), seconds, live)


def told_before(session: str) -> list[Event]:
    rows = connect().rows("SELECT * FROM events WHERE session = ? AND delivered IS NOT NULL ORDER BY at, n", session)
    return [_event(**row) for row in rows]


def _event(
    n: int, type: str, key: str, needs_reply: int, status: int | None, session: str, at: float, text: str, **_: object
) -> Event:
    return Event(n, type, key, bool(needs_reply), status, session, at, text)
