"""What `safeexec doctor` asks of this state home's database, and of other homes'."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from safeexec.store.database import connect
from safeexec.system import paths


def find_damage() -> str:
    """Return the first flaw that SQLite finds in the database, or "". It takes the write lock, to prove that too."""
    with connect() as database:
        found = str(database.value("PRAGMA quick_check(1)"))
    return "" if found == "ok" else found


def client_last_seen(harness: str) -> float | None:
    """Return when any session of the client last ran a line."""
    seen: float | None = connect().value("SELECT max(seen) FROM sessions WHERE harness = ?", harness)
    return seen


def latest_line_in(state_home: str, repository: str) -> float:
    """Return when another state home last logged a line in the repository, or 0. Its database is only read."""
    address = Path(state_home, os.path.basename(paths.database())).as_uri()
    try:
        with closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as other:
            sql = "SELECT started FROM lines WHERE repository = ? ORDER BY n DESC LIMIT 1"
            return float(next(other.execute(sql, [repository]), [0])[0])
    except (sqlite3.Error, UnicodeError):
        return 0
