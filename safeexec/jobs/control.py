"""Start jobs, wait for them and cancel them."""

import json
import os
import subprocess
import sys

from safeexec.errors import SafeexecError, UsageError
from safeexec.events import JOB_VARIABLE, lifeline
from safeexec.jobs import lifecycle
from safeexec.jobs.runner import JobSpec, cancel_topic
from safeexec.leases.turns import TURNS_VARIABLE
from safeexec.policy.compiled import Policy
from safeexec.proxy.shims import without_shims
from safeexec.store.events import RUNNING, Job, request_cancel, undelivered_events
from safeexec.store.redaction import redact_also
from safeexec.system import caller, paths, wakeups

_RUN = "import sys; sys.path.append(sys.argv[1]); from safeexec.jobs.runner import main; main()"
# Linux passes no longer argument.
_LONGEST_LINE = 131_071


def start(command: str, policy: Policy) -> Job:
    """Start a line as a job.

    It gets its own process session and none of the caller's files, so it outlives the caller.
    """
    if not command.strip():
        raise UsageError("the line is empty. For example: safeexec job start 'make test'")
    if len(os.fsencode(command)) > _LONGEST_LINE:
        raise UsageError(f"the line is over {_LONGEST_LINE:,} bytes. Put it in a script, and start that")
    session, patterns = caller.session(), policy.log.get("redact", [])
    redact_also(patterns)
    paths.make_folder(paths.job_outputs())
    lifecycle.prune()
    wakeups.remove_dead_listeners()
    job, held = lifecycle.create(session, command, caller.working_folder())
    env = without_shims(dict(os.environ)) | {"SAFEEXEC_SESSION": session, JOB_VARIABLE: job.id}
    # The job may outlive the step that starts it, so it waits for its own turns.
    env.pop(TURNS_VARIABLE, None)
    spec = JobSpec(
        job.id, held, [f"{paths.launcher_folder()}/safeexec", "-c", "--", command], env, patterns, policy.wake["live"]
    )
    try:
        launch = subprocess.run(
            [sys.executable, "-IS", "-X", "utf8", "-c", _RUN, os.path.dirname(paths.package_file("")[:-1])],
            input=json.dumps(vars(spec)).encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=env,
            pass_fds=[held],
            start_new_session=True,
        )
    finally:
        os.close(held)
    if launch.returncode:
        cause = os.fsdecode(launch.stderr).strip().rpartition("\n")[2] or f"exit {launch.returncode}"
        raise SafeexecError(f"could not start job {job.id}: {cause}")
    return job


def wait(job_ids: list[str], seconds: float | None, live: bool) -> list[Job]:
    """Return the jobs once all have ended, or the time is up."""
    with wakeups.Listener("jobs", seconds, live) as listener:
        while True:
            jobs = [lifecycle.find(job_id) for job_id in job_ids]
            running = [job for job in jobs if job.state == RUNNING]
            if any(job.id == os.environ.get(JOB_VARIABLE) for job in running):
                raise UsageError("a job cannot wait for itself")
            if not running or not listener.sleep([lifeline(running[0].event)]):
                return jobs


def outstanding() -> list[str]:
    """Return the jobs whose end this session has not been told of, even those that ended before it asked."""
    session, inside = caller.session(), os.environ.get(JOB_VARIABLE)
    untold = {event.n for event in undelivered_events(session)}
    return [job.id for job in lifecycle.jobs_of(session) if job.event in untold and job.id != inside]


def cancel(job_ids: list[str], seconds: float, live: bool) -> list[Job]:
    """Ask each job's runner to stop it, and wait for that. We cannot signal it: its pids may be another namespace's."""
    for job in [lifecycle.find(job_id) for job_id in job_ids]:
        if job.state == RUNNING:
            request_cancel(job.id, caller.session())
            wakeups.notify(cancel_topic(job.id))
    return wait([job_id for job_id in job_ids if job_id != os.environ.get(JOB_VARIABLE)], seconds, live)
