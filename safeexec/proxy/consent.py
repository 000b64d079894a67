"""Keep approving, pausing and trusting for a person. An agent must not be able to do them for itself."""

import os
import time

from safeexec import wording
from safeexec.errors import REFUSED, SafeexecError, StateError, UsageError
from safeexec.policy.verdicts import FORBID
from safeexec.proxy import ancestry
from safeexec.store import log
from safeexec.store.approvals import add_pause, latest_pause_end
from safeexec.system import caller, paths, processes
from safeexec.worktree.repository import Repository, find_repository


class NotAPerson(SafeexecError):
    status = REFUSED


def require_person(verb: str) -> None:
    if _inside_a_line():
        _refuse(verb, "it cannot be run from inside a guarded line")


def calling_agent() -> str | None:
    """Return the session of the agent that runs this verb, or None for a person."""
    line = ancestry.enclosing_line()
    return line.session if line else caller.named_session()


def require_own_session(verb: str, session: str) -> None:
    """Refuse an agent that names a session other than its own or one of its subagents'. A person may name any."""
    if (own := calling_agent()) and session != own and not session.startswith(f"{own}/"):
        _refuse(verb, f"an agent can {verb} only its own session, which is {wording.quote(own)}")


def _refuse(verb: str, why: str) -> None:
    message = f"refused `safeexec {verb}`: {why}. Ask a person to run it in their own terminal."
    # Its owner wants to know that an agent tried.
    if (line := ancestry.enclosing_line()) and line.id:
        step, cwd = f"safeexec {verb}", caller.working_folder()
        try:
            log.record_step(line.id, step, cwd, FORBID, message=f"safeexec: {message}", status=REFUSED, told=True)
        except StateError:
            pass
    raise NotAPerson(message)


def _inside_a_line() -> bool:
    """Say whether this process runs in a line that shares its state home or its config home.

    A line that shares neither belongs to a test suite, and has nothing to lose.
    """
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
    log.start_line(context, command, cwd, repository.common_dir if repository else "", kind, read_only=True)
    log.end_line(context.id, 0)
    return context.id


LONGEST_HOURS = 24
_PIECE = r"(\d+(?:\.\d+)?)\s*(d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\s*"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text: str) -> float:
    """Return a length of time in seconds. `off` and `0` give zero."""
    import re

    word = text.strip().lower()
    if word in ("off", "0"):
        return 0
    if not word or re.sub(_PIECE, "", word):
        raise UsageError(f"{text!r} is not a length of time. Write it as 30m, 1h or 1h30m, or `off` to end a pause")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PIECE, word))
    if seconds > LONGEST_HOURS * 3600:
        raise UsageError(f'a pause lasts at most {LONGEST_HOURS}h. For a lasting change, set `profile = "relaxed"`')
    return seconds


def pause(seconds: float, typed: str) -> float:
    """Start a pause in place of any earlier one, and return when it ends."""
    ends = time.time() + seconds
    add_pause(record_act("pause", f"safeexec pause {typed}"), ends)
    return ends


def paused_until() -> float | None:
    try:
        ends = latest_pause_end()
    except StateError:
        return None
    return ends if ends > time.time() else None
