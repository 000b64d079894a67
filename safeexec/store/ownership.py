"""Store who is present in each worktree, and their claims, releases and announced edits. On the start-up path.

schema/1/ownership.sql describes the columns, and has the triggers that keep presence current and end claims.
"""

from __future__ import annotations

import time

from safeexec.records import Record
from safeexec.store.database import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.log import LineRecord

_ANNOUNCED_DAYS = 14
_SELECT_PRESENT = (
    "SELECT presence.* FROM presence LEFT JOIN sessions ON id = session WHERE ended IS NULL AND presence.repository = ?"
)


class Presence(Record, frozen=True):
    """A session that has worked in a worktree. `active` is when its latest line that was not refused ended."""

    session: str
    worktree: str
    repository: str
    arrived: float
    active: float


class Claim(Record, frozen=True):
    """A file or folder that belongs to one session. A `name` of "" is the whole worktree.

    `committed` is HEAD's blob when a file was claimed, and None for a folder. The claim lapses once its session has
    been idle for `idle` seconds. `giver` is the session that made it, for itself or for another.
    """

    worktree: str
    name: str
    session: str
    at: float
    committed: str | None
    idle: float
    giver: str


def add_presence(session: str, worktree: str, repository: str) -> None:
    """Record that a session works in a worktree. Reading first spares most lines the database's write lock."""
    database, now = connect(), time.time()
    if not database.value("SELECT 1 FROM presence WHERE session = ? AND worktree = ?", session, worktree):
        database.run("INSERT OR IGNORE INTO presence VALUES (?, ?, ?, ?, ?)", session, worktree, repository, now, now)


def active_since(repository: str, since: float, excluding: str) -> list[Presence]:
    """Return the presence, in a repository's worktrees, of the sessions that have acted since then and not ended."""
    sql = f"{_SELECT_PRESENT} AND session != ? AND active > ?"
    return connect().records(Presence, sql, repository, excluding, since)


def presence_of(repository: str, session: str) -> list[Presence]:
    """Return a session's presence in a repository's worktrees, or nothing if it has ended."""
    return connect().records(Presence, f"{_SELECT_PRESENT} AND session = ?", repository, session)


def set_last_active(session: str, at: float) -> None:
    connect().run("UPDATE presence SET active = ? WHERE session = ?", at, session)


class Visit(Record, frozen=True):
    """A session's time in a worktree: when it `arrived`, when it was last `seen` anywhere, and when it `ended`."""

    session: str
    arrived: float
    seen: float
    ended: float | None


def visits_between(worktree: str, start: float, end: float) -> list[Visit]:
    """Return the visits to a worktree of the sessions that may have had a line running during a period."""
    sql = (
        "SELECT session, arrived, seen, ended FROM sessions CROSS JOIN presence ON session = id AND worktree = ?"
        " WHERE arrived < ?"
        " AND (seen > ? OR id IN (SELECT session FROM lines INDEXED BY lines_open WHERE ended IS NULL))"
    )
    return connect().records(Visit, sql, worktree, end, start)


def last_line_between(session: str, start: float, end: float) -> tuple[float, float] | None:
    """Return the start and the end of the session's last line that ran during a period. An open one ends with it."""
    sql = "SELECT started, coalesce(ended, ?3) AS until FROM lines WHERE session = ?1 AND started < ?3 AND until > ?2"
    row = connect().row(f"{sql} ORDER BY started DESC LIMIT 1", session, start, end)
    return (row["started"], row["until"]) if row else None


def claims_in(worktree: str) -> list[Claim]:
    return connect().records(Claim, "SELECT * FROM claims WHERE worktree = ? ORDER BY name", worktree)


def add_claim(claim: Claim) -> None:
    connect().insert("claims", **claim.as_dict())


def delete_claims(worktree: str, name: str, session: str | None = None) -> None:
    """Delete the claims at or under a path: those of one session, or of all."""
    connect().run(
        "DELETE FROM claims WHERE worktree = ?1 AND session = coalesce(?3, session)"
        " AND (?2 IN ('', name) OR (name > ?2 || '/' AND name < ?2 || '0'))",
        *(worktree, name, session),
    )


def add_release(worktree: str, session: str, name: str) -> None:
    """Record that a session no longer holds what it has written so far at or under a path."""
    connect().run("INSERT OR REPLACE INTO releases VALUES (?, ?, ?, ?)", worktree, session, name, time.time())


def release_times(worktree: str) -> dict[tuple[str, str], float]:
    """Map each session and path to the time of its latest release."""
    rows = connect().rows("SELECT * FROM releases WHERE worktree = ?", worktree)
    return {(row["session"], row["name"]): row["at"] for row in rows}


def add_announced_edit(worktree: str, name: str, session: str, checksums: set[str]) -> None:
    """Record the checksums of the lines that an edit tool is about to add or remove, and delete old records."""
    now = time.time()
    with connect() as database:
        database.run("DELETE FROM announced_edits WHERE at < ?", now - _ANNOUNCED_DAYS * 86400)
        database.insert(
            "announced_edits", worktree=worktree, name=name, session=session, at=now, lines=" ".join(checksums)
        )


def announced_checksums(worktree: str, name: str, session: str, since: float, until: float) -> set[str]:
    """Return the checksums of the edits to a file that a session announced in a period."""
    sql = "SELECT lines FROM announced_edits WHERE worktree = ? AND name = ? AND session = ? AND at BETWEEN ? AND ?"
    return set(" ".join(connect().column(sql, worktree, name, session, since, until)).split())


def was_allowed_to_change_held_work(line: LineRecord) -> bool:
    """Say whether a line had a `foreign` step that was allowed to run, or applied a hand-off."""
    sql = (
        "SELECT 1 FROM steps WHERE line = ?1 AND effect = 'foreign' AND message IS NULL"
        " UNION SELECT 1 FROM lines WHERE n > ?2 AND parent = ?1 AND kind = 'handoff'"
    )
    return bool(connect().value(sql, line.id, line.n))
