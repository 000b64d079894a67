"""Run a program with its output held, so that the outcome is known before the caller sees any."""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


@dataclass(frozen=True)
class Reply:
    """How a program ended. A negative status is minus the signal that ended it."""

    status: int
    out: bytes = b""
    err: bytes = b""

    @property
    def complaint(self) -> str:
        """The last line on stderr."""
        lines = self.err.decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"status {self.status}"

    def show(self) -> None:
        """Progress comes before a result, and an error after its output."""
        streams = [(1, self.out), (2, self.err)]
        for fd, data in streams if self.status else reversed(streams):
            write_all(fd, data)


def write_all(fd: int, data: bytes) -> None:
    """A reader that has gone away must not change the outcome of a write that is already made."""
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(fd, data) :]
            except BlockingIOError:
                select.select([], [fd], [])


class Running:
    """A program in our process group and with our open files, apart from its three standard ones."""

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
        """None if it is still running after `timeout` seconds."""
        try:
            with _signals_sent_to(self._process.send_signal):
                out, err = self._process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return None
        return Reply(self._process.returncode, out, err)

    def finish(self, timeout: float | None = None) -> Reply:
        """Like `wait`, but a program that is out of time is stopped."""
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
