"""The verbs for work in the background: job and inbox."""

import json
import signal
import sys
import time
from typing import Annotated

import typer

from safeexec import events, wording
from safeexec.cli.options import Json, Timeout, policy_here
from safeexec.errors import UNKNOWN, UsageError
from safeexec.jobs import control, lifecycle
from safeexec.jobs.output import read_output
from safeexec.store.events import RUNNING, EventRecord, Job, delivered_events
from safeexec.system import caller

job_command = typer.Typer(help="Run guarded lines in the background, and hear how they end.", no_args_is_help=True)

_JOB_FIELDS = ("id", "state", "status", "session", "command", "cwd", "started", "ended", "pid")
_EVENT_FIELDS = ("type", "key", "needs_reply", "status", "session", "at", "text")
_CANCEL_SECONDS = 30


@job_command.command(context_settings={"allow_interspersed_args": False})
def start(words: Annotated[list[str], typer.Argument(metavar="LINE")], as_json: Json = False) -> None:
    """Run a line in the background, and print the job's id. Several words are one command and its arguments."""
    job = control.start(words[0] if len(words) == 1 else wording.command(words), policy_here())
    print(_as_json(job) if as_json else job.id)


@job_command.command()
def wait(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]", show_default=False)] = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Wait for jobs to end, and exit as the first that failed did. With no ID, wait for all of this session's."""
    jobs = control.wait(ids or control.outstanding(), timeout, policy_here().wake["live"])
    _report(jobs, as_json)
    if not jobs and not as_json:
        wording.say("No job of this session is running.")
    statuses = [128 + signal.SIGKILL if job.status is None else job.status for job in jobs]
    raise typer.Exit(next(filter(None, statuses), 0))


@job_command.command("list")
def list_jobs(
    everyones: Annotated[bool, typer.Option("--all", "-a", help="Those of every session.")] = False,
    as_json: Json = False,
) -> None:
    """Show the jobs of this session and its subagents, newest last. A person sees them all."""
    jobs = lifecycle.jobs_of(None if everyones else caller.named_session())
    for job in jobs:
        print(_as_json(job) if as_json else _row(job))
    if not jobs and not as_json:
        wording.say("No jobs.")


@job_command.command()
def output(
    job_id: Annotated[str, typer.Argument(metavar="ID")],
    tail: Annotated[int | None, typer.Option("--tail", "-n", min=1, help="Only this many last lines.")] = None,
) -> None:
    """Print what a job has written so far to stdout and stderr."""
    sys.stdout.buffer.write(read_output(lifecycle.find(job_id).id, tail))


@job_command.command()
def cancel(ids: Annotated[list[str], typer.Argument(metavar="ID...")], as_json: Json = False) -> None:
    """Stop jobs and all their processes: SIGTERM, then SIGKILL after 3 seconds."""
    _report(control.cancel(ids, _CANCEL_SECONDS, policy_here().wake["live"]), as_json)


def _report(jobs: list[Job], as_json: bool) -> None:
    for job in jobs:
        print(_as_json(job) if as_json else lifecycle.headline(job.id, job.state, job.status, job.command))
    if running := [job.id for job in jobs if job.state == RUNNING]:
        wording.say(f"safeexec: the wait timed out. To wait again: safeexec job wait {' '.join(running)}")
        raise typer.Exit(UNKNOWN)


def _as_json(job: Job) -> str:
    return json.dumps({name: getattr(job, name) for name in _JOB_FIELDS})


def _row(job: Job) -> str:
    state = f"{job.state} ({job.status})" if job.state == lifecycle.FAILED else job.state
    when, session = wording.ago(time.time() - job.started), wording.shorten(job.session, 16)
    return wording.printable(f"{job.id}  {when:10}  {state:12}  {session:16}  {wording.shorten(job.command, 100)}")


def inbox_command(
    wait: Annotated[bool, typer.Option("--wait", help="If there is no event, wait for one.")] = False,
    timeout: Timeout = None,
    history: Annotated[bool, typer.Option("--history", help="Show again the events already delivered.")] = False,
    as_json: Json = False,
) -> None:
    """Deliver this session's events, each once. Those that need a reply come first."""

    def show(found: list[EventRecord]) -> None:
        for event in found:
            fields = {"id": event.n} | {name: getattr(event, name) for name in _EVENT_FIELDS}
            print(json.dumps(fields) if as_json else events.describe(event), flush=True)

    wait = wait or timeout is not None
    if history and wait:
        raise UsageError("--history shows what is past, so it cannot wait")
    if history:
        show(delivered_events(caller.session()))
    elif not events.deliver(caller.session(), show, timeout if wait else 0, policy_here().wake["live"]):
        if wait:
            wording.say(f"safeexec: no event came in {timeout:g} s. To wait again: safeexec inbox --wait")
            raise typer.Exit(UNKNOWN)
        if not as_json:
            wording.say("No new events.")
