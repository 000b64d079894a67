"""Delete old rows and give their space back, in short transactions, so that no line waits long for the database."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

from safeexec.store.database import Database, connect
from safeexec.store.line_filter import Condition
from safeexec.store.log import LineRecord, is_running
from safeexec.system import paths

_BATCH = 500
# A generous guess at what one line takes with its steps and losses.
_BYTES_OF_A_LINE = 30_000
# These stay at any age and size: a line with an unresolved create, with a loss that can still be undone, or that was
# killed after its checkpoint. So does the latest line, or its number would be used again.
_KEPT = """n = (SELECT max(n) FROM lines)
    OR EXISTS (SELECT 1 FROM intent_events JOIN intents ON intents.id = intent
        WHERE line = lines.id AND state = 'unresolved')
    OR EXISTS (SELECT 1 FROM losses JOIN snapshots ON snapshots.n = snapshot
        WHERE losses.line = lines.id AND fate IN ('lost', 'own', 'other-writer', 'discarded') AND restored_by IS NULL)
    OR (ended IS NULL AND EXISTS (SELECT 1 FROM snapshots WHERE line = lines.id))"""
# Each table whose rows go with their line, and the column that holds the line's id.
_LINE_COLUMNS = {"steps": "line", "losses": "line", "snapshots": "line", "dismissals": "subject", "lines": "id"}


def logged_repositories() -> list[str | None]:
    """Return each repository that has a line. None stands for the lines that ran outside any."""
    return connect().column("SELECT DISTINCT repository FROM lines")


def bytes_used() -> int:
    pages, free, size = (connect().value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size"))
    return int((pages - free) * size)


def remove_lines_before(repository: str | None, moment: float) -> int:
    """Remove a repository's lines that started before a moment, and return how many there were."""
    return _remove_lines(Condition("repository IS ? AND started < ?", (repository, moment)))


def remove_lines_down_to(most_bytes: float) -> int:
    """Remove the oldest lines until the database uses no more than this, and return how many there were."""
    return _remove_lines(Condition(), most_bytes)


def remove_expired_consents() -> None:
    """Remove the approvals that have run out and have no line left, and all ended pauses but the latest."""
    database, now = connect(), time.time()
    database.run(
        "DELETE FROM approvals WHERE granted + 60 * minutes < ?"
        " AND NOT EXISTS (SELECT 1 FROM lines WHERE id IN (approvals.line, approvals.used_by))",
        now,
    )
    database.run("DELETE FROM pauses WHERE ends < ? AND n < (SELECT max(n) FROM pauses)", now)


def shrink_file() -> None:
    """Give the free pages back to the file system."""
    database = connect()
    free = database.value("PRAGMA freelist_count")
    for done in range(0, free, _BATCH):
        with _yielding_transaction():
            # Python steps this pragma only once, and each step frees one page.
            for _ in range(min(_BATCH, free - done)):
                database.run("PRAGMA incremental_vacuum(1)")
    database.rows("PRAGMA wal_checkpoint(PASSIVE)")


def _remove_lines(where: Condition, down_to: float = -1) -> int:
    removed, after = 0, (-1.0, 0)
    if paths.fleet_url():
        where = where.also("id NOT IN (SELECT id FROM unshipped)")
    sql = f"""SELECT * FROM lines
        WHERE (started, n) > (?, ?) AND {where.sql} AND NOT ({_KEPT}) ORDER BY started, n LIMIT ?"""
    while (used := bytes_used()) > down_to:
        # Near the target, or where lines are long, a whole batch would take far more than it must.
        most = _BATCH if down_to < 0 else max(1, min(_BATCH, int((used - down_to) / _BYTES_OF_A_LINE)))
        with _yielding_transaction() as database:
            if not (lines := database.records(LineRecord, sql, *after, *where.values, most)):
                break
            after = lines[-1].started, lines[-1].n
            ids = [line.id for line in lines if not (line.pid and is_running(line))]
            for table, column in _LINE_COLUMNS.items():
                database.run(f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))", json.dumps(ids))
        removed += len(ids)
    return removed


@contextmanager
def _yielding_transaction() -> Iterator[Database]:
    """Run a transaction, then rest for as long. SQLite has no queue, so a waiting line gets in only through a gap."""
    began = time.monotonic()
    with connect() as database:
        yield database
    time.sleep(time.monotonic() - began)
