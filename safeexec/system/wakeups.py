"""Wake another process, or be woken by its death. On the start-up path.

Both use named pipes in the state home, which work where sockets are forbidden and pids mean nothing.
"""

from __future__ import annotations

import errno
import os
import time

from safeexec.errors import StateError
from safeexec.system import paths
from safeexec.system.locks import lock_name, remove_lock_file

# A wake-up is only a hint to check again. Without one, a listener still checks this often.
_LIVE_SECONDS, _POLLING_SECONDS = 1.0, 0.1


def _make_pipe(name: str) -> int:
    """Create and open a named pipe. It gets its name only once it is open, so nobody takes it for a dead process's."""
    folder = paths.make_folder(paths.locks())
    aside = f"{folder}/new-{os.urandom(8).hex()}"
    try:
        os.mkfifo(aside, 0o600)
        fd = os.open(aside, os.O_RDWR | os.O_NONBLOCK)
        os.rename(aside, f"{folder}/{name}")
    except OSError as error:
        raise StateError(f"cannot make a named pipe in {folder}: {error.strerror}") from error
    return fd


def hold_lifeline(name: str) -> int:
    """Create a lifeline and return its descriptor. It is alive for as long as any process has that open."""
    return _make_pipe(f"life-{name}")


def drop_lifeline(name: str) -> None:
    remove_lock_file(f"life-{name}")


def _watch(name: str) -> int | None:
    """Return a descriptor that becomes readable when a lifeline dies, or None if it is dead already."""
    try:
        fd = os.open(f"{paths.locks()}/life-{name}", os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    try:
        while os.read(fd, 4096):
            pass
    except BlockingIOError:
        return fd
    os.close(fd)
    return None


def is_alive(name: str) -> bool:
    if (fd := _watch(name)) is not None:
        os.close(fd)
    return fd is not None


def notify(topic: str) -> bool:
    """Wake everyone who listens for `topic`, and return whether anyone does."""
    return _notify_all(lock_name("bell", topic))


def remove_dead_listeners() -> None:
    """Remove the pipes of killed listeners. Living ones wake for nothing, which does no harm."""
    _notify_all("bell-")


def _notify_all(prefix: str) -> bool:
    heard = False
    for name in os.listdir(paths.make_folder(paths.locks())):
        if not name.startswith(prefix):
            continue
        try:
            fd = os.open(f"{paths.locks()}/{name}", os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:
                remove_lock_file(name)
            continue
        heard = True
        try:
            os.write(fd, b".")
        except (BlockingIOError, BrokenPipeError):
            pass
        os.close(fd)
    return heard


class Listener:
    """A subscription to a topic. Inside `with` no notification is missed, so check, `sleep`, and repeat.

    Without `live`, it sleeps a short while each time and nothing wakes it.
    """

    def __init__(self, topic: str, seconds: float | None = None, live: bool = True) -> None:
        self._name, self._live = lock_name("bell", topic) + os.urandom(6).hex(), live
        self._deadline = float("inf") if seconds is None else time.monotonic() + seconds

    def __enter__(self) -> Listener:
        self.fd = _make_pipe(self._name)
        return self

    def __exit__(self, *_: object) -> None:
        remove_lock_file(self._name)
        os.close(self.fd)

    def sleep(self, lifelines: list[str]) -> bool:
        """Sleep until a notification, or the death of one of `lifelines`. If the time is up, return False at once."""
        import select

        if (left := self._deadline - time.monotonic()) <= 0:
            return False
        if not self._live:
            time.sleep(min(left, _POLLING_SECONDS))
            return True
        watched = [fd for name in lifelines[:100] if (fd := _watch(name)) is not None]
        try:
            if len(watched) == len(lifelines[:100]):
                poller = select.poll()
                for fd in (self.fd, *watched):
                    poller.register(fd, select.POLLIN)
                poller.poll(min(left, _LIVE_SECONDS) * 1000)
        finally:
            for fd in watched:
                os.close(fd)
        self.clear()
        return True

    def clear(self) -> None:
        try:
            os.read(self.fd, 1 << 16)
        except BlockingIOError:
            pass
