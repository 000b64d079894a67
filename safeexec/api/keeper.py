"""Keep a Shell's bash in a process of its own, which stands in as each line's proxy."""

import json
import math
import os
import re
import select
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from safeexec import wording
from safeexec.api.bash import InteractiveBash, ShellReport, ansi_c_quote, reserve_descriptors
from safeexec.api.input_detection import waits_for_input
from safeexec.api.recorder import Recorder
from safeexec.api.result import TIMED_OUT, OutputBuffer, Result, time_out_remark, with_remarks
from safeexec.errors import SafeexecError
from safeexec.proxy.shell import real_bash
from safeexec.system import caller, processes
from safeexec.system.run import END_SIGNAL, StopRequests


class HostPipe:
    """Carries the host's requests and our replies. If the host dies, the pipe's end reads as a request to close."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self.requests: list[dict[str, Any]] = []

    def read(self) -> None:
        data = os.read(0, 1 << 20) or b'\n{"do": "close"}\n'
        self._unread += data
        if b"\n" in data:
            *rows, self._unread = self._unread.split(b"\n")
            self.requests += [json.loads(row) for row in rows if row.endswith(b"}")]

    def reply(self, request: dict[str, Any], **answer: object) -> None:
        with suppress(BrokenPipeError), open(1, "w", closefd=False) as replies:
            replies.write(json.dumps({"ticket": request["ticket"], **answer}) + "\n")


_INTERRUPTED = 130
_TICK = 0.1
_QUIET_TICKS = 5
_GRACE_SECONDS = 2
_NO_PAGERS = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat"}
_WAITING = "safeexec: the line is waiting for input. Send it some, or run another line, which stops this one."


@dataclass
class _ActiveLine:
    """The line that is running. `earlier_jobs` were there before it, and are not stopped with it."""

    recorder: Recorder
    earlier_jobs: set[int]


class Keeper:
    """Runs a Shell's lines one at a time, collects their output, and replaces a bash that has ended."""

    def __init__(self, host: HostPipe, cwd: str, env: dict[str, str], merge_stderr: bool, max_output: int) -> None:
        self._host, self._env, self.last = host, _NO_PAGERS | env, ShellReport(0, cwd)
        if env.get("BASH_ENV"):
            self._env["SAFEEXEC_BASH_ENV"] = env["BASH_ENV"]
        pipes = [os.pipe() for _ in range(1 if merge_stderr else 2)]
        self._outputs = {reader: OutputBuffer(max_output) for reader, _ in pipes}
        self._errors, self._writers = self._outputs[pipes[-1][0]], (pipes[0][1], pipes[-1][1])
        for reader in self._outputs:
            os.set_blocking(reader, False)
        self._line: _ActiveLine | None = None
        self._unreported: int | None = None
        self._remarks: list[str] = []
        self._typed = b""
        self._stops = StopRequests()
        self._exited: list[InteractiveBash] = []
        self._variables: list[str] = []
        self._start_bash()
        for number in StopRequests.SIGNALS:
            signal.signal(number, lambda number, _: self._stops.take(number, self._bash.pid))

    def _start_bash(self) -> None:
        self._bash = InteractiveBash(self._env, self.last, *self._writers)
        if not self._bash.wait_until_ready():
            raise SafeexecError(f"bash exited with status {self._bash.exit_status()} as it started")

    def _restart_bash(self) -> None:
        self._exited.append(self._bash)
        for bash in list(self._exited):
            if all(one.pid == bash.pid for one in processes.family_of(set(), bash.pid)):
                self._exited.remove(bash)
                bash.retire()
        while not os.path.isdir(self.last.cwd):
            self.last.cwd = os.path.dirname(self.last.cwd) or "/"
        self._start_bash()

    def run(self, text: str, timeout: float | None) -> Result:
        if self._line:
            self.stop(_INTERRUPTED)
            self._remarks.append("safeexec: the line before this one was still waiting for input, and was stopped.")
        if self._bash.exit_status() is not None:
            self._restart_bash()
        path = re.search(r'^declare -\S+ PATH="(.*)"$', self.last.state, re.MULTILINE)
        recorder = Recorder(text, self.last.cwd, path[1] if path else "", whole=self._shows_all(text))
        self._line, opened = _ActiveLine(recorder, {one.pid for one in self._family()[1:]}), recorder.opened
        self._stops.status = None
        if opened.refused:
            self._close_line(opened.refused)
            return self._result()
        preamble = [f"\\builtin unset {name}" for name in self._variables]
        preamble += [f"\\builtin export {name}={ansi_c_quote(value)}" for name, value in opened.variables.items()]
        prepared = map(ansi_c_quote, (opened.shims, opened.start_file, text[:65536]))
        preamble.append(f"__safeexec_prepare {' '.join(prepared)}")
        if opened.hold:
            asking = f"SAFEEXEC_PROGRAM=SAFEEXEC_HOLD {' '.join(map(ansi_c_quote, opened.hold))} 2>&42"
            preamble.append(f'\\builtin eval "$({asking})" || \\builtin return 75')
        self._variables = list(opened.variables)
        self._bash.run("; ".join(preamble), _as_one_command(text), self.last.status)
        return self._follow(timeout)

    def _shows_all(self, text: str) -> bool:
        """Say whether the text shows all that will run. `ls` does not, once it has become a function or an alias."""
        hidden = ("trap ", "command_not_found_handle")
        names = self.last.definitions.splitlines()
        return not any(name.startswith(hidden) or name in re.sub(r"""['"\\]""", "", text) for name in names)

    def send(self, text: str, timeout: float | None) -> Result:
        if not self._line and self._unreported is None:
            raise SafeexecError("no line is waiting for input")
        self._typed = os.fsencode(text) if self._line else b""
        return self._follow(timeout)

    def _follow(self, timeout: float | None) -> Result:
        deadline, looked, quiet = time.monotonic() + (timeout or math.inf), time.monotonic(), 0
        while self._line:
            self.pump()
            if self._host.requests:
                self.stop(_INTERRUPTED)
            if self._line and timeout and time.monotonic() >= deadline:
                self.stop(TIMED_OUT)
                self._remarks.append(time_out_remark(timeout))
                return self._result(timed_out=True)
            if self._line and time.monotonic() - looked >= _TICK:
                looked = time.monotonic()
                quiet = (
                    quiet + 1 if waits_for_input(self._bash.terminal, self._bash.terminal_name, self._family()) else 0
                )
                if quiet >= _QUIET_TICKS:
                    self._remarks.append(_WAITING)
                    break
        return self._result()

    def pump(self) -> None:
        """Wait briefly for anything to happen, and close the line if it has ended."""
        self._move_data()
        if self._line and (status := self._ending()) is not None:
            self._close_line(status)

    def _move_data(self) -> None:
        terminal, alive = self._bash.terminal, self._bash.exit_status() is None
        watched = [0, *self._outputs, *[terminal] * alive, *[self._bash.reports] * (alive and bool(self._line))]
        ready = select.select(watched, [terminal] * bool(self._typed), [], _TICK if self._line else None)[0]
        if 0 in ready:
            self._host.read()
        with suppress(OSError):
            self._typed = self._typed[os.write(terminal, self._typed) :] if self._typed else b""
        self._drain()

    def _drain(self) -> None:
        for reader, output in self._outputs.items():
            output.drain(reader)
        with suppress(OSError):
            self._errors.drain(self._bash.terminal)

    def _ending(self) -> int | None:
        """Return the line's status if it has ended. If it took bash with it, start another."""
        died, report = self._bash.exit_status(), self._bash.report()
        self.last = report or self.last
        if died is None and not (report and report.exiting):
            return report.status if report else None
        self._drain()
        self._restart_bash()
        if not report:
            self._remarks.append(
                "safeexec: bash ended. A new one has the directory and variables from before this line."
            )
        return report.status if report else died

    def stop(self, status: int) -> None:
        """Ask the line's programs to end, then kill them, and at last kill bash too."""
        for number, first in ((signal.SIGTERM, 1), (signal.SIGKILL, 1), (signal.SIGKILL, 0)):
            if not self._line:
                return
            family = self._family()
            processes.send_signal(family[:1], END_SIGNAL)
            processes.send_signal(family[first:], number)
            deadline = time.monotonic() + (_GRACE_SECONDS if first else math.inf)
            again = time.monotonic() + _TICK
            while time.monotonic() < deadline:
                self._move_data()
                if self._ending() is not None:
                    _end_all({one.pid for one in family[1:]})
                    self._close_line(status)
                    return
                if time.monotonic() > again:
                    # bash's `read` gives way only to a second signal, and a signal can swallow the order to report.
                    processes.send_signal(family[:1], END_SIGNAL)
                    self._bash.ask_for_report()
                    again = time.monotonic() + _GRACE_SECONDS / 4

    def _family(self) -> list[processes.Process]:
        """Return bash, and then the processes that the line has started."""
        found = processes.family_of({self._bash.pid}, without=self._line.earlier_jobs if self._line else None)
        # A sandbox may forbid ps.
        return found or [processes.Process(self._bash.pid)] * (self._bash.exit_status() is None)

    def _close_line(self, status: int) -> None:
        assert self._line
        self._drain()
        if self._stops.status:
            status = self._stops.status
            self._remarks.append("safeexec: a risky step was refused, and the rest of the line did not run.")
        self.last.status, remarks = self._line.recorder.close(status)
        self._line, self._unreported, self._typed = None, self.last.status, b""
        self._remarks += remarks

    def _result(self, timed_out: bool = False) -> Result:
        truncated = any(output.truncated for output in self._outputs.values())
        texts = [output.take() for output in self._outputs.values()]
        # A background job has printed its own refusal.
        texts[-1] = with_remarks(texts[-1], [remark for remark in self._remarks if remark not in texts[-1]])
        status, self._unreported, self._remarks = None if self._line else self._unreported, None, []
        stderr = "".join(texts[1:])
        return Result(status=status, stdout=texts[0], stderr=stderr, timed_out=timed_out, truncated=truncated)

    def close(self) -> None:
        self.stop(_INTERRUPTED)
        shells = [self._bash, *self._exited]
        left = {one.pid for bash in shells for one in processes.family_of(set(), bash.pid)}
        processes.send_signal(processes.family_of(left), signal.SIGTERM)
        for bash in shells:
            bash.retire()
        _end_all(left)


