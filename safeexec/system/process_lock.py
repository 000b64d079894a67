"""A lock that lasts exactly as long as one process: it passes through exec, and no child inherits it."""

import fcntl
import os
import signal
import time

from safeexec.errors import StateError
from safeexec.system import paths

# Clear of the descriptors that scripts pick for themselves, which go up to 200 by custom.
_HIGH_DESCRIPTOR = 220
_own: dict[str, int] = {}


class _TimeIsUp(Exception):
    pass


def hold(name: str) -> None:
    path = f"{paths.make_folder(paths.locks())}/{name}"
    try:
        fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        # Closing any descriptor of a file drops the process's lock on it, so move this one first.
        if os.sysconf("SC_OPEN_MAX") > _HIGH_DESCRIPTOR + 30:
            low, fd = fd, fcntl.fcntl(fd, fcntl.F_DUPFD, _HIGH_DESCRIPTOR)
            os.close(low)
        os.set_inheritable(fd, True)
        fcntl.lockf(fd, fcntl.LOCK_EX)
    except OSError as error:
        raise StateError(f"cannot lock {path}: {error.strerror}") from error
    _own[name] = fd


def forget(name: str) -> None:
    """Remove a lock that is free, or our own."""
    try:
        os.unlink(f"{paths.locks()}/{name}")
    except FileNotFoundError:
        pass
    if name in _own:
        os.close(_own.pop(name))


def is_held(name: str) -> bool:
    """Never ask this of the process's own lock: that would drop it."""
    try:
        _pass_through(name, fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    return False


def wait_until_free(name: str, seconds: float) -> None:
    def give_up(*_: object) -> None:
        if waiting:
            raise _TimeIsUp

    waiting = True
    handler = signal.signal(signal.SIGALRM, give_up)
    mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    try:
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
        try:
            _pass_through(name, 0)
        except OSError:  # the kernel saw two waiters wait for each other
            time.sleep(0.01)
        waiting = False
    except _TimeIsUp:
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGALRM, handler)


def _pass_through(name: str, flags: int) -> None:
    try:
        with open(f"{paths.locks()}/{name}", "rb", buffering=0) as file:
            fcntl.lockf(file, fcntl.LOCK_SH | flags)
    except FileNotFoundError:
        pass
