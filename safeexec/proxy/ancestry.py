"""The processes between a step and its line's proxy."""

import os

from safeexec.errors import StateError
from safeexec.light import dataclass
from safeexec.process import Captured
from safeexec.state import caller, paths, procfs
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


@dataclass
class Process:
    """`foreground` is the group that has its terminal. `ignored` and `caught` are masks of signals."""

    pid: int
    parent: int
    group: int
    foreground: int
    name: str
    state: str
    ignored: int
    caught: int

    @property
    def is_shell(self) -> bool:
        return self.name in SHELLS

    def ignores(self, number: int) -> bool:
        return bool(self.ignored >> (number - 1) & 1)

    def catches(self, number: int) -> bool:
        return bool(self.caught >> (number - 1) & 1)


def process(pid: int) -> Process | None:
    if not _HAS_PROC:
        return next(iter(_from_ps("-p", str(pid))), None)
    head, _, tail = read_text(f"{procfs.folder_of(pid)}/stat").rpartition(")")
    if not (fields := tail.split()):
        return None
    try:
        # The short name of a script is the script's, not its interpreter's.
        name = os.path.basename(os.readlink(f"{procfs.folder_of(pid)}/exe")).removesuffix(" (deleted)")
    except OSError:
        name = head.partition("(")[2]
    parent, group, foreground = (procfs.our_pid(int(fields[at])) for at in (1, 2, 5))
    ignored, caught = int(fields[30]), int(fields[31])
    return Process(pid, parent, group, foreground, name, fields[0], ignored, caught)


def _from_ps(*which: str) -> list[Process]:
    columns = [f"-o{name}=" for name in ("pid", "ppid", "pgid", "tpgid", "state", "sigignore", "sigcatch", "comm")]
    found = []
    for row in Captured(["/bin/ps", *which, *columns], {}).finish(10).text.split("\n"):
        if len(fields := row.split(None, 7)) == len(columns):
            pid, parent, group, foreground = map(int, fields[:4])
            name, ignored, caught = os.path.basename(fields[7]).lstrip("-"), int(fields[5], 16), int(fields[6], 16)
            found.append(Process(pid, parent, group, foreground, name, fields[4][0], ignored, caught))
    return found


def every_process() -> list[Process]:
    if not _HAS_PROC:
        return _from_ps("-A")
    return [found for pid in procfs.every_pid() if (found := process(pid))]


def family_of(pids: set[int], session: int = 0, without: set[int] | None = None) -> list[Process]:
    """These, the members of a terminal session, and all their descendants. Parents come before their children."""
    living = {one.pid: one for one in every_process() if one.state != "Z" and one.pid not in (without or ())}
    roots = {pid for pid in living if pid in pids or (session and _session_of(pid) == session)}
    found = [one for one in living.values() if one.pid in roots and one.parent not in roots]
    for parent in found:
        found += [one for one in living.values() if one.parent == parent.pid and one not in found]
    return found


def _session_of(pid: int) -> int:
    try:
        return os.getsid(pid)
    except OSError:
        return 0


def send_signal(processes: list[Process], number: int) -> None:
    for one in processes:
        try:
            os.kill(one.pid, number)
        except (ProcessLookupError, PermissionError):
            pass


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
        pair.removeprefix(prefix)
        for pair in read_text(f"{procfs.folder_of(pid)}/environ").split("\0")
        if pair.startswith(prefix)
    ]
    return caller.decode_context(values[0]) if values else None


def within_line(line: LineContext) -> tuple[list[Process], Process | None]:
    """This process's ancestors in the line, nearest first, and the proxy if it is still above them."""
    chain = ancestors()
    if not line.pid:
        # A hook opened the line, and all that tells its processes is the sign that their harness gives them.
        signs = [caller.is_of_a_hooked_line(read_text(f"{procfs.folder_of(one.pid)}/environ")) for one in chain]
        return chain[: [*signs, False].index(False)], None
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
