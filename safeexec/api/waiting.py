"""Tell whether a line's programs are waiting for someone to type."""

import os
import termios
from contextlib import suppress
from pathlib import Path

from safeexec.proxy.ancestry import Process
from safeexec.state import procfs


def waits_for_input(terminal: int, name: str, programs: list[Process]) -> bool:
    """`terminal` is the master side, and `name` the other side's path where /proc gives it."""
    if name and _has_blocked_reader(name):
        return True
    if name and _all_asleep(programs) and any(_is_watching(Path(procfs.folder_of(one.pid)), name) for one in programs):
        return True
    # Line editors and full-screen programs wait in select, and take the keys one by one.
    return not termios.tcgetattr(terminal)[3] & termios.ICANON and _all_asleep(programs)


def _all_asleep(programs: list[Process]) -> bool:
    return all(one.state in "SI" for one in programs)


def _has_blocked_reader(name: str) -> bool:
    """On Linux, even a read of no bytes would have to queue behind that reader."""
    with suppress(OSError):
        fd = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            os.read(fd, 0)
        except BlockingIOError:
            return True
        finally:
            os.close(fd)
    return False


def _is_watching(folder: Path, name: str) -> bool:
    """An event loop, such as Node's, has the terminal in an epoll set."""
    with suppress(OSError):
        files = {entry.name: os.readlink(entry) for entry in (folder / "fd").iterdir()}
        for number in (number for number, target in files.items() if target == "anon_inode:[eventpoll]"):
            rows = [row.split() for row in (folder / "fdinfo" / number).read_text().splitlines()]
            if any(
                row[0] == "tfd:" and files.get(row[1]) in (name, "/dev/tty") and int(row[3], 16) & 1 for row in rows
            ):
                return True
    return False
