"""Keep the process that opened a call's line, so that it can close the line too. On the start-up path.

A client waits for its hook to exit, so the hook forks first and the child does the work. The child then waits on a
FIFO, to which `bin/safeexec-hook` writes the input of the hook after the call. It serves that one call and nothing
else. If it is gone or declines, that hook starts Python as usual.
"""

import os
import select
import sys
import time

from safeexec.errors import StateError
from safeexec.proxy.upgrades import was_upgraded
from safeexec.startup import signal
from safeexec.store.hook_files import remove
from safeexec.system import paths
from safeexec.system.locks import release_lines
from safeexec.system.run import exit_as

_WAIT_SECONDS = 30
# Closing a line is likely to need these, and they can be loaded while the tool runs.
_CLOSING_MODULES = ("safeexec.ownership.writes", "safeexec.proxy.housekeeping", "safeexec.snapshots.lost_files")
_REQUEST, _REPLY, _TAKEN = ".request", ".reply", ".taken"


class OpenCall:
    """Forks when it is made, which must be before the database is opened: SQLite's locks do not pass to a child."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        released, self._release = os.pipe()
        if child := os.fork():
            os.close(self._release)
            exit_as(0 if os.read(released, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os.close(released)

    def wait(self) -> bytes:
        """Let the hook exit, and return the input of the hook after the call. Returns b"" if none comes."""
        try:
            paths.make_folder(os.path.dirname(self._stem))
            self._remove_files()
            self._reply, request = self._make_fifo(_REPLY), self._make_fifo(_REQUEST)
        except (OSError, StateError):
            return b""
        self._detach()
        for module in _CLOSING_MODULES:
            __import__(module)
        data = _read_request(request)
        try:
            # A later call may have taken the name, where a client gives no ids.
            if os.path.samestat(os.fstat(request), os.lstat(self._stem + _REQUEST)):
                self._remove_files()
        except OSError:
            pass
        return b"" if was_upgraded() else data

    def reply(self, text: str) -> None:
        signal.alarm(_WAIT_SECONDS)  # The hook may have been killed, and a full FIFO would then block for ever.
        with open(self._reply, "wb") as file:
            file.write(f"{text}\n".encode())

    def _make_fifo(self, ending: str) -> int:
        os.mkfifo(self._stem + ending, 0o600)
        return os.open(self._stem + ending, os.O_RDWR | os.O_NOFOLLOW)

    def _remove_files(self) -> None:
        for ending in (_REQUEST, _REPLY, _TAKEN):
            remove(self._stem + ending)

    def _detach(self) -> None:
        sys.stdout.flush()
        release_lines()  # so that a shell, or a second hook, can take the line over
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for fd in range(3):
            os.dup2(nothing, fd)
        os.write(self._release, b".")


def _read_request(fd: int) -> bytes:
    """Read up to a NUL. Returns b"" if the time is up first."""
    data, deadline = b"", time.monotonic() + _WAIT_SECONDS
    while not data.endswith(b"\0"):
        if (left := deadline - time.monotonic()) <= 0 or not select.select([fd], [], [], left)[0]:
            return b""
        data += os.read(fd, 1 << 16)
    return data[:-1]
