"""Find the processes between a step and its line's proxy."""

import os

from safeexec.errors import StateError
from safeexec.store import log
from safeexec.system import caller, paths, processes
from safeexec.system.caller import LineContext
from safeexec.system.locks import line_is_held
from safeexec.system.processes import Process, ancestors

SHELLS = frozenset(("bash", "sh", "dash", "zsh", "ksh", "mksh", "ash", "busybox", "fish"))
# Programs that only run what they are told to. git is here for aliases and `submodule foreach`.
WRAPPERS = frozenset(
    "make gmake just xargs find env timeout nice nohup time sudo doas stdbuf setsid flock watch coreutils git".split()  # noqa: SIM905
)


def _line_in(environment: dict[str, str] | None) -> LineContext | None:
    return caller.decode_context((environment or {}).get(caller.LINE_VARIABLE, ""))


def _is_in_line(one: Process, line: LineContext) -> bool:
    """Tell by its environment whether an ancestor is part of the line. A shell whose environment is hidden is."""
    if (environment := processes.environment_of(one.pid)) is None:
        return one.pid != 1 and one.name in SHELLS | WRAPPERS
    if not line.pid:
        return caller.is_of_a_hooked_line(environment)
    return bool((theirs := _line_in(environment)) and theirs.encode() == line.encode())


def within_line(line: LineContext) -> tuple[list[Process], Process | None]:
    """Return this process's ancestors in the line, nearest first, and the proxy if it is still above them."""
    chain = ancestors()
    for at, ancestor in enumerate(chain):
        if ancestor.pid == line.pid:
            return chain[:at], ancestor
    # The proxy has exited, or a hook opened the line. Only the environment tells the line's processes then.
    outside = next((at for at, one in enumerate(chain) if not _is_in_line(one, line)), len(chain))
    beyond = [one for one in chain[outside + 1 :] if line.pid and processes.HAS_PROC and _is_in_line(one, line)]
    return chain[:outside] + beyond, None


def enclosing_line() -> LineContext | None:
    """Return the line of this state home that this process runs in, even if its variable was unset on the way."""
    if line := caller.current_line():
        return line
    pids = [ancestor.pid for ancestor in ancestors()]
    try:
        rows = log.open_lines() if os.path.exists(paths.database()) else []
        open_lines = {row.pid: row.context or "" for row in rows if row.pid in pids and line_is_held(row.id)}
    except StateError:
        open_lines = {}
    for pid in pids:
        line = caller.decode_context(open_lines[pid]) if pid in open_lines else _line_in(processes.environment_of(pid))
        if line and line.state_home == paths.state_home():
            return line
    return None


def run_by_a_tool(line: LineContext) -> bool:
    """Say whether a tool started this step. Tools park edits and put them back, so stopping one halfway does harm."""
    return any(one.name not in SHELLS | WRAPPERS for one in within_line(line)[0])
