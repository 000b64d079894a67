"""Kernel locks, which die with their holder. On the start-up path."""

import os
import time

from safeexec.errors import StateError
from safeexec.startup import short_digest
from safeexec.system import paths

_lines_file: dict[str, int] = {}


def _open(name: str) -> int:
    path = f"{paths.make_folder(paths.locks())}/{name}"
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StateError(f"cannot open {path}: {error.strerror}") from error


def lock_name(kind: str, subject: str) -> str:
    """A file name for any text."""
    return f"{kind}-{short_digest(os.fsencode(subject))}"


class Lock:
    """Held inside `with`. Raises TimeoutError if it is not free within `timeout` seconds."""

    def __init__(self, name: str, shared: bool = False, timeout: float | None = None) -> None:
        self.name, self.shared, self.timeout = name, shared, timeout

    def __enter__(self) -> "Lock":
        import fcntl

        self.fd = _open(self.name)
        mode = fcntl.LOCK_SH if self.shared else fcntl.LOCK_EX
        deadline = time.monotonic() + (self.timeout or 0)
        while True:
            try:
                fcntl.flock(self.fd, mode if self.timeout is None else mode | fcntl.LOCK_NB)
                return self
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    os.close(self.fd)
                    raise TimeoutError(f"the lock {self.name} is held") from None
                time.sleep(0.01)

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)


def _line_byte(line_id: str) -> int:
    """Each running line locks one byte of one file. Closing any descriptor of it would drop our own lock."""
    home = paths.state_home()
    if home not in _lines_file:
        _lines_file[home] = _open("lines")
    os.lseek(_lines_file[home], int(line_id, 36), os.SEEK_SET)
    return _lines_file[home]


def hold_line(line_id: str) -> bool:
    """Mark a line as running for as long as this process lives. False if another process has that id."""
    try:
        os.lockf(_line_byte(line_id), os.F_TLOCK, 1)
    except (BlockingIOError, PermissionError):
        return False
    return True


def line_is_held(line_id: str) -> bool:
    """Whether another process is still running that line. Unlike a pid, this holds across pid namespaces."""
    try:
        os.lockf(_line_byte(line_id), os.F_TEST, 1)
    except (BlockingIOError, PermissionError):
        return True
    return False
