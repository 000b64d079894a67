"""Who is calling: the session, and the guarded line that this process runs in, if any. On the start-up path."""

import os

from safeexec.errors import StateError
from safeexec.store.database import connect
from safeexec.system import paths, processes

LINE_VARIABLE = "SAFEEXEC_LINE"
HARNESS_VARIABLE = "SAFEEXEC_HARNESS"  # set by the adapters of clients that load safeexec as a library
_HARNESS_IDS = {"codex": "CODEX_THREAD_ID", "pi": "PI_SESSION_ID", "claude": "CLAUDE_CODE_SESSION_ID"}
# These tell a command that they started it, and no more.
_HARNESS_SIGNS = {"gemini": "GEMINI_CLI_IN_SHELL", "omp": "OMPCODE"}
_pinned_harness: list[str] = []
_SEPARATOR = "\x1f"
# The programs that `sh` and `timeout` may be. Without /proc, each look at a process costs a run of ps.
_MAY_WRAP = ("sh", "dash", "bash", "busybox", "timeout", "gtimeout", "coreutils")
_callers: dict[int, str] = {}


class LineContext:
    """What a line's steps know about it. It travels in the environment, so it works with no database.

    `id` is "" for a line that could not be recorded. `pid` is the proxy's, or 0. `worktree` is "" outside a
    repository. `home` and `tmpdir` are as the line found them. A `persistent` shell outlives a refusal.
    """

    def __init__(
        self,
        id: str,
        pid: int,
        started: float,
        session: str,
        state_home: str,
        worktree: str,
        home: str,
        tmpdir: str,
        persistent: bool,
    ) -> None:
        self.id, self.pid, self.started, self.session = id, pid, started, session
        self.state_home, self.worktree, self.home, self.tmpdir = state_home, worktree, home, tmpdir
        self.persistent = persistent

    def encode(self) -> str:
        return _SEPARATOR.join(str(value) for value in vars(self).values())


def new_context(line_id: str, started: float, worktree: str, persistent: bool = False) -> LineContext:
    home, tmpdir = paths.user_home(), os.environ.get("TMPDIR", "")
    return LineContext(line_id, os.getpid(), started, session(), paths.state_home(), worktree, home, tmpdir, persistent)


def decode_context(text: str) -> LineContext | None:
    try:
        line_id, pid, started, who, state, worktree, home, tmpdir, persistent, *_ = text.split(_SEPARATOR)
        return LineContext(line_id, int(pid), float(started), who, state, worktree, home, tmpdir, persistent == "True")
    except ValueError:
        return None


def current_line() -> LineContext | None:
    """The line of this state home that this process runs in."""
    context = decode_context(os.environ.get(LINE_VARIABLE, ""))
    if context and context.state_home == paths.state_home():
        return context
    if (name := harness()) and name in _HARNESS_SIGNS and os.environ.get(_HARNESS_SIGNS[name]):
        return decode_context(hooked_context(name))
    return None


def is_of_a_hooked_line(environment: dict[str, str]) -> bool:
    """Whether a process with this environment is part of a line that only a hook has opened."""
    return any(sign in environment for sign in _HARNESS_SIGNS.values())


def pin_harness(name: str) -> None:
    """For a route that knows. One harness started from another inherits the other's variables."""
    _pinned_harness[:] = [name]


def harness() -> str | None:
    signs = (_HARNESS_SIGNS | _HARNESS_IDS).items()
    named = next(iter(_pinned_harness), None) or os.environ.get(HARNESS_VARIABLE)
    return named or next((name for name, sign in signs if os.environ.get(sign)), None)


def named_session() -> str | None:
    """The session of an agent. None for a caller that nothing names, such as a person at a terminal."""
    if line := current_line():
        return line.session
    name = harness() or ""
    own = os.environ.get(_HARNESS_IDS.get(name, ""), "")
    root = (name == "codex" and os.environ.get("CODEX_SESSION_ID")) or own
    return session_named(root, own if own != root else "") or None


def session_named(root: str, agent: str) -> str:
    """From a harness's own ids. SAFEEXEC_SESSION takes the place of the first."""
    root = os.environ.get("SAFEEXEC_SESSION") or root
    return f"{root}/{agent}" if agent and not root.endswith(f"/{agent}") else root


def session() -> str:
    return named_session() or _calling_process()


def _calling_process() -> str:
    """The parent's pid and start time. A wrapper that lives for one line stands for its own parent."""
    pid = os.getppid()
    if pid not in _callers:
        found = processes.process(pid)
        while found and _lives_for_one_line(found):
            found = processes.process(found.parent)
        _callers[pid] = f"pid-{found.pid}-{found.started}" if found else f"pid-{pid}"
    return _callers[pid]


def _lives_for_one_line(one: processes.Process) -> bool:
    program, *args = (one.name in _MAY_WRAP and processes.argv_of(one.pid)) or [""]
    name = os.path.basename(program)
    return name in ("timeout", "gtimeout") or (name, args[:1]) == ("sh", ["-c"])


def working_folder() -> str:
    """Empty if it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return ""


def hooked_context(harness: str) -> str:
    """Encoded, or "". Several clients may be at work, so the one above this process is preferred."""
    sql = (
        "SELECT host, context, worktree FROM calls JOIN lines ON lines.id = calls.line"
        " WHERE calls.ended IS NULL AND calls.harness = ? AND calls.command IS NOT NULL AND context IS NOT NULL"
        " ORDER BY calls.n DESC"
    )
    try:
        rows, here = connect().rows(sql, harness) if os.path.exists(paths.database()) else [], os.getcwd() + "/"
    except (StateError, OSError):
        return ""
    above = {os.getppid(), *(one.pid for one in processes.ancestors())}
    found = [row for row in rows if row["host"] in above] or [
        row for row in rows if here.startswith(f"{row['worktree'] or ''}/")
    ]
    return str(found[0]["context"]) if found else ""
