"""Have git read a worktree for a checkpoint, while the caller does other work. On the start-up path.

git takes about as long as loading the code that saves files does, so a line starts it first. This module must not
import that code.
"""

import time

from safeexec.errors import GitError
from safeexec.store import counters
from safeexec.worktree.files import changed_since, lstat_or_none
from safeexec.worktree.refs import REMOTES, finish_reading_refs, start_reading_refs
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import Scan, StatusRun

_REST_SECONDS = 600


class Survey:
    """Starts git listing a worktree's uncommitted work and its refs, as they are from the time `started`.

    Finding the files that the index hides takes a listing of all of it. So the time of an index that hid none is kept,
    and it is not listed again until it changes.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository, self.started = repository, time.time()
        self._counter, index = f"nothing hidden {repository.git_dir}", lstat_or_none(f"{repository.git_dir}/index")
        # An index that was written in this tick of the files' clock may be written again with the same time.
        self._index_time = index.st_ctime if index and not changed_since(index, self.started) else 0
        hides_none = bool(self._index_time) and counters.counter(self._counter) == self._index_time
        self._status = StatusRun(repository, may_hide=not hides_none)
        self._refs = start_reading_refs(repository, REMOTES.rstrip("/"))

    def finish(self, disposable: list[str]) -> tuple[Scan, dict[str, str]]:
        """Wait for git. Return the scan, and the refs with the remote branches."""
        scan = Scan(self._repository, disposable, self._status)
        if self._status.flags and self._index_time and not scan.marks:
            counters.set_counter(self._counter, self._index_time)
        return scan, finish_reading_refs(self._repository, self._refs)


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
