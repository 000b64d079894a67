"""Post durable events, and deliver each once to one session: when it asks, after a line, or before it goes idle.

An event that needs a reply comes first, and is never left for later. Notices are delivered a few at a time.
An expected event, such as a job's end, is stored in advance with a lifeline, so that it happens even if the process
behind it is killed. On the start-up path.
"""

from __future__ import annotations

import os

from safeexec import wording
from safeexec.store.database import transaction
from safeexec.store.events import (
    EventRecord,
    add_event,
    add_expected_event,
    job_exists,
    mark_awaited,
    mark_delivered,
    mark_happened,
    set_outcome,
    undelivered_events,
)
from safeexec.system import wakeups
from safeexec.system.locks import Lock, lock_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

JOB_VARIABLE = "SAFEEXEC_JOB"
_NOTICES_IN_REMARKS = 5


def post(to: str, type: str, key: str, text: str, needs_reply: bool = False) -> bool:
    """Post an event to a session, and wake it. Return False if it has had one of this type and key already.

    `type` is like "job.failed". `text` is what the session reads, without the leading "safeexec: ".
    This may be part of a transaction.
    """
    if not add_event(to, type, key, text, needs_reply):
        return False
    wakeups.notify(inbox_topic(to))
    if needs_reply:
        wakeups.notify(idle_topic(to))
    return True


def expect(to: str, type: str, key: str, text: str) -> tuple[int, int]:
    """Store an expected event, and return its number and the descriptor of its lifeline.

    If the descriptor closes before `fulfil` is called, the event happens as it is given here. Call this in a
    transaction, so that nobody sees the event before its lifeline.
    """
    number = add_expected_event(to, type, key, text)
    held = wakeups.hold_lifeline(lifeline(number))
    wakeups.notify(inbox_topic(to))
    return number, held


def fulfil(number: int, type: str, text: str, needs_reply: bool, status: int | None) -> None:
    """Give an expected event its outcome, unless it has one. Close its descriptor afterwards, to wake any waiter."""
    set_outcome(number, type, text, needs_reply, status)
    wakeups.drop_lifeline(lifeline(number))


def settle_abandoned(expected: list[int]) -> bool:
    """Let each of these expected events happen if its lifeline has died. Return whether any had."""
    dead = [number for number in expected if not wakeups.is_alive(lifeline(number))]
    for number in dead:
        mark_happened(number)
        wakeups.drop_lifeline(lifeline(number))
    return bool(dead)


def pending(session: str) -> tuple[list[EventRecord], list[EventRecord]]:
    """Return a session's events that are due, and those that are still expected."""
    # The transaction waits for a sender that woke us from inside its own.
    with transaction():
        events = undelivered_events(session)
        if settle_abandoned([event.n for event in events if not event.at]):
            events = undelivered_events(session)
    return [event for event in events if event.at], [event for event in events if not event.at]


def deliver(
    session: str, show: Callable[[list[EventRecord]], None], seconds: float | None = 0, live: bool = True
) -> bool:
    """Pass `show` all that is due, waiting up to `seconds` for something. Return whether there was anything.

    If `show` raises, the events stay due.
    """
    with wakeups.Listener(inbox_topic(session), seconds, live) as listener:
        while True:
            with _delivery_lock(session):
                due, expected = pending(session)
                if due:
                    show(due)
                    mark_delivered(due)
                    return True
            if not listener.sleep([lifeline(event.n) for event in expected]):
                return False


def take_remarks(session: str) -> list[str]:
    """Return the events that are due, as remarks. They count as delivered, so the session must get to read them.

    Inside a job this takes nothing, since a job's output is not the session's inbox.
    """
    if not undelivered_events(session) or _in_a_job():
        return []
    # If `inbox --wait` is listening, the events are left for it. It would otherwise wait on for ever.
    if not pending(session)[0] or wakeups.notify(inbox_topic(session)):
        return []
    return _take_due(session)


def remarks_before_idle(session: str, seconds: float | None = 0, live: bool = True) -> list[str]:
    """Return the reasons why a session should not go idle yet, as remarks. Notices alone are no reason.

    This waits up to `seconds` (None is for ever) for a job that is still running, and then says that it is. Each job
    does that once, so one that never ends cannot keep a session awake. `live` is the policy's `wake.live`.
    """
    if not undelivered_events(session) or _in_a_job():
        return []
    # This does not listen on the inbox's topic, because a session that is at work again should be told by its lines.
    with wakeups.Listener(idle_topic(session), seconds, live) as listener:
        while True:
            due, expected = pending(session)
            if any(event.needs_reply for event in due):
                return _take_due(session)
            if not (expected := [event for event in expected if not event.awaited]):
                return []
            if not listener.sleep([lifeline(event.n) for event in expected]):
                mark_awaited(expected)
                running = ", ".join(event.key for event in expected)
                return [
                    f"safeexec: {wording.count(len(expected), 'job')} of yours still running: {running}.\n"
                    "If you need the result, wait for it: safeexec inbox --wait"
                ]


def describe(event: EventRecord) -> str:
    text = "\n  ".join(map(wording.printable, event.text.split("\n")))
    return f"[{'needs a reply' if event.needs_reply else 'notice'}] {text}"


def inbox_topic(session: str) -> str:
    """Return the wake-up topic that is notified of every event for a session."""
    return f"inbox {session}"


def idle_topic(session: str) -> str:
    """Return the wake-up topic that is notified only of events that need a reply."""
    return f"idle {session}"


def lifeline(number: int) -> str:
    """Return the name of an expected event's lifeline."""
    return f"event-{number}"


def _in_a_job() -> bool:
    """Say whether this process runs inside a job. A job of another state home does not count."""
    return job_exists(os.environ.get(JOB_VARIABLE))


def _take_due(session: str) -> list[str]:
    """Mark as delivered the events that need a reply and a few notices, and return them as remarks."""
    try:
        with _delivery_lock(session, timeout=1):
            due = pending(session)[0]
            taken = due[: sum(event.needs_reply for event in due) + _NOTICES_IN_REMARKS]
            mark_delivered(taken)
    except TimeoutError:
        return []
    remarks = [f"safeexec: {describe(event)}" for event in taken]
    if left := len(due) - len(taken):
        remarks.append(f"safeexec: {wording.count(left, 'more notice')}: safeexec inbox")
    return remarks


def _delivery_lock(session: str, timeout: float | None = None) -> Lock:
    """Return the lock that lets one process at a time deliver a session's events.

    The database's own lock would stop every session while one session's output is blocked.
    """
    # The name is cut short so that the files stay few.
    return Lock(lock_name("inbox", session)[:9], timeout=timeout)
