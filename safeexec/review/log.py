"""Read the log."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from safeexec.review.records import Line, Session
from safeexec.review.selection import Selection
from safeexec.snapshots import losses
from safeexec.store.database import connect
from safeexec.store.line_filter import Condition, condition_for
from safeexec.store.log import LineRecord, find_line, is_running, parent_of

if TYPE_CHECKING:
    from safeexec.store.database import Row

_BATCH = 500
_POLL_SECONDS = 0.2
_LOST = f"FROM losses WHERE line = lines.id AND fate IN ('{losses.LOST}', '{losses.UNSAVED}')"
_COLUMNS = f"""lines.*, (SELECT count(*) {_LOST}) AS lost, (SELECT count(restored_by) {_LOST}) AS restored,
    (SELECT json_group_array(json_array(effect, CAST(rule AS TEXT))) FROM steps WHERE line = lines.id) AS judged"""


class LogEntry(LineRecord, frozen=True):
    """A line with how many things it lost, how many are back, and its steps' effects and rules as JSON."""

    lost: int
    restored: int
    judged: str


def read_log(selection: Selection, limit: int | None = None) -> Iterator[Line]:
    """The latest `limit` lines, or all of them, oldest first. `selection.select` makes a Selection from words."""
    condition, wanted = _narrowed(selection)
    if limit is None:
        return map(as_line, filter(wanted, _in_order(condition)))
    latest = list(islice(filter(wanted, _in_order(condition, backwards=True)), limit))
    return map(as_line, reversed(latest))


def follow_log(selection: Selection, limit: int | None) -> Iterator[Line]:
    """As `read_log`, and then for ever. Each line comes once, when it has ended."""
    with connect() as database:
        last = database.value("SELECT max(n) FROM lines") or 0
        waiting = {row["n"] for row in database.rows("SELECT n FROM lines INDEXED BY lines_open WHERE ended IS NULL")}
    waiting -= {row.n for row in _numbered(waiting) if is_killed(row)}
    condition, wanted = _narrowed(selection)
    earlier = condition.also("+n <= ? AND n NOT IN (SELECT value FROM json_each(?))", last, json.dumps([*waiting]))
    backlog = list(islice(filter(wanted, _in_order(earlier, backwards=True)), limit))
    yield from map(as_line, reversed(backlog))
    while True:
        waiting |= {row["n"] for row in connect().rows("SELECT n FROM lines WHERE n > ?", last)}
        last = max([last, *waiting])
        rows = _numbered(waiting)
        waiting = {row.n for row in rows if is_running(row)}
        for row in (row for row in rows if row.n not in waiting):
            condition, wanted = _narrowed(selection, row.started)
            yield from map(as_line, filter(wanted, rows_where(condition.also("n = ?", row.n))))
        time.sleep(_POLL_SECONDS)


def _numbered(numbers: set[int]) -> list[LineRecord]:
    sql = "SELECT * FROM lines WHERE n IN (SELECT value FROM json_each(?)) ORDER BY ended IS NULL, ended, n"
    return connect().records(LineRecord, sql, json.dumps([*numbers]))


def _narrowed(selection: Selection, since: float = 0) -> tuple[Condition, Callable[[LineRecord], bool]]:
    """What SQL can decide, and what is left to decide of each row."""
    lines = selection.replace(since=max(since, selection.since or 0)) if since else selection
    if not selection.path:
        return condition_for(lines), lambda _: True
    from safeexec.review.path_filter import touching

    return touching(lines, selection.path)


def rows_where(condition: Condition, order: str = "started, n", limit: int = -1) -> list[LogEntry]:
    """Rows of `lines`, with what `as_line` needs besides."""
    # The inner query picks the rows, so that the columns are worked out for those alone.
    picked = f"SELECT n FROM lines WHERE {condition.sql} ORDER BY {order} LIMIT ?"
    sql = f"SELECT {_COLUMNS} FROM lines NOT INDEXED WHERE n IN ({picked}) ORDER BY {order}"
    return connect().records(LogEntry, sql, *condition.values, limit)


def _in_order(condition: Condition, backwards: bool = False) -> Iterator[LogEntry]:
    """In batches, so that a reader who stops early pays little, and a slow one holds up no writer."""
    order, beyond = ("started DESC, n DESC", "<") if backwards else ("started, n", ">")
    rest = condition
    while rows := rows_where(rest, order, _BATCH):
        yield from rows
        if len(rows) < _BATCH:
            return
        started, n = rows[-1].started, rows[-1].n
        # SQLite bounds its search by the first term that it can use.
        bound = Condition(f"started {beyond}= ? AND (started {beyond} ? OR n {beyond} ?)", (started, started, n))
        rest = bound.also(condition.sql, *condition.values)


def is_killed(row: LineRecord) -> bool:
    """A killed line stays open until the next one in its worktree closes it."""
    if row.ended is not None or is_running(row):
        return bool(row.killed)
    now = find_line(row.id)  # It may have ended since the row was read.
    return bool(now and (now.ended is None or now.killed))


def as_line(row: LogEntry) -> Line:
    judged, killed = json.loads(row.judged), is_killed(row)
    worked_out: Row = {
        "effects": list(dict.fromkeys(effect for effect, _ in judged if effect)),
        "rules": list(dict.fromkeys(rule for _, rule in judged if rule)),
        "running": row.ended is None and not killed,
        "killed": killed,
    }
    columns = row.as_dict() | worked_out
    return Line(**{name: columns[name] for name in Line.__dataclass_fields__})


_REFUSED = """SELECT count(*) FROM lines INDEXED BY lines_by_verdict
    WHERE verdict != 'allow' AND verdict IN ('block', 'forbid') AND started BETWEEN ? AND ? AND session = ?"""


def list_sessions(selection: Selection, limit: int | None = None) -> list[Session]:
    """The latest `limit`, by `repository` and `since`. The latest is last, and subagents follow their parents."""
    worked_there = "SELECT 1 FROM lines WHERE session = sessions.id AND +repository = ?2"
    rows = connect().rows(
        f"SELECT * FROM sessions WHERE seen >= ?1 AND (?2 IS NULL OR repository = ?2 OR EXISTS ({worked_there}))"
        " ORDER BY seen DESC LIMIT ?3",
        *(selection.since or 0, selection.repository, -1 if limit is None else limit),
    )
    family_seen = {row["id"].partition("/")[0]: row["seen"] for row in reversed(rows)}
    rows.sort(key=lambda row: (family_seen[row["id"].partition("/")[0]], row["id"].split("/")))
    return [
        Session(
            **{name: row[name] for name in ("id", "harness", "repository", "started", "seen", "ended", "lines")},
            parent=parent_of(row["id"]),
            refused=connect().value(_REFUSED, row["started"], row["seen"], row["id"]),
        )
        for row in rows
    ]


def latest_session(repository: str | None) -> str | None:
    """The latest to run a line in a repository, or anywhere. A person's own `undo` or `approve` does not count."""
    where, values = ("repository = ?", [repository]) if repository else ("1", [])
    sql = f"SELECT session FROM lines WHERE {where} AND kind IN ('shell', 'edit', 'step') ORDER BY started DESC LIMIT 1"
    session: str | None = connect().value(sql, *values)
    above = session
    while above := parent_of(above or ""):
        if connect().value("SELECT 1 FROM sessions WHERE id = ?", above):
            session = above
    return session
