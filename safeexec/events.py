"""Record durable events, and deliver each once to one session: when it asks, after a line, or before it goes idle.

An event that needs a reply comes first, and is never left for later. Notices are told a few at a time.
"""

from __future__ import annotations

import os
import time

from safeexec import wording
from safeexec.store.database import connect
from safeexec.store.log import storable
from safeexec.system import wakeups
from safeexec.system.locks import Lock, lock_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from safeexec.store.database import Row


JOB_VARIABLE = "SAFEEXEC_JOB"


def post(to: str, type: str, key: str, text: str, needs_reply: bool = False) -> bool:
    """Returns False, and does nothing, if `to` has had an event of this type and key. May be part of a transaction.

    `type` is like "job.failed". `text` is what the session reads, without the leading "safeexec: ".
    """
    from safeexec.system.wakeups import notify

    sql = "INSERT OR IGNORE INTO events (session, type, key, text, needs_reply, at) VALUES (?, ?, ?, ?, ?, ?)"
    if not connect().run(sql, to, type, key, storable(text), needs_reply, time.time()):
        return False
    notify(inbox_topic(to))
    if needs_reply:
        notify(idle_topic(to))
    return True


def take_remarks(session: str) -> list[str]:
    """The events that are due, as remarks. They count as told, so call this only where the session will read them.

    Inside a job it takes nothing, since a job's output is not the session's inbox.
    """
    if not undelivered(session) or _in_a_job():
        return []
    return remarks_for_busy(session)


def remarks_before_idle(session: str, seconds: float | None = 0, live: bool = True) -> list[str]:
    """Why `session` should not go idle yet, as remarks that count as told. Empty if it may: notices never stop it.

    It waits up to `seconds` (None is for ever) for a job that is still running, and then says that it is. Each job
    does that once, so one that never ends cannot keep a session awake. `live` is the policy's `wake.live`.
    """
    if not undelivered(session) or _in_a_job():
        return []
    return remarks_for_idle(session, seconds, live)


def _in_a_job() -> bool:
    """A job of another state home does not count."""
    return bool(connect().value("SELECT 1 FROM jobs WHERE id = ?", os.environ.get(JOB_VARIABLE)))


def undelivered(session: str) -> list[Row]:
    """In the order of telling. Those that are only expected have no `at`."""
    sql = "SELECT * FROM events WHERE session = ? AND delivered IS NULL ORDER BY needs_reply DESC, at, n"
    return connect().rows(sql, session)


def inbox_topic(session: str) -> str:
    return f"inbox {session}"


def idle_topic(session: str) -> str:
    return f"idle {session}"


def expect(to: str, type: str, key: str, text: str) -> tuple[int, int]:
    """Returns the event's number and a descriptor. If that closes before `fulfil`, the event happens as given here.

    Call it in a transaction, so that nobody sees the event before its lifeline.
    """
    number = connect().insert("events", session=to, type=type, key=key, text=storable(text), needs_reply=True)
    held = wakeups.hold_lifeline(lifeline(number))
    wakeups.notify(inbox_topic(to))
    return number, held


def fulfil(number: int, type: str, text: str, needs_reply: bool, status: int | None) -> None:
    """The first outcome stands. Close the descriptor afterwards, which wakes whoever waits."""
    sql = "UPDATE events SET type = ?, text = ?, needs_reply = ?, status = ?, at = ? WHERE n = ? AND at IS NULL"
    connect().run(sql, type, storable(text), needs_reply, status, time.time(), number)
    wakeups.drop_lifeline(lifeline(number))


def settle(events: list[Row]) -> bool:
    """Let those happen whose process has died. Returns whether any of the rows is now out of date."""
    dead = [event["n"] for event in events if event["at"] is None and not wakeups.is_alive(lifeline(event["n"]))]
    for number in dead:
        connect().run("UPDATE events SET at = ? WHERE n = ? AND at IS NULL", time.time(), number)
        wakeups.drop_lifeline(lifeline(number))
    return bool(dead)


def lifeline(number: int) -> str:
    return f"event-{number}"


NOTICES_IN_REMARKS = 5


def deliver(session: str, tell: Callable[[list[Row]], None], seconds: float | None = 0, live: bool = True) -> bool:
    """Pass `tell` all that is due, waiting up to `seconds` for something. If it raises, nothing counts as told."""
    with wakeups.Listener(inbox_topic(session), seconds, live) as listener:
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
    if not _look(session)[0] or wakeups.notify(inbox_topic(session)):
        return []
    return _take(session)


def remarks_for_idle(session: str, seconds: float | None, live: bool) -> list[str]:
    # It does not listen as `deliver` does, because a session that is at work again should be told by its lines.
    with wakeups.Listener(idle_topic(session), seconds, live) as listener:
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
