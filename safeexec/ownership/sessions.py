"""Find the sessions that are live in a worktree, and keep the markers that tell the shims of them.

On the start-up path.
"""

from __future__ import annotations

import os
import time

from safeexec.policy.compiled import Policy
from safeexec.store.database import transaction
from safeexec.store.log import is_running, open_lines
from safeexec.store.ownership import Presence, active_since, add_presence, presence_of, set_last_active
from safeexec.system import caller, paths, processes
from safeexec.worktree.repository import Repository


def idle_seconds(policy: Policy) -> float:
    return 60 * policy.sessions["idle_minutes"]


def register_session(session: str, repository: Repository, policy: Policy) -> None:
    """Record that a session works in a worktree, and update the markers that say whether it is shared.

    Call this before a line may write there.
    """
    add_presence(session, repository.top, repository.common_dir)
    if _stale_markers(session, repository, policy):
        # One at a time, or a session that found itself alone could remove the marker of one that has just come.
        with transaction():
            for place in _stale_markers(session, repository, policy):
                _toggle_marker(place)


def _stale_markers(session: str, repository: Repository, policy: Policy) -> list[str]:
    """Return the places, of the worktree and its repository, whose marker must be created or removed."""
    others = live(repository, policy, but=session)
    # Linked worktrees share their stashes.
    shared = {
        repository.top: any(row.worktree == repository.top for row in others),
        repository.common_dir: bool(others),
    }
    return [place for place, wanted in shared.items() if wanted != os.path.exists(paths.shared_marker(place))]


def _toggle_marker(place: str) -> None:
    marker = paths.shared_marker(place)
    if os.path.exists(marker):
        os.unlink(marker)
    else:
        paths.make_folder(os.path.dirname(marker))
        paths.write_atomically(marker, os.fsencode(f"{place}\n"))


def is_shared(session: str, repository: Repository, policy: Policy) -> bool:
    """Say whether another session is live in this worktree."""
    return any(row.worktree == repository.top for row in live(repository, policy, but=session))


def live(repository: Repository, policy: Policy, but: str = "") -> list[Presence]:
    """Return the presence, in all of a repository's worktrees, of the sessions that have not ended or gone idle.

    The session named by `but` is left out.
    """
    since = time.time() - idle_seconds(policy)
    found = [row for row in active_since(repository.common_dir, since, but) if _still_exists(row)]
    awake = {row.session for row in found} | {but}
    # A parent that waits for its subagent is not idle.
    busy = {*_with_running_lines(since, but), *(parent for one in awake for parent in ancestors(one))}
    for session in {*busy, *(parent for one in busy for parent in ancestors(one))} - awake:
        found += presence_of(repository.common_dir, session)
    return found


def _with_running_lines(since: float, but: str) -> list[str]:
    """Return the sessions that are running a line now.

    A shell that is merely open, or a line whose closing hook never came, does not count.
    """
    found = []
    for line in (line for line in open_lines() if line.session != but):
        context = caller.decode_context(line.context or "")
        in_use = line.started > since or (line.pid and context and not context.persistent)
        if in_use and line.verdict not in ("block", "forbid") and is_running(line):
            found.append(line.session)
    return found


def _still_exists(row: Presence) -> bool:
    """Say whether a session's process still runs. If it has exited, record that, so that nobody asks again."""
    if not has_exited(row.session):
        return True
    set_last_active(row.session, 0)
    return False


def ancestors(session: str) -> list[str]:
    """Return a subagent's parent session, and then that one's parent, and so on."""
    return [session[:at] for at in range(len(session) - 1, 0, -1) if session[at] == "/"]


def process_of(session: str) -> tuple[int, str] | None:
    """Return the pid and start time in the name of a session that is known only by its calling process."""
    word, _, rest = session.partition("-")
    pid, _, started = rest.partition("-")
    is_process = word == "pid" and pid.isascii() and pid.isdigit() and len(pid) < 10 and (started or "0").isdigit()
    return (int(pid), started) if is_process else None


def has_exited(session: str) -> bool:
    """Say whether a session is named after a process that has exited."""
    if not (process := process_of(session)):
        return False
    pid, started = process
    if not processes.exists(pid):
        return True
    found = processes.process(pid) if started else None
    return bool(found and (found.state == "Z" or str(found.started) != started))
