"""Find and run programs. `subprocess` costs more to import than a whole line may take, and closes inherited files."""

import os
import time

from safeexec.errors import FAULT, REFUSED
from safeexec.startup import signal as _signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

SHIM_MARKER = ".safeexec-shims"
# Python ignores these, and a child would inherit that.
RESET_SIGNALS = (_signal.SIGPIPE, _signal.SIGXFSZ)
# A step that could not record its refusal sends the proxy one of these.
STOP_SIGNALS = {REFUSED: _signal.SIGUSR2, FAULT: _signal.SIGVTALRM}
_FORWARDED = "HUP INT QUIT TERM USR1 ALRM"
_WITNESS_SECONDS = 0.05


def is_shim_folder(folder: str) -> bool:
    return os.path.exists(f"{folder}/{SHIM_MARKER}")


def find_programs(name: str, path: str | None = None) -> list[str]:
    """Every program of that name on PATH, in order, without safeexec's shims."""
    folders = (os.environ.get("PATH", os.defpath) if path is None else path).split(":")
    found = [(folder, f"{folder or '.'}/{name}") for folder in folders]
    return [
        program
        for folder, program in found
        if os.access(program, os.X_OK) and os.path.isfile(program) and not is_shim_folder(folder)
    ]


def replace_with(program: str, argv: list[str]) -> "NoReturn":
    """Become the program, as a shell's `exec` would."""
    for number in RESET_SIGNALS:
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.execv(program, argv)
    except OSError as error:
        if error.errno != 8:  # ENOEXEC: a script with no #! line
            raise
        os.execv("/bin/sh", ["sh", program, *argv[1:]])


def run_attached(program: str, argv: list[str], env: dict[str, str], may_trap: bool = True) -> int:
    """Run a program on our own files and process group. Returns its status, or minus the signal that ended it."""
    child, witness = 0, _Witness()
    early: list[int] = []

    def forward(number: int, _frame: object) -> None:
        if not child:
            early.append(number)
        elif not witness.was_signalled():
            os.kill(child, number)

    numbers = [getattr(_signal, f"SIG{name}") for name in _FORWARDED.split()]
    before = {n: _signal.signal(n, forward) for n in numbers if _signal.getsignal(n) != _signal.SIG_IGN}
    # With SIGCHLD ignored the kernel would reap the child and drop its status.
    before[_signal.SIGCHLD] = _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    try:
        if may_trap:
            witness.start()
        child = os.posix_spawn(program, argv, env, setsigdef=RESET_SIGNALS)
        for number in early:
            os.kill(child, number)
        status = os.waitpid(child, 0)[1]
        child = 0
        return os.waitstatus_to_exitcode(status)
    finally:
        witness.stop()
        for number, handler in before.items():
            _signal.signal(number, handler)


class _Witness:
    """An idle process in our group. A signal that ends it went to the whole group, so the child has had its own.

    A second one would run the child's trap twice, or cut its EXIT trap short.
    """

    _pid = 0

    def start(self) -> None:
        (their_in, self._in), (self._out, their_out) = os.pipe(), os.pipe()
        actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate((their_in, their_out, their_out))]
        argv = ["sh", "-c", f"trap exit {_FORWARDED}; read _"]
        try:
            self._pid = os.posix_spawn("/bin/sh", argv, {}, file_actions=actions)
        except OSError:
            pass  # Every signal is forwarded.
        os.close(their_in)
        os.close(their_out)

    def was_signalled(self) -> bool:
        import select

        if not self._pid or not select.select([self._out], [], [], _WITNESS_SECONDS)[0]:
            return False
        self.stop()
        self.start()
        return True

    def stop(self) -> None:
        pid, self._pid = self._pid, 0
        if pid:
            os.kill(pid, _signal.SIGKILL)
            os.waitpid(pid, 0)
            os.close(self._in)
            os.close(self._out)


def exit_as(status: int) -> None:
    """End this process with a status from `run_attached`, without Python's clean-up."""
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)


class Result:
    """How a captured program ended. `cut` says that it was stopped at a limit on time or output."""

    def __init__(self, status: int, out: bytes, err: bytes, cut: bool) -> None:
        self.status, self.out, self.err, self.cut = status, out, err, cut

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")


class Captured:
    """A running program whose output is collected. Start several, then `finish` each, to run them side by side."""

    def __init__(self, argv: list[str], env: dict[str, str], stdin: bytes = b"") -> None:
        (their_in, self._in), (self._out, their_out), (self._err, their_err) = os.pipe(), os.pipe(), os.pipe()
        self._stdin = memoryview(stdin)
        theirs = (their_in, their_out, their_err)
        actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(theirs)]
        try:
            self._pid = os.posix_spawn(argv[0], argv, env, file_actions=actions, setsigdef=RESET_SIGNALS)
        finally:
            for fd in theirs:
                os.close(fd)

    def finish(self, timeout: float | None = None, most: int | None = None) -> Result:
        import select

        deadline = None if timeout is None else time.monotonic() + timeout
        got = {self._out: bytearray(), self._err: bytearray()}
        still_open = {self._in, *got}
        os.set_blocking(self._in, False)
        poller = select.poll()
        for fd in still_open:
            poller.register(fd, select.POLLIN if fd in got else select.POLLOUT)
        while still_open:
            left = None if deadline is None else (deadline - time.monotonic()) * 1000
            if (left is not None and left <= 0) or (most is not None and len(got[self._out]) > most):
                os.kill(self._pid, _signal.SIGKILL)
                break
            for fd, _ in poller.poll(left):
                if fd in got:
                    chunk = os.read(fd, 1 << 16)
                    got[fd] += chunk
                if not (chunk if fd in got else self._feed()):
                    poller.unregister(fd)
                    still_open.remove(fd)
                    os.close(fd)
        for fd in still_open:
            os.close(fd)
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return Result(status, bytes(got[self._out]), bytes(got[self._err]), cut=bool(still_open))

    def _feed(self) -> bool:
        """Write some input, and say whether more is left."""
        try:
            self._stdin = self._stdin[os.write(self._in, self._stdin[: 1 << 16]) :]
        except BrokenPipeError:
            return False
        except BlockingIOError:
            pass
        return bool(self._stdin)
