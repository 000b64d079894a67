"""Durable events, each told once to one session. On the start-up path.

An event that needs a reply comes first, and is never left for later. Notices are told a few at a time.
"""

from __future__ import annotations

import os
import time

from safeexec.audit.lines import storable
from safeexec.state.database import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.state.database import Row

JOB_VARIABLE = "SAFEEXEC_JOB"


def post(to: str, type: str, key: str, text: str, needs_reply: bool = False) -> bool:
    """Returns False, and does nothing, if `to` has had an event of this type and key. May be part of a transaction.

    `type` is like "job.failed". `text` is what the session reads, without the leading "safeexec: ".
    """
    from safeexec.state.waking import ring

    sql = "INSERT OR IGNORE INTO events (session, type, key, text, needs_reply, at) VALUES (?, ?, ?, ?, ?, ?)"
    if not connect().run(sql, to, type, key, storable(text), needs_reply, time.time()):
        return False
    ring(inbox_topic(to))
    if needs_reply:
        ring(idle_topic(to))
    return True


def take_remarks(session: str) -> list[str]:
    """The events that are due, as remarks. They count as told, so call this only where the session will read them.

    Inside a job it takes nothing, since a job's output is not the session's inbox.
    """
    if not undelivered(session) or _in_a_job():
        return []
    from safeexec.coordination.delivery import remarks_for_busy

    return remarks_for_busy(session)


def remarks_before_idle(session: str, seconds: float | None = 0, live: bool = True) -> list[str]:
    """Why `session` should not go idle yet, as remarks that count as told. Empty if it may: notices never stop it.

    It waits up to `seconds` (None is for ever) for a job that is still running, and then says that it is. Each job
    does that once, so one that never ends cannot keep a session awake. `live` is the policy's `wake.live`.
    """
    if not undelivered(session) or _in_a_job():
        return []
    from safeexec.coordination.delivery import remarks_for_idle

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
