"""Run an interactive bash on a terminal of its own. Our commands reach it by a pipe, so no typed text can be one."""

import fcntl
import os
import re
import select
import signal
import tempfile
import termios
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pexpect

from safeexec.proxy.shell import real_bash
from safeexec.system import paths, processes
from safeexec.system.run import END_SIGNAL

_TERMINAL, _STDOUT, _STDERR, _LINE, _REPORTS = _OURS = range(40, 45)
_SPARE = 50
_ROWS_AND_COLUMNS = (50, 200)
_FIELDS = 7
# bash's own, which a new shell must not be given. An older bash prints a value's newlines as they are.
_NOT_RESTORED = re.compile(
    r"^declare -\S+ (BASH(?!_ENV)\w*|COMP_\w+|DIRSTACK|EPOCH\w+|FUNCNAME|GROUPS|HISTCMD|LINENO|PIPESTATUS|S?RANDOM"
    r'|SECONDS|SHELLOPTS|E?UID|PPID|PWD|_)(="(?:[^"\\]|\\[\s\S])*"|=.*)?$',
    re.MULTILINE,
)


@dataclass
class ShellReport:
    """The shell's state after a line. `definitions` are its functions, aliases and traps. `state` restores it."""

    status: int
    cwd: str
    definitions: str = ""
    state: str = ""
    exiting: bool = False


def ansi_c_quote(text: str) -> str:
    """Quote a text on one row, so that bash numbers a line's own rows from 1."""
    return "$'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def reserve_descriptors() -> None:
    """Occupy the descriptors that bash is to have, so that none of the keeper's files takes one."""
    with open(os.devnull) as nothing:
        for number in _OURS:
            os.dup2(nothing.fileno(), number, inheritable=False)


class _Spawn(pexpect.spawn):  # type: ignore[type-arg]
    def _spawnpty(self, args: list[str], **options: Any) -> Any:
        options["pass_fds"] = range(_TERMINAL, _SPARE + 20)
        return super()._spawnpty(args, **options)  # type: ignore[misc]


class InteractiveBash:
    """A bash that starts in the state of the report `last`, and reports its own after each line."""

    def __init__(self, env: dict[str, str], last: ShellReport, stdout: int, stderr: int) -> None:
        (their_orders, self._orders), (self.reports, their_reports) = os.pipe(), os.pipe()
        self._line, self._number, self._received = tempfile.TemporaryFile(), 0, b""  # noqa: SIM115
        for number, fd in ((_STDOUT, stdout), (_STDERR, stderr), (_LINE, self._line.fileno())):
            os.dup2(fd, number)
        os.dup2(their_reports, _REPORTS)
        orders = fcntl.fcntl(their_orders, fcntl.F_DUPFD_CLOEXEC, _SPARE)

        def place_files() -> None:
            os.dup2(0, _TERMINAL)
            os.dup2(orders, 0)
            os.dup2(_STDOUT, 1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # prompts go here
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)

        args = ["--norc", "--noprofile", "--noediting", "+m", "-i"]
        self._process = _Spawn(real_bash(), args, env=env, cwd="/", echo=False, preexec_fn=place_files)
        self._process.setwinsize(*_ROWS_AND_COLUMNS)
        self.pid, self.terminal = int(self._process.pid or 0), self._process.child_fd
        self.terminal_name = ""
        reserve_descriptors()
        for fd in (their_orders, their_reports, orders):
            os.close(fd)
        for fd in (self.reports, self.terminal):
            os.set_blocking(fd, False)
        self._settings = termios.tcgetattr(self.terminal)
        self._settings[1] &= ~termios.OPOST
        with open(paths.package_file("api/shell.sh"), encoding="utf-8") as file:
            start = file.read()
        forget = "builtin unset $(builtin compgen -e -X PWD)\n" * bool(last.state)
        enter = f"builtin cd -- {ansi_c_quote(last.cwd)}"
        self._source(f"exec >/dev/null\n{start}\n{enter}\n{forget}{last.state}\nexec >&{_STDOUT}\n")

    def run(self, preamble: str, text: str, last_status: int) -> None:
        """Start a line. `eval` keeps an unclosed quote or heredoc inside it, and undoes what `exec` redirects."""
        termios.tcsetattr(self.terminal, termios.TCSAFLUSH, self._settings)  # also drops what was typed and not read
        closed = " ".join(f"{number}>&-" for number in _OURS if number != _REPORTS)
        self._source(
            f"\\builtin trap '{{ __safeexec_abandon; }} 2>/dev/null' {END_SIGNAL:d}; "
            f"__safeexec_number={self._number + 1}; {preamble}; __safeexec_return {last_status}; "
            f"\\builtin eval -- {ansi_c_quote(text)} <&{_TERMINAL} >&{_STDOUT} 2>&{_STDERR} {closed}\n"
            '\\builtin eval "\\builtin trap - ERR; __safeexec_return $?"\n'
        )

    def _source(self, script: str) -> None:
        self._number += 1
        self._line.truncate(0)
        os.pwrite(self._line.fileno(), os.fsencode(script), 0)
        os.lseek(self._line.fileno(), 0, os.SEEK_SET)
        self._order(f"\\builtin . /dev/fd/{_LINE}")
        self.ask_for_report()

    def ask_for_report(self) -> None:
        """Ask for a report, and clear `set -e` and any ERR trap, which would act on every later failure."""
        self._order(f'\n__safeexec_report {self._number} "$?" || exit; \\builtin set +e; \\builtin trap - ERR')

    def _order(self, text: str) -> None:
        with suppress(BrokenPipeError):
            os.write(self._orders, f"{text}\n".encode())

    def report(self) -> ShellReport | None:
        """Return the report on the latest line, or None if it has not ended."""
        with suppress(BlockingIOError):
            while data := os.read(self.reports, 1 << 20):
                self._received += data
        start = self._received.rfind(b"\0safeexec %d\0" % self._number)
        fields = self._received[start + 1 :].split(b"\0") if start >= 0 else []
        if len(fields) <= _FIELDS:
            return None
        self._received = b""
        _, status, exiting, cwd, definitions, settings, variables = map(os.fsdecode, fields[:_FIELDS])
        options = re.sub(r"^set -o (errexit|noexec|onecmd)$", "", settings, flags=re.MULTILINE)
        return ShellReport(
            int(status), cwd, definitions, f"{_NOT_RESTORED.sub('', variables)}\n{options}", bool(exiting)
        )

    def wait_until_ready(self) -> bool:
        while not self.report():
            if self.exit_status() is not None:
                return False
            select.select([self.reports], [], [], 0.1)
        self.terminal_name = processes.open_file(self.pid, _TERMINAL)
        return True

    def exit_status(self) -> int | None:
        if self._process.isalive():
            return None
        return 128 + self._process.signalstatus if self._process.signalstatus else self._process.exitstatus or 0

    def retire(self) -> None:
        """Kill bash, and close its files."""
        self._process.kill(signal.SIGKILL)
        self._line.close()
        os.close(self._orders)
        os.close(self.reports)
        self._process.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        self._process.wait()
        self._process.close()
