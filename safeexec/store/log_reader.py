"""Read the log for `safeexec log`, `sessions` and `review`.

`LogReader` is all that they need of the lines, steps and sessions, and it reads a copy of the fleet's log too.
The cost of a query follows what it returns, and not the size of the log.
"""

import json
from collections.abc import Iterator
from typing import Protocol

from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.line_filter import IN_FAMILY, Condition, LineFilter, condition_for, family_bounds
from safeexec.store.log import LineRecord, SessionRecord, StepRecord

_BATCH = 500
_LOST = "FROM losses WHERE line = lines.id AND fate IN ('lost', 'unsaved')"
_ENTRY_COLUMNS = f"""lines.*, (SELECT count(*) {_LOST}) AS lost, (SELECT count(restored_by) {_LOST}) AS restored,
    (SELECT json_group_array(json_array(effect, CAST(rule AS TEXT))) FROM steps WHERE line = lines.id) AS judged"""


class LogEntry(LineRecord, frozen=True):
    """A line, with its steps' effects and rules, how many things it lost, and how many of those are restored."""

    effects: list[str]
    rules: list[str]
    lost: int
    restored: int


class RefusedStep(StepRecord, frozen=True):
    """A refused step, with its line's session, worktree, command and folder."""

    session: str
    worktree: str | None
    line_command: str
    line_cwd: str


class SessionEntry(SessionRecord, frozen=True):
    """A session, with how many of its lines had a step refused."""

    refused: int


class LineCounts(Record, frozen=True):
    """When some lines ran, and how many there are of each sort. With no lines, both times are None."""

    started: float | None
    ended: float | None
    lines: int
    read_only: int
    failed: int
    refused: int
    saved_first: int


class LogReader(Protocol):
    """Answers questions about the log. Lists are oldest first, unless a method says otherwise."""

    def entries(self, lines: LineFilter, newest_first: bool = False, batch: int = _BATCH) -> Iterator[LogEntry]:
        """Yield the lines, reading `batch` at a time, so that a slow reader holds up no writer."""

    def latest_number(self) -> int:
        """Return the `n` of the latest line, or 0."""

    def numbered(self, numbers: set[int], or_above: int) -> list[LineRecord]:
        """Return the lines whose `n` is in a set or above a number, in order of ending, with open ones last."""

    def counts(self, lines: LineFilter) -> LineCounts:
        """Count the lines."""

    def unfinished(self, lines: LineFilter, statuses: tuple[int, ...]) -> list[LineRecord]:
        """Return the lines that were killed, are still open, or ended with one of these statuses."""

    def warnings(self, lines: LineFilter) -> dict[str, str]:
        """Map each warning to the id of the latest line that had it."""

    def steps(self, lines: LineFilter) -> list[StepRecord]:
        """Return the steps of the lines."""

    def refused_steps(self, lines: LineFilter) -> list[RefusedStep]:
        """Return the steps that were blocked or forbidden."""

    def session_ids(self, lines: LineFilter) -> list[str]:
        """Return the sessions that ran the lines."""

    def worktrees(self, lines: LineFilter) -> list[str]:
        """Return the worktrees in which the lines ran."""

    def sessions(self, repository: str | None, since: float | None, limit: int | None) -> list[SessionEntry]:
        """Return the sessions that worked in a repository and have been seen since a time, newest first."""

    def has_session(self, session: str, or_subagent: bool = False) -> bool:
        """Say whether a session, or optionally one of its subagents, has a line."""

    def sessions_starting_with(self, prefix: str) -> list[str]:
        """Return up to 1,000 ids that are longer than `prefix` and start with it, sorted."""

    def has_repository(self, repository: str) -> bool:
        """Say whether any line ran in a repository."""


def open_log_reader() -> LogReader:
    """Return the reader of the log that is in force."""
    return LocalLogReader()


