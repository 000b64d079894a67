"""Store what a person has dismissed, and answer the questions that a review asks about this machine alone.

The answers are compared with local files and snapshots, so unlike `LogReader` they cannot come from another database.
"""

import time

from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.line_filter import Condition, LineFilter, condition_for
from safeexec.store.log import DISCARD, REWIND, UNDO, LineRecord


class GrantedApproval(Record, frozen=True):
    """A step that a person allowed at the time `granted`, and the line in which it then ran."""

    session: str
    cwd: str
    command: str
    granted: float
    used_by: str | None


def dismiss(concerns: list[tuple[str, str]]) -> None:
    """Remember that a person has seen these, each a kind of concern and its subject."""
    with connect() as database:
        for kind, subject in concerns:
            database.run("INSERT OR REPLACE INTO dismissals VALUES (?, ?, ?)", kind, subject, time.time())


def is_dismissed(kind: str, subject: str) -> bool:
    return bool(connect().value("SELECT 1 FROM dismissals WHERE kind = ? AND subject = ?", kind, subject))


def latest_checkpoint_manifests(worktree: str, limit: int) -> list[str]:
    sql = "SELECT DISTINCT manifest FROM snapshots WHERE worktree = ? AND kind = 'checkpoint' ORDER BY at DESC LIMIT ?"
    return connect().column(sql, worktree, limit)


def granted_approvals(asked_since: float) -> list[GrantedApproval]:
    sql = "SELECT session, cwd, command, granted, used_by FROM approvals WHERE granted IS NOT NULL AND at >= ?"
    return connect().records(GrantedApproval, sql, asked_since)


def line_of_approval(approval_id: str) -> str | None:
    """Return the id of the latest line in which the step was refused."""
    line: str | None = connect().value("SELECT line FROM approvals WHERE id = ?", approval_id)
    return line


def line_of_pause_at(moment: float) -> str | None:
    """Return the id of the `safeexec pause` that began before a moment and was still in force then."""
    sql = """SELECT line FROM (SELECT line, ends FROM pauses JOIN lines ON lines.id = line WHERE started < ?1
        ORDER BY pauses.n DESC LIMIT 1) WHERE ends > ?1"""
    line: str | None = connect().value(sql, moment)
    return line


def open_writing_lines(lines: LineFilter) -> list[LineRecord]:
    """Return the lines that could write and that nobody has closed."""
    where = condition_for(lines)
    sql = f"SELECT * FROM lines INDEXED BY lines_open WHERE ended IS NULL AND NOT read_only AND {where.sql}"
    return connect().records(LineRecord, sql, *where.values)


def allowed_writing_lines(session: str, after: float, limit: int) -> list[LineRecord]:
    """Return a session's next lines that could write and in which no step was refused or saved first."""
    sql = """SELECT * FROM lines WHERE session = ? AND started > ? AND NOT read_only
        AND +verdict = 'allow' ORDER BY started LIMIT ?"""
    return connect().records(LineRecord, sql, session, after, limit)


def has_succeeded_since(session: str, command: str, cwd: str, after: float) -> bool:
    """Say whether a session has run this very line again, unrefused and with status 0."""
    sql = """SELECT 1 FROM lines WHERE session = ? AND started > ? AND command = ? AND cwd = ?
        AND +verdict IN ('allow', 'snapshot') AND status = 0 LIMIT 1"""
    return bool(connect().value(sql, session, after, command, cwd))


def succeeded_commands(session: str, worktree: str, text: str, after: float, limit: int) -> list[str]:
    """Return a session's next lines in a worktree that hold a text, and ran unrefused and with status 0."""
    sql = """SELECT command FROM lines WHERE session = ? AND started > ? AND +worktree = ? AND instr(command, ?)
        AND +verdict IN ('allow', 'snapshot') AND status = 0 ORDER BY started LIMIT ?"""
    return list(connect().column(sql, session, after, worktree, text, limit))


def writing_line_during(lines: LineFilter, earliest: float, latest: float) -> str | None:
    """Return the id of the last line that could write and was running at some moment in a span."""
    where = _writing(lines).also("NOT killed AND started <= ? AND ended >= ?", latest, earliest)
    sql = f"SELECT id FROM lines WHERE {where.sql} ORDER BY started DESC LIMIT 1"
    line: str | None = connect().value(sql, *where.values)
    return line


def writing_lines_containing(lines: LineFilter, texts: set[str]) -> list[LineRecord]:
    """Return the lines that could write and whose command holds any of these texts, oldest first."""
    where = _writing(lines).also(" OR ".join(["instr(command, ?)"] * len(texts)) or "0", *texts)
    return connect().records(LineRecord, f"SELECT * FROM lines WHERE {where.sql} ORDER BY started", *where.values)


def _writing(lines: LineFilter) -> Condition:
    """Leave out read-only lines, and safeexec's own `undo` and `discard`."""
    return condition_for(lines).also("NOT read_only AND lines.kind NOT IN (?, ?, ?)", UNDO, DISCARD, REWIND)
