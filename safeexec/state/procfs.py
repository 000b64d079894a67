"""Translate between our pids and /proc's. They differ in Claude Code's sandbox, whose /proc is an outer namespace's."""

import os


def folder_of(pid: int) -> str:
    """One that does not exist, if the process does not."""
    if not _is_foreign():
        return f"/proc/{pid}"
    return next((f"/proc/{listed}" for listed in _listed() if pid and our_pid(listed) == pid), "/proc/0")


def our_pid(listed: int) -> int:
    """For a number read from /proc. 0 for a process outside our namespace."""
    if not _is_foreign():
        return listed
    theirs, depth = _pids(str(listed)), len(_pids("self"))
    return theirs[depth - 1] if 0 < depth <= len(theirs) else 0


def every_pid() -> list[int]:
    return [pid for listed in _listed() if (pid := our_pid(listed))]


def _is_foreign() -> bool:
    try:
        return os.readlink("/proc/self") != str(os.getpid())
    except OSError:
        return False


def _listed() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _pids(name: str) -> list[int]:
    """In each namespace, outermost first."""
    try:
        with open(f"/proc/{name}/status", "rb") as status:
            return [int(word) for word in status.read().partition(b"\nNSpid:")[2].partition(b"\n")[0].split()]
    except OSError:
        return []
