"""Create, find and prune jobs, and put their states into words."""

from pathlib import Path

from safeexec import events, wording
from safeexec.errors import UsageError
from safeexec.store.database import transaction
from safeexec.store.events import RUNNING, Job, add_job, delete_job, expired_jobs, find_job, job_exists, list_jobs
from safeexec.store.ids import new_id
from safeexec.store.redaction import storable
from safeexec.system import paths

FINISHED, FAILED, KILLED, CANCELLED = "finished", "failed", "killed", "cancelled"
_MOST_KEPT = 1000


def create(session: str, command: str, cwd: str) -> tuple[Job, int]:
    """Store a new job, and return it with its lifeline. It counts as running while any process has that open."""
    command = storable(command)
    with transaction():
        while job_exists(job_id := new_id()):
            pass
        text = f"{headline(job_id, KILLED, None, command)}\n{output_hint(job_id)}"
        event, held = events.expect(session, f"job.{KILLED}", job_id, text)
        add_job(job_id, event, command, cwd)
    return find(job_id), held


def headline(job_id: str, state: str, status: int | None, command: str) -> str:
    what = f"was {state}" if state in (KILLED, CANCELLED) else "is running" if state == RUNNING else state
    code = "" if status is None or state == CANCELLED else f" (exit {status})"
    return f"job {job_id} {what}{code}: {wording.printable(wording.shorten(command, 100))}"


def output_hint(job_id: str) -> str:
    return f"To read its output: safeexec job output {job_id}"


def find(job_id: str) -> Job:
    if not (found := find_job(job_id)):
        raise UsageError(f"there is no job {wording.quote(job_id)}. To see the jobs: safeexec job list --all")
    return find(job_id) if _settle_killed([found]) else found


def jobs_of(session: str | None) -> list[Job]:
    """Return the jobs of a session and its subagents, or with None those of every session, oldest first."""
    while _settle_killed(jobs := list_jobs(session)):
        pass
    return jobs


def _settle_killed(jobs: list[Job]) -> bool:
    """Mark as killed the running jobs whose runner has died. Return whether there were any."""
    return events.settle_abandoned([job.event for job in jobs if job.state == RUNNING])


def prune() -> None:
    """Delete old jobs and their output. A job stays for as long as its session has not been told how it ended."""
    for job_id in expired_jobs(_MOST_KEPT):
        Path(paths.job_output(job_id)).unlink(missing_ok=True)
        delete_job(job_id)