def _end_all(pids: set[int]) -> None:
    """Wait briefly for processes that have been asked to end, and then kill them."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while (left := processes.family_of(pids)) and time.monotonic() < deadline:
        time.sleep(0.01)
    processes.send_signal(left, signal.SIGKILL)


def _as_one_command(text: str) -> str:
    """Wrap a line of several rows in braces, so that it stops where `bash -c` would.

    After `${DIR:?}` or `set -u` fails, an interactive bash would go on with the next row.
    """
    if "\n" not in text.strip() or "$" not in text:
        return text
    group = f"{{ {text}\n\n}}"
    for script in (text, group):
        parsed = subprocess.run([real_bash(), "-n"], input=os.fsencode(script), capture_output=True, env={})
        if parsed.returncode or parsed.stderr:
            return text
    return group


def main() -> None:
    # Lines inherit what the host ignores or blocks, and a step tells a background job by an ignored SIGINT.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    reserve_descriptors()
    os.environ["SAFEEXEC_SESSION"] = caller.session()
    host = HostPipe()
    while not host.requests:
        host.read()
    if "ticket" not in (first := host.requests.pop(0)):
        return
    try:
        keeper = Keeper(host, first["cwd"], first["env"], first["merge_stderr"], first["max_output"])
    except (SafeexecError, OSError) as error:
        host.reply(first, error=f"cannot start a shell in {wording.quote(first['cwd'])}: {error}")
        return
    host.reply(first, cwd=keeper.last.cwd, result={})
    try:
        _serve(host, keeper)
    finally:
        keeper.close()


def _serve(host: HostPipe, keeper: Keeper) -> None:
    while True:
        while not host.requests:
            keeper.pump()
        request = host.requests.pop(0)
        if request["do"] == "close":
            return
        try:
            if request["do"] == "interrupt":
                keeper.stop(_INTERRUPTED)
            else:
                act = keeper.run if request["do"] == "run" else keeper.send
                result = act(request["text"], request["timeout"])
                host.reply(request, cwd=keeper.last.cwd, result=asdict(result))
        except SafeexecError as error:
            host.reply(request, error=str(error))
