"""Hand a session its events: when it asks, at the end of a line, or before it goes idle."""

from __future__ import annotations

import time

from safeexec import wording
from safeexec.coordination.events import idle_topic, inbox_topic, undelivered
from safeexec.coordination.expected import lifeline, settle
from safeexec.state import waking
from safeexec.state.database import connect
from safeexec.state.locks import Lock, lock_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from safeexec.state.database import Row

NOTICES_IN_REMARKS = 5


def deliver(session: str, tell: Callable[[list[Row]], None], seconds: float | None = 0, live: bool = True) -> bool:
    """Pass `tell` all that is due, waiting up to `seconds` for something. If it raises, nothing counts as told."""
    with waking.Listener(inbox_topic(session), seconds, live) as listener:
        while True:
            with _turn_to_tell(session):
                due, expected = _look(session)
                if due:
                    tell(due)
                    _mark("delivered", due)
                    return True
            if not listener.sleep([lifeline(event["n"]) for event in expected]):
                return False


def remarks_for_busy(session: str) -> list[str]:
    # One who waits for these would wait on for ever if another line of the session took them.
    if not _look(session)[0] or waking.ring(inbox_topic(session)):
        return []
    return _take(session)


def remarks_for_idle(session: str, seconds: float | None, live: bool) -> list[str]:
    # It does not listen as `deliver` does, because a session that is at work again should be told by its lines.
    with waking.Listener(idle_topic(session), seconds, live) as listener:
        while True:
            due, expected = _look(session)
            if any(event["needs_reply"] for event in due):
                return _take(session)
            if not (expected := [event for event in expected if not event["awaited"]]):
                return []
            if not listener.sleep([lifeline(event["n"]) for event in expected]):
                _mark("awaited", expected)
                running = ", ".join(event["key"] for event in expected)
                return [
                    f"safeexec: {wording.count(len(expected), 'job')} of yours still running: {running}.\n"
                    "If you need the result, wait for it: safeexec inbox --wait"
                ]


def describe(event: Row) -> str:
    text = "\n  ".join(map(wording.printable, event["text"].split("\n")))
    return f"[{'needs a reply' if event['needs_reply'] else 'notice'}] {text}"


def _take(session: str) -> list[str]:
    try:
        with _turn_to_tell(session, timeout=1):
            due = _look(session)[0]
            told = due[: sum(event["needs_reply"] for event in due) + NOTICES_IN_REMARKS]
            _mark("delivered", told)
    except TimeoutError:
        return []
    remarks = [f"safeexec: {describe(event)}" for event in told]
    if left := len(due) - len(told):
        remarks.append(f"safeexec: {wording.count(left, 'more notice')}: safeexec inbox")
    return remarks


def _turn_to_tell(session: str, timeout: float | None = None) -> Lock:
    """Not the database's own lock, which would stop every session while one's output is blocked."""
    # The name is cut short so that the files stay few.
    return Lock(lock_name("inbox", session)[:9], timeout=timeout)


def _look(session: str) -> tuple[list[Row], list[Row]]:
    """What is due, and what is expected. The transaction waits for a sender that rang from inside its own."""
    with connect():
        events = undelivered(session)
        if settle(events):
            events = undelivered(session)
    return [event for event in events if event["at"]], [event for event in events if not event["at"]]


def _mark(column: str, events: list[Row]) -> None:
    with connect() as database:
        for event in events:
            database.run(f"UPDATE events SET {column} = ? WHERE n = ?", time.time(), event["n"])
