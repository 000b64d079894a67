"""Run a program that writes to a remote, with its output held or watched, and its input copied for each send."""

import fcntl
import os
import select
import signal
import subprocess
import tempfile
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from safeexec.errors import StateError, UsageError
from safeexec.system.run import run_attached
from safeexec.wording import printable, size

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


@dataclass(frozen=True)
class Reply:
    """How a program ended. A negative status is minus the signal that ended it."""

    status: int
    out: bytes = b""
    err: bytes = b""

    @property
    def complaint(self) -> str:
        """Return the last line on stderr, or else the status."""
        lines = self.err.decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"status {self.status}"

    def show(self) -> None:
        """Print both streams in their likely order: progress before a result, and an error after the output."""
        streams = [(1, self.out), (2, self.err)]
        for fd, data in streams if self.status else reversed(streams):
            write_all(fd, data)


def write_all(fd: int, data: bytes) -> None:
    """Write the data, and ignore errors. A reader that has gone must not change the outcome of a remote write."""
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(fd, data) :]
            except BlockingIOError:
                select.select([], [fd], [])


class SendProcess:
    """A running program whose output is captured. It shares our process group and our other open files."""

    def __init__(self, argv: list[str], stdin: IO[bytes] | None = None, env: dict[str, str] | None = None) -> None:
        self._process = subprocess.Popen(
            argv,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            close_fds=False,
        )

    def wait(self, timeout: float | None = None) -> Reply | None:
        """Return the reply, or None if the program is still running after `timeout` seconds."""
        try:
            with _signals_sent_to(self._process.send_signal):
                out, err = self._process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return None
        return Reply(self._process.returncode, out, err)

    def finish(self, timeout: float | None = None) -> Reply:
        """Return the reply. A program that is out of time is stopped, and counts as failed."""
        if reply := self.wait(timeout):
            return reply
        self.stop()
        return Reply(1, err=b"timed out waiting for a reply\n")

    def stop(self) -> None:
        with self._process:
            self._process.kill()


@contextmanager
def _signals_sent_to(forward: Callable[[int], None]) -> Iterator[None]:
    heeded = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda number, _frame: forward(number)) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


_KEPT_BYTES = 1 << 16
_MOST_PENDING_READS = 32


def run_watched(program: str, argv: list[str]) -> tuple[int, str]:
    """Run a program with its output passed on, and return its status, as `run_attached` does, and stderr's end."""
    tail = bytearray()
    with _stderr_copied_to(tail):
        status = run_attached(program, argv, dict(os.environ))
    return status, tail.decode(errors="replace")


@contextmanager
def _stderr_copied_to(tail: bytearray) -> Iterator[None]:
    reader, writer = _terminal_like(2) if os.isatty(2) else os.pipe()
    # Where stdout is the same pipe or file, it takes the same detour, or the two would change order.
    merged = not os.isatty(2) and os.path.sameopenfile(1, 2)
    originals = {fd: os.dup(fd) for fd in ([1, 2] if merged else [2])}
    done_reader, done_writer = os.pipe()
    copier = threading.Thread(target=_copy, args=(reader, originals[2], done_reader, tail))
    copier.start()
    for fd in originals:
        os.dup2(writer, fd)
    os.close(writer)
    try:
        yield
    finally:
        for fd, original in originals.items():
            os.dup2(original, fd)
        os.close(done_writer)
        copier.join()
        for fd in (reader, done_reader, *originals.values()):
            os.close(fd)


def _terminal_like(fd: int) -> tuple[int, int]:
    reader, writer = os.openpty()
    tty.setraw(writer)  # the real terminal does the translating
    with suppress(OSError):
        fcntl.ioctl(writer, termios.TIOCSWINSZ, fcntl.ioctl(fd, termios.TIOCGWINSZ, bytes(8)))
    return reader, writer


def _copy(source: int, target: int, done: int, tail: bytearray) -> None:
    def copy_some() -> bool:
        try:
            chunk = os.read(source, 1 << 16)
        except OSError:  # how a terminal says that its last writer has gone
            return False
        write_all(target, chunk)
        tail[:] = (tail + chunk)[-_KEPT_BYTES:]
        return bool(chunk)

    while done not in select.select([source, done], [], [])[0]:
        if not copy_some():
            return
    for _ in range(_MOST_PENDING_READS):
        if not select.select([source], [], [], 0)[0]:
            break
        if not copy_some():
            return
    # A background child still has stderr open. It must neither hold us up nor lose its reader.
    with suppress(OSError):
        subprocess.Popen(["/bin/cat"], stdin=source, stdout=target, stderr=subprocess.DEVNULL)


_MOST_BYTES = 10_000_000


def read_all(source: int | str, name: str) -> bytes:
    """Read a create's text, up to the limit, from a path or from a descriptor, which stays open."""
    with open(source, "rb", closefd=isinstance(source, str)) as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise UsageError(f"nothing was sent: {printable(name)} holds over {size(_MOST_BYTES)}, the most for a create")
    return data


def copy_of(data: bytes) -> IO[bytes]:
    """Return a nameless file that holds the data, and that children inherit."""
    try:
        copy = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as this process
        copy.write(data)
        copy.flush()
    except OSError as error:
        raise StateError(f"nothing was sent: cannot keep a copy of the text: {error.strerror}") from error
    os.set_inheritable(copy.fileno(), True)
    return copy
