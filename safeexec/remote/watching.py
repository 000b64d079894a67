"""Run a program as bash would, and keep the end of what it writes to stderr."""

import fcntl
import os
import select
import subprocess
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from safeexec.process import run_attached
from safeexec.remote.sending import write_all

_KEPT_BYTES = 1 << 16
_MOST_PENDING_READS = 32


def run_watched(program: str, argv: list[str]) -> tuple[int, str]:
    """Returns the status, as `run_attached` does, and the end of stderr."""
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