class LocalLogReader:
    """Reads the log in the state home."""

    def entries(self, lines: LineFilter, newest_first: bool = False, batch: int = _BATCH) -> Iterator[LogEntry]:
        order, beyond = ("started DESC, n DESC", "<") if newest_first else ("started, n", ">")
        rest = condition = condition_for(lines)
        while found := _entries(rest, order, batch):
            yield from found
            if len(found) < batch:
                return
            started, n = found[-1].started, found[-1].n
            # SQLite bounds its search by the first term that it can use.
            bound = Condition(f"started {beyond}= ? AND (started {beyond} ? OR n {beyond} ?)", (started, started, n))
            rest = bound.also(condition.sql, *condition.values)

    def latest_number(self) -> int:
        return connect().value("SELECT max(n) FROM lines") or 0

    def numbered(self, numbers: set[int], or_above: int) -> list[LineRecord]:
        sql = """SELECT * FROM lines WHERE n IN (SELECT value FROM json_each(?) UNION SELECT n FROM lines WHERE n > ?)
            ORDER BY ended IS NULL, ended, n"""
        return connect().records(LineRecord, sql, json.dumps([*numbers]), or_above)

    def counts(self, lines: LineFilter) -> LineCounts:
        where = condition_for(lines)
        sql = f"""SELECT min(started) AS started, max(iif(killed, started, coalesce(ended, started))) AS ended,
            count(*) AS lines, count(*) FILTER (WHERE read_only) AS read_only,
            count(*) FILTER (WHERE status != 0 AND verdict NOT IN ('block', 'forbid')) AS failed,
            count(*) FILTER (WHERE verdict IN ('block', 'forbid')) AS refused,
            count(*) FILTER (WHERE verdict = 'snapshot') AS saved_first FROM lines WHERE {where.sql}"""
        return connect().records(LineCounts, sql, *where.values)[0]

    def unfinished(self, lines: LineFilter, statuses: tuple[int, ...]) -> list[LineRecord]:
        marks = ", ".join("?" * len(statuses))
        where = condition_for(lines).also(f"killed OR ended IS NULL OR status IN ({marks})", *statuses)
        return connect().records(LineRecord, f"SELECT * FROM lines WHERE {where.sql} ORDER BY started", *where.values)

    def warnings(self, lines: LineFilter) -> dict[str, str]:
        where = condition_for(lines).also("warning IS NOT NULL")
        sql = f"SELECT id, warning, max(started) FROM lines WHERE {where.sql} GROUP BY warning"
        return {row["warning"]: row["id"] for row in connect().rows(sql, *where.values)}

    def steps(self, lines: LineFilter) -> list[StepRecord]:
        where = condition_for(lines)
        sql = f"SELECT steps.* FROM lines CROSS JOIN steps ON line = lines.id WHERE {where.sql} ORDER BY steps.n"
        return connect().records(StepRecord, sql, *where.values)

    def refused_steps(self, lines: LineFilter) -> list[RefusedStep]:
        where = condition_for(lines)
        sql = f"""SELECT steps.*, session, lines.worktree, lines.command AS line_command, lines.cwd AS line_cwd
            FROM lines CROSS JOIN steps ON line = lines.id WHERE {where.sql}
            AND +lines.verdict IN ('block', 'forbid') AND steps.verdict IN ('block', 'forbid') ORDER BY steps.n"""
        return connect().records(RefusedStep, sql, *where.values)

    def session_ids(self, lines: LineFilter) -> list[str]:
        return _distinct("session", lines)

    def worktrees(self, lines: LineFilter) -> list[str]:
        return _distinct("worktree", lines)

    def sessions(self, repository: str | None, since: float | None, limit: int | None) -> list[SessionEntry]:
        # The inner query picks the sessions, so that refusals are counted for those alone.
        sql = """SELECT *, (SELECT count(*) FROM lines INDEXED BY lines_by_verdict
                WHERE verdict != 'allow' AND verdict IN ('block', 'forbid')
                AND lines.started BETWEEN picked.started AND picked.seen AND session = picked.id) AS refused
            FROM (SELECT * FROM sessions WHERE seen >= ?1 AND (?2 IS NULL OR repository = ?2
                OR EXISTS (SELECT 1 FROM lines WHERE session = sessions.id AND +repository = ?2))
                ORDER BY seen DESC LIMIT ?3) AS picked ORDER BY seen DESC"""
        return connect().records(SessionEntry, sql, since or 0, repository, -1 if limit is None else limit)

    def has_session(self, session: str, or_subagent: bool = False) -> bool:
        where, values = (IN_FAMILY, family_bounds(session)) if or_subagent else ("id = ?", (session,))
        return bool(connect().value(f"SELECT 1 FROM sessions WHERE {where} LIMIT 1", *values))

    def sessions_starting_with(self, prefix: str) -> list[str]:
        sql = "SELECT id FROM sessions WHERE id > ? AND id < ? ORDER BY id LIMIT 1000"
        return connect().column(sql, prefix, f"{prefix}\U0010ffff")

    def has_repository(self, repository: str) -> bool:
        return bool(connect().value("SELECT 1 FROM lines WHERE repository = ? LIMIT 1", repository))


def _entries(where: Condition, order: str, limit: int) -> list[LogEntry]:
    # The inner query picks the rows, so that the extra columns are worked out for those alone.
    picked = f"SELECT n FROM lines WHERE {where.sql} ORDER BY {order} LIMIT ?"
    sql = f"SELECT {_ENTRY_COLUMNS} FROM lines NOT INDEXED WHERE n IN ({picked}) ORDER BY {order}"
    found = []
    for row in connect().rows(sql, *where.values, limit):
        judged = json.loads(row.pop("judged"))
        row["effects"] = list(dict.fromkeys(effect for effect, _ in judged if effect))
        row["rules"] = list(dict.fromkeys(rule for _, rule in judged if rule))
        row["read_only"], row["killed"] = bool(row["read_only"]), bool(row["killed"])
        found.append(LogEntry(**row))
    return found


def _distinct(column: str, lines: LineFilter) -> list[str]:
    where = condition_for(lines)
    sql = f"SELECT {column} FROM lines WHERE {where.sql} GROUP BY +{column} ORDER BY min(started)"
    return [value for value in connect().column(sql, *where.values) if value is not None]
