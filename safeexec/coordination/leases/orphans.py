"""Find a leased program that has outlived its wrapper, as `pytest` does when `uv run pytest` is killed. Needs /proc."""

import os

from safeexec.state.locks import lock_name

# An interpreter and its options may come before the program's name.
_MOST_BEFORE = 4
# A daemon that was only forked has the program's arguments too.
_FORKED_WITHOUT_EXEC = 0x40


def signature(argv: list[str]) -> str:
    return lock_name("run", "\0".join([os.path.basename(argv[0]), *argv[1:]])) if argv else ""


def runs_on(wanted: str, token: str) -> bool:
    """Whether a process has that signature, and a turn's `token` in its environment."""
    for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        argv = os.fsdecode(_read(pid, "cmdline")).split("\0")[:-1]
        if any(signature(argv[at:]) == wanted for at in range(_MOST_BEFORE)):
            fields = _read(pid, "stat").rpartition(b")")[2].split()
            words = _read(pid, "environ").replace(b"\0", b" ").replace(b"=", b" ").split()
            if fields and not int(fields[6]) & _FORKED_WITHOUT_EXEC and token.encode() in words:
                return True
    return False


def _read(pid: str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""
