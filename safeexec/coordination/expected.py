"""An event that a running process owes. It is written down first, so that it is told even if that process is killed."""

from __future__ import annotations

import time

from safeexec.audit.lines import storable
from safeexec.coordination.events import inbox_topic
from safeexec.state import waking
from safeexec.state.database import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.state.database import Row


def expect(to: str, type: str, key: str, text: str) -> tuple[int, int]:
    """Returns the event's number and a descriptor. If that closes before `fulfil`, the event happens as given here.

    Call it in a transaction, so that nobody sees the event before its lifeline.
    """
    number = connect().insert("events", session=to, type=type, key=key, text=storable(text), needs_reply=True)
    held = waking.hold_lifeline(lifeline(number))
    waking.ring(inbox_topic(to))
    return number, held


def fulfil(number: int, type: str, text: str, needs_reply: bool, status: int | None) -> None:
    """The first outcome stands. Close the descriptor afterwards, which wakes whoever waits."""
    sql = "UPDATE events SET type = ?, text = ?, needs_reply = ?, status = ?, at = ? WHERE n = ? AND at IS NULL"
    connect().run(sql, type, storable(text), needs_reply, status, time.time(), number)
    waking.drop_lifeline(lifeline(number))


def settle(events: list[Row]) -> bool:
    """Let those happen whose process has died. Returns whether any of the rows is now out of date."""
    dead = [event["n"] for event in events if event["at"] is None and not waking.is_alive(lifeline(event["n"]))]
    for number in dead:
        connect().run("UPDATE events SET at = ? WHERE n = ? AND at IS NULL", time.time(), number)
        waking.drop_lifeline(lifeline(number))
    return bool(dead)


def lifeline(number: int) -> str:
    return f"event-{number}"
