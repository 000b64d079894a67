"""Pack and prune in the background when it is due, so that no line waits for it. On the start-up path."""

import os
import time

from safeexec.policy.compiled import Policy
from safeexec.proxy.shims import without_shims
from safeexec.snapshots.capture import MB
from safeexec.store import counters
from safeexec.system import paths
from safeexec.system.locks import poll_until
from safeexec.system.paths import launcher_folder
from safeexec.worktree.files import lstat_or_none

LOG_BYTES, LOG_PRUNED_AT = "log_bytes", "log_pruned_at"
_DAY = 86400
_AT_MOST_EVERY = 5
_PACK_AFTER_BYTES, _CATCH_UP_SECONDS = 4 * MB, 2


def prune_if_due(policy: Policy) -> None:
    _pack_if_due()
    store_is_full = counters.counter(counters.STORE_BYTES) > policy.pruning["limits.store_mb"] * MB
    if _is_due(counters.PRUNED_AT, policy.pruning["limits.store_days"], store_is_full):
        start_detached([f"{launcher_folder()}/safeexec", "snapshots", "prune"])
    size = info.st_size if (info := lstat_or_none(paths.database())) else 0
    # What the last pruning had to keep is no reason for another.
    log_is_full = size > policy.pruning["log.keep_mb"] * MB and size > 1.1 * counters.counter(LOG_BYTES)
    if _is_due(LOG_PRUNED_AT, policy.log["keep_days"], log_is_full):
        start_detached([f"{launcher_folder()}/safeexec", "log", "--prune"])


def _pack_if_due() -> None:
    """Start packing once enough versions wait. If the last packing is unfinished or was killed, give this a moment."""
    if counters.counter(counters.BYTES_TO_PACK) < _PACK_AFTER_BYTES:
        return
    is_behind = counters.counter(counters.PACKING)
    counters.set_counter(counters.BYTES_TO_PACK, 0)
    counters.set_counter(counters.PACKING, 1)
    start_detached([f"{launcher_folder()}/safeexec", "snapshots", "pack"], _CATCH_UP_SECONDS if is_behind else 0)


def _is_due(counter: str, keep_days: float, too_large: bool) -> bool:
    """Say whether to prune: once a day, or at once when too large. The first call only starts the clock."""
    last, now = counters.counter(counter), time.time()
    if now - last < (_AT_MOST_EVERY if too_large else min(1, keep_days) * _DAY):
        return False
    counters.set_counter(counter, now)
    return bool(last) or too_large


def start_detached(argv: list[str], wait_seconds: float = 0, stdin: int | None = None) -> None:
    """Start a program with none of the caller's files open. A harness that reads our output to its end would wait."""
    import subprocess

    quiet = subprocess.DEVNULL
    env = without_shims(dict(os.environ))
    stdin = quiet if stdin is None else stdin
    child = subprocess.Popen(argv, env=env, cwd="/", stdin=stdin, stdout=quiet, stderr=quiet, start_new_session=True)
    poll_until(lambda: child.poll() is not None, wait_seconds)
