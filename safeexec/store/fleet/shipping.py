"""Ship the local log to the fleet's server, in batches and exactly once.

Triggers note each changed line and intent in `unshipped`, within the transaction that changes it. A note is removed
only once the server has committed its row, and a row that is sent again replaces itself.
"""

import json
import os
import time
from typing import Any

from safeexec.store import counters
from safeexec.store.database import Database, connect
from safeexec.store.fleet.server import connect_to_fleet
from safeexec.store.ledger import IntentTable, LocalLedger
from safeexec.store.log import is_running, open_lines
from safeexec.system.locks import Lock

# A line's rows in each local table, by table.
LineDocument = dict[str, list[dict[str, Any]]]

_HOME_ID = "fleet_home"
_BATCH = 500
_CHOSEN = "IN (SELECT value FROM json_each(?))"
# What travels with a line. Each query names the line's id `owner`. A snapshot's row says that a loss was saved.
_PARTS = {
    "lines": "SELECT id AS owner, * FROM lines",
    "steps": "SELECT line AS owner, * FROM steps",
    "snapshots": "SELECT DISTINCT losses.line AS owner, s.* FROM losses JOIN snapshots AS s ON s.n = snapshot",
    "losses": "SELECT line AS owner, * FROM losses",
    "approvals": "SELECT line AS owner, * FROM approvals",
    "intent_events": "SELECT line AS owner, * FROM intent_events",
    "dismissals": """SELECT subject AS owner, * FROM dismissals UNION ALL
        SELECT DISTINCT line, dismissals.* FROM dismissals JOIN intent_events ON intent = subject""",
}
# For each table, what a new or changed row makes it necessary to ship.
_NOTES = {
    "lines": "VALUES ('line', new.id)",
    "intents": "VALUES ('intent', new.id)",
    "dismissals": "SELECT 'line', new.subject UNION SELECT 'line', line FROM intent_events WHERE intent = new.subject",
} | dict.fromkeys(("steps", "losses", "approvals", "intent_events"), "VALUES ('line', new.line)")
_STORE_LINES = """INSERT INTO lines (home, version, id, session, started, document)
    SELECT ?, ?, * FROM unnest(?::text[], ?::text[], ?::float8[], ?::text[])
    ON CONFLICT (home, id) DO UPDATE SET version = excluded.version, session = excluded.session,
    started = excluded.started, document = excluded.document WHERE lines.version <= excluded.version"""


def ship() -> int:
    """Ship all that is waiting, and return how many lines that was. After a FleetError, the rest still waits."""
    _note_killed_lines()
    shipped: set[str] = set()
    last = connect().value("SELECT max(n) FROM unshipped") or 0
    connect_to_fleet()
    while connect().value("SELECT 1 FROM unshipped WHERE n <= ? LIMIT 1", last):
        with Lock("ship"):
            shipped |= _ship_batch()
    return len(shipped)


def has_unshipped() -> bool:
    _home_id()
    return bool(connect().value("SELECT 1 FROM unshipped LIMIT 1"))


def lines_waiting() -> int:
    _home_id()
    sql = "SELECT count(*) FROM lines WHERE id IN (SELECT id FROM unshipped WHERE kind = 'line')"
    return int(connect().value(sql))


def _home_id() -> int:
    """Return the number that tells this state home from others. The first call starts the noting of changes."""
    if not counters.counter(_HOME_ID):
        with connect() as database:
            if not counters.counter(_HOME_ID):
                _start_noting(database)
                counters.set_counter(_HOME_ID, 1 + int.from_bytes(os.urandom(6)))
    return int(counters.counter(_HOME_ID))


def _start_noting(database: Database) -> None:
    for table, note in _NOTES.items():
        for change in ("INSERT", "UPDATE"):
            database.run(
                f"CREATE TRIGGER ship_{table}_{change.lower()} AFTER {change} ON {table}"
                f" BEGIN INSERT INTO unshipped (kind, id) {note}; END"
            )
    database.run("INSERT INTO unshipped (kind, id) SELECT 'intent', id FROM intents ORDER BY n")
    database.run("INSERT INTO unshipped (kind, id) SELECT 'line', id FROM lines ORDER BY n")


def _note_killed_lines() -> None:
    """Note the lines whose proxy has died, since no row changes when that happens."""
    _home_id()
    for line_id in _killed_lines():
        connect().insert("unshipped", kind="line", id=line_id)


def _killed_lines() -> set[str]:
    return {line.id for line in open_lines() if not is_running(line)}


def _ship_batch() -> set[str]:
    server, local = connect_to_fleet(), connect()
    notes = local.rows("SELECT * FROM unshipped ORDER BY n LIMIT ?", _BATCH)
    if not notes:
        return set()
    # Whatever changes while the rows are being read gets a later note, and so is shipped again.
    version = notes[-1]["n"]
    documents = _documents([note["id"] for note in notes if note["kind"] == "line"])
    shared = IntentTable(server)
    for intent in reversed(LocalLedger().with_ids([note["id"] for note in notes if note["kind"] == "intent"])):
        # The server is the authority on a guarded write. It lacks one only if that was made before the fleet was.
        shared.save(intent, replace=not intent.is_guarded)
    lines = [document["lines"][0] for document in documents]
    if lines:
        columns = [[line[name] for line in lines] for name in ("id", "session", "started")]
        texts = [json.dumps(document, separators=(",", ":")) for document in documents]
        server.run(_STORE_LINES, _home_id(), version, *columns, texts)
    local.run("DELETE FROM unshipped WHERE n <= ?", version)
    return {line["id"] for line in lines}


def _documents(line_ids: list[str]) -> list[LineDocument]:
    found: dict[str, LineDocument] = {}
    killed = _killed_lines()
    for table, query in _PARTS.items():
        for row in connect().rows(f"SELECT * FROM ({query}) WHERE owner {_CHOSEN}", json.dumps(line_ids)):
            found.setdefault(row.pop("owner"), {}).setdefault(table, []).append(row)
    documents = [document for document in found.values() if "lines" in document]
    for line in (document["lines"][0] for document in documents):
        # No other machine can ask whether the process lives.
        line.update(pid=None, context=None)
        if line["id"] in killed and line["ended"] is None:
            line.update(killed=1, ended=time.time())
    return documents
