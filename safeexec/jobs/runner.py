"""Run one job's line in a process of its own, keep its output, and post how it ended."""

import json
import os
import select
import signal
import sys
import time
from dataclasses import dataclass

from safeexec import wording
from safeexec.errors import FAULT
from safeexec.events import fulfil
from safeexec.jobs import lifecycle
from safeexec.jobs.lifecycle import CANCELLED, FAILED, FINISHED, KILLED
from safeexec.jobs.output import JobOutput, read_output
from safeexec.store.events import set_job_pid
from safeexec.store.fault_log import describe_fault
from safeexec.store.redaction import redact_also
from safeexec.system import processes, wakeups
from safeexec.system.caller import LINE_VARIABLE

GRACE_SECONDS = 3
_LINES_IN_EVENT = 12
# A shell gives these for a command that was killed.
_KILLED_STATUSES = (128 + signal.SIGKILL, 128 + signal.SIGTERM)


@dataclass
class JobSpec:
    """What a runner is to run. It is passed on stdin, which keeps the line's text out of the runner's arguments."""

    job: str
    lifeline: int
    argv: list[str]
    env: dict[str, str]
    redact: list[str]
    live: bool


def cancel_topic(job_id: str) -> str:
    return f"cancel {job_id}"


def main() -> None:
    """Read a JobSpec, detach from the caller, and run the job."""
    spec = JobSpec(**json.load(sys.stdin))
    if os.fork():
        os._exit(0)
    quiet = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 2):
        os.dup2(quiet, fd)
    os.set_inheritable(spec.lifeline, False)
    redact_also(spec.redact)
    try:
        JobRunner(spec).run()
    except Exception as error:
        job = lifecycle.find(spec.job)
        text = f"{lifecycle.headline(job.id, FAILED, FAULT, job.command)}\n{describe_fault(error)}"
        fulfil(job.event, f"job.{FAILED}", text, True, FAULT)
    os._exit(0)


class JobRunner:
    def __init__(self, spec: JobSpec) -> None:
        self.spec, self.output = spec, JobOutput(spec.job, spec.redact)
        self.signalled = self.cancelled = False
        self.signals, signals_in = os.pipe()
        os.set_blocking(signals_in, False)
        signal.set_wakeup_fd(signals_in, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "signalled", True))
        self.processes = JobProcesses(spec.argv, spec.env)
        self.reading = [self.processes.output]

    def run(self) -> None:
        set_job_pid(self.spec.job, self.processes.group)
        with wakeups.Listener(cancel_topic(self.spec.job)) as listener:
            self._follow(listener)
        status = self.processes.status()
        if status is None or status < 0:
            self._stop()
        self.processes.dismiss_watchdog()
        self._drain()
        self._post_outcome()
        os.close(self.spec.lifeline)
        # What the line left running on purpose may still write, and would die of a closed pipe.
        while self.reading and not self.signalled:
            self._pump(None)
        self.output.save()

    def _follow(self, listener: wakeups.Listener) -> None:
        """Collect output until the line ends, is cancelled, or this process is signalled."""
        next_check = 0.0
        while self.processes.status() is None and not self.signalled:
            if time.monotonic() >= next_check:
                if lifecycle.find(self.spec.job).cancelled_by:
                    self.cancelled = True
                    return
                next_check = time.monotonic() + (5 if self.spec.live else 0.2)
            if listener.fd in self._pump(next_check - time.monotonic(), *[listener.fd] * self.spec.live):
                listener.clear()
                next_check = 0

    def _stop(self) -> None:
        """Terminate the job's processes, and kill those that outlast the grace period."""
        deadline = time.monotonic() + GRACE_SECONDS
        self.processes.terminate()
        while self.processes.any_alive() and time.monotonic() < deadline:
            self._pump(0.02)
        self.processes.kill()
        while self.processes.status() is None:
            self._pump(0.02)

    def _pump(self, seconds: float | None, *also: int) -> list[int]:
        """Wait for output, a signal or one of `also`, and return the descriptors that were ready."""
        waits = [max(0, wait) for wait in (seconds, self.output.save_if_due()) if wait is not None]
        ready = select.select([self.signals, *self.reading, *also], [], [], min(waits, default=None))[0]
        if self.signals in ready:
            os.read(self.signals, 4096)
        if self.processes.output in ready:
            if chunk := os.read(self.processes.output, 1 << 20):
                self.output.add(chunk)
            else:
                self.reading = []
        return ready

    def _drain(self) -> None:
        """Read what is left in the pipe. The reads are limited, since a process left behind may write for ever."""
        for _ in range(16):
            if self.processes.output not in self._pump(0):
                break
        self.output.save()

    def _post_outcome(self) -> None:
        job, raw = lifecycle.find(self.spec.job), self.processes.status() or 0
        status = raw if raw >= 0 else 128 - raw
        if self.cancelled or self.signalled:
            state, status = CANCELLED if self.cancelled else KILLED, status or 128 + signal.SIGTERM
        else:
            state = KILLED if raw < 0 or raw in _KILLED_STATUSES else FAILED if raw else FINISHED
        expected = state == CANCELLED and job.cancelled_by == job.session
        text = [lifecycle.headline(job.id, state, status, job.command)]
        if state == CANCELLED and not expected:
            text.append(f"Session {job.cancelled_by} cancelled it.")
        text += [f"| {wording.shorten(line, 200)}" for line in _lines_to_quote(job.id, state)]
        failure = self.output.failure
        text.append(f"Its output could not be saved: {failure}" if failure else lifecycle.output_hint(job.id))
        fulfil(job.event, f"job.{state}", "\n".join(text), not expected, status)


