"""Read the fleet's log, by copying a part of it into a temporary database with the local schema.

Every query of the log and the review then runs on that copy unchanged, so none is written a second time.
"""

import json
from collections.abc import Callable

from safeexec.store.database import Database, read_from
from safeexec.store.fleet.server import connect_to_fleet
from safeexec.store.fleet.shipping import LineDocument
from safeexec.store.ledger import IntentTable
from safeexec.store.line_filter import Condition

_GROWTH = 8
# The kind of a snapshot whose files are on the machine that took it.
_ELSEWHERE = "elsewhere"


def copy_fleet_log(
    session: str | None = None,
    since: float | None = None,
    until: float | None = None,
    latest: int | None = None,
    is_enough: Callable[[], bool] = lambda: True,
    whole_sessions: bool = False,
) -> None:
    """Make this process read the fleet's lines in place of its own. `session` is the start of a session's id.

    With `latest`, only that many lines are copied, and then ever more until `is_enough` says so. With `whole_sessions`,
    `latest` counts sessions, and each one that has a line in the span of time is copied whole.
    """
    server, where = connect_to_fleet(), Condition("TRUE")
    if session is not None:
        where = where.also("session >= ? AND session < ?", session, f"{session}\U0010ffff")
    if since is not None:
        where = where.also("started >= ?", since)
    if until is not None:
        where = where.also("started < ?", until)
    sql = f"SELECT session, document FROM lines WHERE {where.sql} ORDER BY started DESC LIMIT ?"
    if whole_sessions:
        chosen = f"SELECT session FROM lines WHERE {where.sql} GROUP BY session ORDER BY max(started) DESC LIMIT ?"
        sql = f"SELECT session, document FROM lines WHERE session IN ({chosen}) ORDER BY started DESC"
    while True:
        rows = server.rows(sql, *where.values, latest)
        read_from(_database_of([json.loads(row["document"]) for row in reversed(rows)]))
        copied = len({row["session"] for row in rows} if whole_sessions else rows)
        if not latest or copied < latest or is_enough():
            return
        latest *= _GROWTH


def _database_of(documents: list[LineDocument]) -> Database:
    # SQLite keeps a database with no name in a temporary file, which it removes itself.
    with Database("") as copy:
        tables = copy.column("SELECT name FROM sqlite_master WHERE type = 'table'")
        columns = {table: set(copy.column("SELECT name FROM pragma_table_info(?)", table)) - {"n"} for table in tables}
        for document in documents:
            _add_line(copy, document, columns)
        copy.run("UPDATE snapshots SET kind = ?", _ELSEWHERE)
        copy.run(
            "UPDATE sessions SET seen = max(seen, coalesce("
            "(SELECT max(ended) FROM lines WHERE session = sessions.id AND NOT killed), 0))"
        )
        wanted = copy.column("SELECT DISTINCT intent FROM intent_events")
        for intent in reversed(IntentTable(connect_to_fleet()).with_ids(wanted)):
            IntentTable(copy).save(intent)
    return copy


def _add_line(copy: Database, document: LineDocument, columns: dict[str, set[str]]) -> None:
    """Add a line's rows under new numbers. What a newer safeexec has added to them is left out."""
    line = document["lines"][0]
    # Ids are short, so two machines may draw the same one.
    while copy.value("SELECT 1 FROM lines WHERE id = ?", line["id"]):
        line["id"] += "x"
    snapshots: dict[int, int] = {}
    for table in (table for table in document if table in columns):
        for row in document[table]:
            values = row | {"line": line["id"], "snapshot": snapshots.get(row.get("snapshot", 0), 0)}
            names = columns[table] & row.keys()
            sql = f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            copy.run(sql, *(values[name] for name in names))
            if table == "snapshots":
                snapshots[row["n"]] = copy.value("SELECT last_insert_rowid()")
