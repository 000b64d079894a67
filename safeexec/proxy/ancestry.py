"""The processes between a step and its line's proxy."""

import os
import signal
from dataclasses import dataclass
from functools import cache

from safeexec.errors import StateError
from safeexec.process import Captured
from safeexec.state import caller, paths
from safeexec.state.caller import LineContext
from safeexec.state.database import connect
from safeexec.state.locks import line_is_held
from safeexec.worktree.files import read_text

SHELLS = frozenset(("bash", "sh", "dash", "zsh", "ksh", "mksh", "ash", "busybox", "fish"))
# Programs that only run what they are told to. git is here for aliases and `submodule foreach`.
WRAPPERS = frozenset(
    "make gmake just xargs find env timeout nice nohup time sudo doas stdbuf setsid flock watch coreutils git".split()  # noqa: SIM905
)
_HAS_PROC = os.path.exists("/proc/self/stat")


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    group: int
    name: str
    ignores_interrupt: bool

    @property
    def is_shell(self) -> bool:
        return self.name in SHELLS


def process(pid: int) -> Process | None:
    if not _HAS_PROC:
        return _from_ps().get(pid)
    head, _, tail = read_text(f"/proc/{pid}/stat").rpartition(")")
    if not (fields := tail.split()):
        return None
    try:
        # The short name of a script is the script's, not its interpreter's.
        name = os.path.basename(os.readlink(f"/proc/{pid}/exe")).removesuffix(" (deleted)")
    except OSError:
        name = head.partition("(")[2]
    return Process(pid, int(fields[1]), int(fields[2]), name, _has_interrupt(int(fields[30])))


def _has_interrupt(mask: int) -> bool:
    return bool(mask >> (signal.SIGINT - 1) & 1)


@cache
def _from_ps() -> dict[int, Process]:
    table = Captured(["/bin/ps", "-axo", "pid=,ppid=,pgid=,sigignore=,comm="], {}).finish(10).text
    rows = [row.split(None, 4) for row in table.split("\n")]
    return {
        int(pid): Process(
            int(pid), int(parent), int(group), os.path.basename(name).lstrip("-"), _has_interrupt(int(mask, 16))
        )
        for pid, parent, group, mask, name in (row for row in rows if len(row) == 5)
    }


def every_process() -> list[Process]:
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()] if _HAS_PROC else list(_from_ps())
    return [found for pid in pids if (found := process(pid))]


def ancestors() -> list[Process]:
    """Nearest first."""
    found = []
    current = process(os.getppid())
    while current:
        found.append(current)
        current = process(current.parent) if current.parent else None
    return found


def _line_in_environment(pid: int) -> LineContext | None:
    prefix = f"{caller.LINE_VARIABLE}="
    values = [
        pair.removeprefix(prefix) for pair in read_text(f"/proc/{pid}/environ").split("\0") if pair.startswith(prefix)
    ]
    return caller.decode_context(values[0]) if values else None


def within_line(line: LineContext) -> tuple[list[Process], Process | None]:
    """This process's ancestors in the line, nearest first, and the proxy if it is still above them."""
    chain = ancestors()
    for at, ancestor in enumerate(chain):
        if ancestor.pid == line.pid:
            return chain[:at], ancestor
    # Once the proxy has exited, its pid means nothing.
    return [
        one for one in chain if (theirs := _line_in_environment(one.pid)) and theirs.encode() == line.encode()
    ], None


def enclosing_line() -> LineContext | None:
    """The line of this state home that this process runs in, even if its variable was unset on the way."""
    if line := caller.current_line():
        return line
    pids = [ancestor.pid for ancestor in ancestors()]
    try:
        rows = (
            connect().rows("SELECT id, pid, context FROM lines WHERE ended IS NULL")
            if os.path.exists(paths.database())
            else []
        )
        open_lines = {row["pid"]: row["context"] for row in rows if row["pid"] in pids and line_is_held(row["id"])}
    except StateError:
        open_lines = {}
    for pid in pids:
        line = caller.decode_context(open_lines[pid]) if pid in open_lines else _line_in_environment(pid)
        if line and line.state_home == paths.state_home():
            return line
    return None


def run_by_a_tool(line: LineContext) -> bool:
    """A tool that runs git itself parks edits and puts them back, and stopping it halfway does harm."""
    return any(one.name not in SHELLS | WRAPPERS for one in within_line(line)[0])
