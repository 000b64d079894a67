"""Have git read a worktree for a checkpoint, while the caller does other work. On the start-up path.

git takes about as long as loading the code that saves files does, so a line starts it first. This module must not
import that code.
"""

import time

from safeexec.errors import GitError
from safeexec.store import counters
from safeexec.worktree.refs import REMOTES, finish_reading_refs, start_reading_refs
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import Scan, StatusRun

_REST_SECONDS = 600


class Survey:
    """Starts git listing a worktree's uncommitted work and its refs, as they are from the time `started`."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self.started = repository, time.time()
        self._status = StatusRun(repository)
        self._refs = start_reading_refs(repository, REMOTES.rstrip("/"))

    def finish(self, disposable: list[str]) -> tuple[Scan, dict[str, str]]:
        """Wait for git. Return the scan, and the refs with the remote branches."""
        return Scan(self._repository, disposable, self._status), finish_reading_refs(self._repository, self._refs)


def start_early(repository: Repository | None) -> Survey | None:
    """Start a survey if that can be done. Whoever takes the checkpoint finds out why it could not, and says so."""
    try:
        return Survey(repository) if repository and not was_slow_lately(repository) else None
    except GitError:
        return None


def was_slow_lately(repository: Repository) -> bool:
    return time.time() - counters.counter(f"slow {repository.top}") < _REST_SECONDS


def note_slow(repository: Repository) -> None:
    counters.set_counter(f"slow {repository.top}", time.time())
