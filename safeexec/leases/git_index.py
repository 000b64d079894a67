"""Make git steps take turns at an index, since git fails at once if another git has it locked."""

import os
import time

from safeexec import wording
from safeexec.leases import turns
from safeexec.leases.queue import GIT_PREFIX
from safeexec.system.locks import poll_until
from safeexec.system.paths import concurrency_marker

TURN_SECONDS = 30
# For a lock that no guarded step holds: an editor's, or one left by a git that was killed.
_UNGUARDED_SECONDS, _STALE_SECONDS = 5, 60


def take_git_turn(git_dir: str, request: turns.TurnRequest) -> None:
    """Wait for a turn at an index, and then for its lock file to go. If the time runs out, the step still runs."""
    deadline = time.monotonic() + TURN_SECONDS
    try:
        turns.take([GIT_PREFIX + git_dir], TURN_SECONDS, request, lambda _: None)
    except turns.TurnRefused as refusal:
        if not refusal.deadlock:
            wording.say(f"safeexec: waited {TURN_SECONDS} s for {refusal.ahead[0]}, and now runs beside it.")
        return
    seconds = deadline - time.monotonic()
    # Beside other lines, the lock may be that of a step which began while its line was alone, and so took no turn.
    if not os.path.exists(concurrency_marker()):
        seconds = min(seconds, _UNGUARDED_SECONDS)
    poll_until(lambda: not _is_fresh(f"{git_dir}/index.lock"), seconds)


def _is_fresh(path: str) -> bool:
    try:
        return time.time() - os.stat(path).st_mtime < _STALE_SECONDS
    except OSError:
        return False
