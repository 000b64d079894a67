"""Store the events that sessions are told of, and the jobs whose outcomes they hold. On the start-up path."""

from __future__ import annotations

import time

from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.redaction import storable

RUNNING = "running"
_SELECT_JOBS = (
    f"SELECT jobs.*, session, status, at AS ended, CASE WHEN at IS NULL THEN '{RUNNING}'"
    " ELSE replace(type, 'job.', '') END AS state FROM jobs JOIN events ON n = event"
)


class EventRecord(Record, frozen=True):
    """A row of `events`. `key` is what it is about, such as a job's id. `at` is None while it is only expected."""

    n: int
    session: str
    type: str
    key: str
    text: str
    needs_reply: bool
    status: int | None
    at: float | None
    awaited: float | None
    delivered: float | None


class Job(Record, frozen=True):
    """A row of `jobs`, with its event's outcome. `status` is None while it runs, and if its runner was killed."""

    id: str
    state: str
    status: int | None
    session: str
    command: str
    cwd: str
    started: float
    ended: float | None
    pid: int | None
    cancelled_by: str | None
    event: int


def add_event(session: str, type: str, key: str, text: str, needs_reply: bool) -> bool:
    """Store an event. Return False, and store nothing, if the session has had one of this type and key."""
    sql = "INSERT OR IGNORE INTO events (session, type, key, text, needs_reply, at) VALUES (?, ?, ?, ?, ?, ?)"
    return bool(connect().run(sql, session, type, key, storable(text), needs_reply, time.time()))


def add_expected_event(session: str, type: str, key: str, text: str) -> int:
    """Store an event that has not happened yet, and return its number."""
    return connect().insert("events", session=session, type=type, key=key, text=storable(text), needs_reply=True)


def set_outcome(number: int, type: str, text: str, needs_reply: bool, status: int | None) -> None:
    """Record how an expected event turned out, unless it has happened already."""
    sql = "UPDATE events SET type = ?, text = ?, needs_reply = ?, status = ?, at = ? WHERE n = ? AND at IS NULL"
    connect().run(sql, type, storable(text), needs_reply, status, time.time(), number)


def mark_happened(number: int) -> None:
    """Let an expected event happen with the text that it was stored with."""
    connect().run("UPDATE events SET at = ? WHERE n = ? AND at IS NULL", time.time(), number)


def mark_delivered(events: list[EventRecord]) -> None:
    _set_time("delivered", events)


def mark_awaited(events: list[EventRecord]) -> None:
    """Record that these events have kept their session from going idle."""
    _set_time("awaited", events)


def _set_time(column: str, events: list[EventRecord]) -> None:
    with connect() as database:
        for event in events:
            database.run(f"UPDATE events SET {column} = ? WHERE n = ?", time.time(), event.n)


def undelivered_events(session: str) -> list[EventRecord]:
    """Return the events that a session has not been told of, expected ones too, in the order of delivery."""
    sql = "SELECT * FROM events WHERE session = ? AND delivered IS NULL ORDER BY needs_reply DESC, at, n"
    return connect().records(EventRecord, sql, session)


def delivered_events(session: str) -> list[EventRecord]:
    sql = "SELECT * FROM events WHERE session = ? AND delivered IS NOT NULL ORDER BY at, n"
    return connect().records(EventRecord, sql, session)


def add_job(job_id: str, event: int, command: str, cwd: str) -> None:
    connect().insert("jobs", id=job_id, event=event, command=command, cwd=cwd, started=time.time())


def job_exists(job_id: str | None) -> bool:
    return bool(connect().value("SELECT 1 FROM jobs WHERE id = ?", job_id))


def find_job(job_id: str) -> Job | None:
    return connect().record(Job, f"{_SELECT_JOBS} WHERE id = ?", job_id)


def list_jobs(session: str | None) -> list[Job]:
    """Return the jobs of a session and its subagents, or with None those of every session, oldest first."""
    family = "?1 IS NULL OR session = ?1 OR (session > ?1 || '/' AND session < ?1 || '0')"
    return connect().records(Job, f"{_SELECT_JOBS} WHERE {family} ORDER BY n", session)


def set_job_pid(job_id: str, pid: int) -> None:
    connect().run("UPDATE jobs SET pid = ? WHERE id = ?", pid, job_id)


def request_cancel(job_id: str, session: str) -> None:
    """Record which session was the first to ask for a job to stop."""
    connect().run("UPDATE jobs SET cancelled_by = ? WHERE id = ? AND cancelled_by IS NULL", session, job_id)


def expired_jobs(most_kept: int) -> list[str]:
    """Return the ids of jobs whose event has expired, or was delivered and is not among the latest `most_kept`."""
    sql = (
        "SELECT id FROM jobs LEFT JOIN events ON n = event WHERE n IS NULL OR (delivered IS NOT NULL"
        " AND event <= (SELECT event FROM jobs ORDER BY event DESC LIMIT 1 OFFSET ?))"
    )
    return connect().column(sql, most_kept)


def delete_job(job_id: str) -> None:
    connect().run("DELETE FROM jobs WHERE id = ?", job_id)
