"""List sessions, and find the one that a review is about."""

from safeexec.audit.sessions import parent_of
from safeexec.review.records import Session
from safeexec.review.selection import Selection
from safeexec.state.database import connect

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
