"""What is known of each job."""

import os
import time
from dataclasses import dataclass

from safeexec import events, wording
from safeexec.errors import UsageError
from safeexec.store.database import connect
from safeexec.store.ids import new_id
from safeexec.store.log import storable
from safeexec.system import paths

RUNNING, FINISHED, FAILED, KILLED, CANCELLED = "running", "finished", "failed", "killed", "cancelled"
_SELECT = "SELECT jobs.*, n, session, type, status, at FROM jobs JOIN events ON n = event"
_MOST_KEPT = 1000


@dataclass(frozen=True)
class Job:
    """`status` is None while it runs, and if its runner was killed."""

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

    @property
    def lifeline(self) -> str:
        return events.lifeline(self.event)


def create(session: str, command: str, cwd: str) -> tuple[Job, int]:
    """The job counts as running for as long as the descriptor is open in any process."""
    command = storable(command)
    with connect() as database:
        while database.value("SELECT 1 FROM jobs WHERE id = ?", job_id := new_id()):
            pass
        text = f"{headline(job_id, KILLED, None, command)}\n{output_hint(job_id)}"
        event, held = events.expect(session, f"job.{KILLED}", job_id, text)
        database.insert("jobs", id=job_id, event=event, command=command, cwd=cwd, started=time.time())
    return find(job_id), held


def headline(job_id: str, state: str, status: int | None, command: str) -> str:
    what = f"was {state}" if state in (KILLED, CANCELLED) else "is running" if state == RUNNING else state
    code = "" if status is None or state == CANCELLED else f" (exit {status})"
    return f"job {job_id} {what}{code}: {wording.printable(wording.shorten(command, 100))}"


def output_hint(job_id: str) -> str:
    return f"To read its output: safeexec job output {job_id}"


def find(job_id: str) -> Job:
    if not (found := _select("WHERE id = ?", job_id)):
        raise UsageError(f"there is no job {wording.quote(job_id)}. To see the jobs: safeexec job list --all")
    return found[0]


def jobs_of(session: str | None) -> list[Job]:
    """Those of a session and its subagents, or of every session. Oldest first."""
    return _select("WHERE ?1 IS NULL OR session = ?1 OR (session > ?1 || '/' AND session < ?1 || '0')", session)


def _select(where: str, *values: object) -> list[Job]:
    while events.settle(rows := connect().rows(f"{_SELECT} {where} ORDER BY n", *values)):
        pass
    return [
        Job(
            state=row["type"].removeprefix("job.") if row["at"] else RUNNING,
            ended=row["at"],
            **{name: value for name, value in row.items() if name not in ("n", "type", "at")},
        )
        for row in rows
    ]


def prune() -> None:
    """A job goes when its event expires, or is told and far enough back. One that nobody has heard of stays."""
    sql = (
        "SELECT id FROM jobs LEFT JOIN events ON n = event WHERE n IS NULL OR (delivered IS NOT NULL"
        " AND event <= (SELECT event FROM jobs ORDER BY event DESC LIMIT 1 OFFSET ?))"
    )
    for row in connect().rows(sql, _MOST_KEPT):
        try:
            os.unlink(paths.job_output(row["id"]))
        except FileNotFoundError:
            pass
        connect().run("DELETE FROM jobs WHERE id = ?", row["id"])
