"""Approving, pausing and trusting are for a person: an agent must not be able to do them for itself."""

import os
import time

from safeexec.audit import lines
from safeexec.errors import REFUSED, SafeexecError, StateError
from safeexec.policy.verdicts import FORBID
from safeexec.proxy import ancestry
from safeexec.state import caller, paths
from safeexec.system import processes
from safeexec.worktree.repository import Repository, find_repository


class NotAPerson(SafeexecError):
    status = REFUSED


def require_person(verb: str) -> None:
    if not _inside_a_line():
        return
    message = (
        f"refused `safeexec {verb}`: it cannot be run from inside a guarded line. "
        "Ask a person to run it in their own terminal."
    )
    # Its owner wants to know that an agent tried.
    if (line := ancestry.enclosing_line()) and line.id:
        step, cwd = f"safeexec {verb}", caller.working_folder()
        try:
            lines.record_step(line.id, step, cwd, FORBID, message=f"safeexec: {message}", status=REFUSED, told=True)
        except StateError:
            pass
    raise NotAPerson(message)


def _inside_a_line() -> bool:
    """A line counts if it shares either home with us. One that shares neither is a test suite's, and loses nothing."""
    pids = [ancestor.pid for ancestor in processes.ancestors()]
    environments = [dict(os.environ), *map(_environment, pids)]
    contexts = [caller.decode_context(env.get(caller.LINE_VARIABLE, "")) for env in environments]
    theirs = [paths.homes_in({"HOME": line.home, "SAFEEXEC_HOME": line.state_home}) for line in contexts if line]
    theirs += [paths.homes_in(_environment(pid)) for pid in pids if _is_safeexec(pid)]
    ours = {os.path.realpath(paths.state_home()), os.path.realpath(paths.config_home())}
    shares_a_home = any(os.path.realpath(home) in ours for homes in theirs for home in homes)
    return shares_a_home or ancestry.enclosing_line() is not None


def _environment(pid: int) -> dict[str, str]:
    return processes.environment_of(pid) or {}


def _is_safeexec(pid: int) -> bool:
    return any(word.endswith("/safeexec-python") for word in processes.argv_of(pid)[:6])


def repository_here() -> Repository | None:
    cwd = caller.working_folder()
    return find_repository(cwd) if cwd else None


def record_act(kind: str, command: str) -> str:
    """Log what a person did, as a line of that kind. Returns its id."""
    cwd, repository = caller.working_folder(), repository_here()
    context = caller.new_context("", time.time(), repository.top if repository else "")
    lines.start_line(context, command, cwd, repository.common_dir if repository else "", kind, read_only=True)
    lines.end_line(context.id, 0)
    return context.id
