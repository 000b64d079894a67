"""Tell whether a line's programs are waiting for someone to type."""

import os
import select
import struct
import termios
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from safeexec.system import processes
from safeexec.system.processes import Process

# Linux's numbers for these calls. pselect6 takes its descriptors as select does.
_CALLS = {
    "x86_64": {"7": "poll", "23": "select", "270": "select", "271": "ppoll"},
    "aarch64": {"72": "select", "73": "ppoll"},
}
_POLLFD = struct.Struct("ihh")
_INT = 0xFFFFFFFF
_MOST_DESCRIPTORS = 1024
_SOON_SECONDS = 10


def waits_for_input(terminal: int, name: str, programs: list[Process]) -> bool:
    """Say whether a program waits to read the terminal.

    `terminal` is the master side, and `name` is the other side's path where /proc gives it.
    """
    if name and _has_blocked_reader(name):
        return True
    if not _all_asleep(programs):
        return False
    if name and any(_is_watching(one.pid, name) for one in programs):
        return True
    # Line editors and full-screen programs wait in select, and take the keys one by one.
    return not termios.tcgetattr(terminal)[3] & termios.ICANON


def _all_asleep(programs: list[Process]) -> bool:
    return all(one.state in "SI" for one in programs)


def _has_blocked_reader(name: str) -> bool:
    """Say whether a read of the terminal is in progress. On Linux even a read of no bytes must queue behind it."""
    with suppress(OSError):
        fd = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            os.read(fd, 0)
        except BlockingIOError:
            return True
        finally:
            os.close(fd)
    return False


def _is_watching(pid: int, name: str) -> bool:
    files = processes.open_files(pid)
    watched = chain(_in_epoll_sets(pid, files), _in_blocked_call(pid))
    return any(files.get(number) in (name, "/dev/tty") for number in watched)


def _in_epoll_sets(pid: int, files: dict[int, str]) -> Iterator[int]:
    """Yield the descriptors that an event loop, such as Node's, waits to read."""
    for number in (number for number, target in files.items() if target == "anon_inode:[eventpoll]"):
        yield from (fd for fd, events in processes.epoll_set(pid, number).items() if events & select.POLLIN)


def _in_blocked_call(pid: int) -> list[int]:
    """Return the descriptors that select or poll waits to read, unless it will soon give up."""
    call, args = processes.blocked_call(pid)
    if not (kind := _CALLS.get(os.uname().machine, {}).get(call)):
        return []

    def number_at(address: int, size: int) -> int:
        return int.from_bytes(processes.read_memory(pid, address, size), "little")

    # poll's limit is in milliseconds, and -1 reads as a long one. The others point to theirs, or have none.
    limit = args[4 if kind == "select" else 2]
    seconds = (limit & _INT) / 1000 if kind == "poll" else number_at(limit, 8) if limit else _SOON_SECONDS
    if seconds < _SOON_SECONDS:
        return []
    if kind == "select":
        count = min(args[0] & _INT, _MOST_DESCRIPTORS)
        bits = number_at(args[1], (count + 7) // 8) if args[1] else 0
        return [number for number in range(count) if bits >> number & 1]
    entries = processes.read_memory(pid, args[0], _POLLFD.size * min(args[1], _MOST_DESCRIPTORS))
    return [number for number, events, _ in _POLLFD.iter_unpack(entries) if events & select.POLLIN]
