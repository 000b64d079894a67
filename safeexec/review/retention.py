"""Keep the log within its limits on age and size."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from safeexec.policy.compiled import load_policy
from safeexec.proxy.housekeeping import LOG_BYTES, LOG_PRUNED_AT
from safeexec.snapshots import losses
from safeexec.snapshots.capture import MB
from safeexec.store import counters
from safeexec.store.database import Database, connect
from safeexec.store.line_filter import Condition
from safeexec.store.log import LineRecord, is_running, open_lines
from safeexec.system import paths
from safeexec.system.locks import Lock
from safeexec.system.run import SHIM_MARKER
from safeexec.worktree.repository import Repository, is_git_dir

_DAY = 86400
_BATCH = 500
# Pruning to just under the limit would have every next line prune again.
_TARGET = 0.8
# These stay at any age and size. So does the latest, or its number would be used again.
_WANTED = f"""n = (SELECT max(n) FROM lines)
    OR EXISTS (SELECT 1 FROM intent_events JOIN intents ON intents.id = intent
        WHERE line = lines.id AND state = 'unresolved')
    OR EXISTS (SELECT 1 FROM losses JOIN snapshots ON snapshots.n = snapshot
        WHERE losses.line = lines.id AND fate IN {losses.GONE} AND restored_by IS NULL)
    OR (ended IS NULL AND EXISTS (SELECT 1 FROM snapshots WHERE line = lines.id))"""
_OF_A_LINE = {"steps": "line", "losses": "line", "snapshots": "line", "dismissals": "subject", "lines": "id"}


@dataclass
class Pruned:
    lines: int
    bytes_kept: int


def prune_log() -> Pruned:
    """Each repository's policy says how long its lines are kept. The size is the user's to set."""
    with Lock("prune-log"):
        database, removed = connect(), 0
        for row in database.rows("SELECT DISTINCT repository FROM lines"):
            oldest = time.time() - _keep_days(row["repository"]) * _DAY
            removed += _remove(Condition("repository IS ? AND started < ?", (row["repository"], oldest)))
        most = load_policy().log["keep_mb"] * MB
        if _bytes_used() > most:
            removed += _remove(Condition(), down_to=most * _TARGET)
        prune_leftovers()
        _shrink_file()
        counters.set_counter(LOG_BYTES, _bytes_used())
        counters.set_counter(LOG_PRUNED_AT, time.time())
        return Pruned(removed, _bytes_used())


def _keep_days(common_dir: str | None) -> float:
    worktrees = Repository("", common_dir).worktrees() if common_dir and is_git_dir(common_dir) else []
    policy = load_policy(worktrees[0].top, worktrees[0].common_dir) if worktrees else load_policy()
    return float(policy.log["keep_days"])


def _bytes_used() -> int:
    pages, free, size = (connect().value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size"))
    return int((pages - free) * size)


def _shrink_file() -> None:
    """Python steps this pragma only once, and each step frees one page."""
    database = connect()
    free = database.value("PRAGMA freelist_count")
    for done in range(0, free, _BATCH):
        with _in_turn():
            for _ in range(min(_BATCH, free - done)):
                database.run("PRAGMA incremental_vacuum(1)")
    database.rows("PRAGMA wal_checkpoint(PASSIVE)")


@contextmanager
def _in_turn() -> Iterator[Database]:
    """A transaction, and a rest as long. SQLite has no queue: a waiting line gets in only through a gap."""
    began = time.monotonic()
    with connect() as database:
        yield database
    time.sleep(time.monotonic() - began)


def _remove(condition: Condition, down_to: float = -1) -> int:
    """Oldest first, in short transactions, so that no line waits long for the database."""
    removed, after = 0, (-1.0, 0)
    sql = f"""SELECT * FROM lines
        WHERE (started, n) > (?, ?) AND {condition.sql} AND NOT ({_WANTED}) ORDER BY started, n LIMIT ?"""
    while (used := _bytes_used()) > down_to:
        # Near the target, or where lines are long, a whole batch would take far more than it must.
        most = _BATCH if down_to < 0 else max(1, min(_BATCH, int((used - down_to) / 30_000)))
        with _in_turn() as database:
            if not (rows := database.records(LineRecord, sql, *after, *condition.values, most)):
                break
            after = rows[-1].started, rows[-1].n
            rows = [row for row in rows if not (row.pid and is_running(row))]
            ids = json.dumps([row.id for row in rows])
            for table, column in _OF_A_LINE.items():
                database.run(f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))", ids)
        removed += len(rows)
    return removed


_UNUSED_SECONDS = 30 * 86400


def prune_leftovers() -> None:
    database, now = connect(), time.time()
    database.run(
        "DELETE FROM approvals WHERE granted + 60 * minutes < ?"
        " AND NOT EXISTS (SELECT 1 FROM lines WHERE id IN (approvals.line, approvals.used_by))",
        now,
    )
    database.run("DELETE FROM pauses WHERE ends < ? AND n < (SELECT max(n) FROM pauses)", now)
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
