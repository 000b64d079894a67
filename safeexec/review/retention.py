"""Keep the log within its limits on age and size."""

import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from safeexec.policy.compiled import load_policy
from safeexec.proxy.housekeeping import LOG_BYTES, LOG_PRUNED_AT
from safeexec.snapshots.capture import MB
from safeexec.store import counters, retention
from safeexec.store.log import is_running, open_lines
from safeexec.system import paths
from safeexec.system.locks import Lock
from safeexec.system.run import SHIM_MARKER
from safeexec.worktree.repository import Repository, is_git_dir, policy_for

_DAY = 86400
# Pruning to just under the limit would have every next line prune again.
_TARGET = 0.8
_UNUSED_SECONDS = 30 * _DAY


@dataclass
class PrunedLog:
    """How many lines were removed, and the size of what is left."""

    lines: int
    bytes_kept: int


def prune_log() -> PrunedLog:
    """Remove the lines that are past the limits.

    Each repository's policy says how long its lines are kept, and the user's sets the size.
    """
    with Lock("prune-log"):
        removed = 0
        for repository in retention.logged_repositories():
            removed += retention.remove_lines_before(repository, time.time() - _keep_days(repository) * _DAY)
        most = load_policy().log["keep_mb"] * MB
        if retention.bytes_used() > most:
            removed += retention.remove_lines_down_to(most * _TARGET)
        retention.remove_expired_consents()
        _remove_unused_files()
        retention.shrink_file()
        counters.set_counter(LOG_BYTES, retention.bytes_used())
        counters.set_counter(LOG_PRUNED_AT, time.time())
        return PrunedLog(removed, retention.bytes_used())


def _keep_days(common_dir: str | None) -> float:
    worktrees = Repository("", common_dir).worktrees() if common_dir and is_git_dir(common_dir) else []
    policy = policy_for(worktrees[0] if worktrees else None)
    return float(policy.log["keep_days"])


def _remove_unused_files() -> None:
    """Remove the shim folders and cached files that nothing has used for 30 days."""
    now = time.time()
    # A line stamps its folder as it starts, so whatever a running line has is newer than this.
    running = filter(is_running, open_lines())
    oldest = min([now, *(line.started for line in running)]) - _UNUSED_SECONDS
    for folder in Path(paths.shims()).glob("*"):
        with suppress(OSError):
            # A build tool may have recorded the path of a shim, and a harness may keep one on its PATH.
            if folder.stat().st_mtime < oldest and all(_last_used(shim) < oldest for shim in folder.iterdir()):
                (folder / SHIM_MARKER).unlink(missing_ok=True)
                shutil.rmtree(folder)
    for file in (*Path(paths.cache()).glob("policy-*"), *Path(paths.cache()).glob("programs-*")):
        with suppress(OSError):
            if _last_used(file) < now - _UNUSED_SECONDS:
                file.unlink()


def _last_used(path: Path) -> float:
    info = path.stat()
    return max(info.st_atime, info.st_mtime)