def _lines_to_quote(job_id: str, state: str) -> list[str]:
    """Return the output to quote in the event: why it failed, or else safeexec's own remarks, such as an undo."""
    last = os.fsdecode(read_output(job_id, _LINES_IN_EVENT)).splitlines()[-_LINES_IN_EVENT:]
    if state == FAILED:
        return last
    return next((last[at:] for at, line in enumerate(last) if "safeexec: " in line or "safeexec undo " in line), [])


# Kills the job if the pipe from the runner closes. Otherwise a job that is reported killed could still be at work.
_WATCHDOG = 'trap "" TERM HUP INT; read -r group || exit; read -r _ || kill -s KILL -- "-$group"'
# A shell starts its background commands with some of these ignored, and a job should not depend on how it was started.
_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM)


class JobProcesses:
    """The process group of a job's line, with a watchdog that kills it if the runner dies."""

    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        (reading, self._watchdog), (self.output, writing) = os.pipe(), os.pipe()
        os.posix_spawn(
            "/bin/sh", ["sh", "-c", _WATCHDOG], {}, file_actions=[(os.POSIX_SPAWN_DUP2, reading, 0)], setpgroup=0
        )
        to_pipe = [(os.POSIX_SPAWN_DUP2, writing, fd) for fd in (1, 2)]
        self.group = os.posix_spawn(argv[0], argv, env, file_actions=to_pipe, setpgroup=0, setsigdef=_DEFAULT_SIGNALS)
        os.write(self._watchdog, b"%d\n" % self.group)
        os.close(reading)
        os.close(writing)
        self._status: int | None = None
        self._known: set[int] = set()

    def status(self) -> int | None:
        """Return the line's status, minus the signal that ended it, or None while it runs."""
        if self._status is None and (ended := os.waitpid(self.group, os.WNOHANG))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status

    def dismiss_watchdog(self) -> None:
        try:
            os.write(self._watchdog, b"\n")
        except BrokenPipeError:
            pass

    def terminate(self) -> None:
        """Send SIGTERM once to each of the job's processes.

        A proxy that has started its shell is skipped: it would pass the signal on, and a second one cuts an EXIT trap
        short.
        """
        family = self._family()
        children = (processes.environment_of(one.pid) or {} for one in family if one.parent == self.group)
        if any(LINE_VARIABLE in environment for environment in children):
            _send(signal.SIGTERM, [one.pid for one in family if one.pid != self.group])
        else:
            _send(signal.SIGTERM, [-self.group, *(one.pid for one in family if one.group != self.group)])

    def kill(self) -> None:
        _send(signal.SIGKILL, [-self.group, *(one.pid for one in self._family())])

    def any_alive(self) -> bool:
        """Say whether any process still runs. A zombie does not count, since in a container it may never be reaped."""
        return self.status() is None or bool(self._family())

    def _family(self) -> list[processes.Process]:
        """Return the group and its descendants, outermost first, so that no shell sees its child die and goes on.

        Those seen earlier are remembered, since they lose their parents on the way.
        """
        in_group = {one.pid for one in processes.every_process() if one.group == self.group}
        family = processes.family_of(in_group | self._known)
        self._known = {one.pid for one in family}
        return family


def _send(number: int, targets: list[int]) -> None:
    for target in targets:
        try:
            os.kill(target, number)
        except (ProcessLookupError, PermissionError):
            pass
