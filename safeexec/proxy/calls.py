"""The tool calls that hooks announce, and how a shell finds its own among them. On the start-up path."""

from __future__ import annotations

import os
import time

from safeexec.startup import hex_digest
from safeexec.store.database import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.database import Row

# A closing hook never comes for a call that the user denies, or when the harness is killed.
LONGEST_SECONDS = 3600
_KEPT_SECONDS = 86400
_REWRITTEN_WITHIN_SECONDS = 10
_IN_FAMILY = "(session = ?1 OR (session > ?1 || '/' AND session < ?1 || '0'))"


def fingerprint(text: str) -> str:
    """Lines may hold secrets."""
    return hex_digest(text.strip().encode("utf-8", "surrogatepass"))[:20]


def announce(harness: str, session: str, key: str, command: str | None, **more: str | None) -> None:
    """`more` are further columns."""
    columns = {"harness": harness, "session": session, "key": key, "host": os.getppid(), "at": time.time()}
    connect().insert("calls", command=None if command is None else fingerprint(command), **columns, **more)


def find_open(session: str, key: str) -> Row | None:
    return connect().row(
        "SELECT * FROM calls WHERE session = ? AND key = ? AND ended IS NULL ORDER BY n DESC", session, key
    )


def end(call: Row) -> bool:
    """False if another process has ended it."""
    return bool(connect().run("UPDATE calls SET ended = ? WHERE n = ? AND ended IS NULL", time.time(), call["n"]))


def drop(call: Row) -> bool:
    """For a call that may never have run, and so says nothing of whether the shell comes."""
    return bool(connect().run("DELETE FROM calls WHERE n = ? AND ended IS NULL", call["n"]))


def claim(session: str, command: str, key: str, may_be_rewritten: bool) -> Row | None:
    """The call, of this session or a subagent of it, that a shell has been started for.

    Of equal ones the newest is taken, since an older one was probably denied.
    """
    with connect() as database:
        sql = f"SELECT * FROM calls WHERE {_IN_FAMILY} AND ended IS NULL AND NOT by_shell AND command IS NOT NULL"
        waiting = database.rows(f"{sql} ORDER BY n DESC", session)
        same = [call for call in waiting if call["key"] == key] or [
            call for call in waiting if call["command"] == fingerprint(command)
        ]
        # Another hook of the user's may have rewritten the line.
        recent = [call for call in waiting if time.time() - call["at"] < _REWRITTEN_WITHIN_SECONDS]
        if not (found := same or (recent if may_be_rewritten and len(recent) == 1 else [])):
            return None
        database.run("UPDATE calls SET by_shell = 1, line = NULL, remarks = '' WHERE n = ?", found[0]["n"])
        return found[0]


def shell_came_last_time(harness: str, session: str) -> bool | None:
    """None before the session's first line."""
    sql = "SELECT by_shell FROM calls WHERE harness = ? AND session = ? AND command IS NOT NULL AND (by_shell OR ended)"
    came = connect().value(f"{sql} ORDER BY n DESC LIMIT 1", harness, session)
    return None if came is None else bool(came)


def unfinished(session: str, with_subagents: bool) -> list[Row]:
    where = _IN_FAMILY if with_subagents else "session = ?1"
    return connect().rows(f"SELECT * FROM calls WHERE {where} AND ended IS NULL", session)


def overdue() -> list[Row]:
    return connect().rows("SELECT * FROM calls WHERE ended IS NULL AND at < ?", time.time() - LONGEST_SECONDS)


def forget_old() -> None:
    connect().run("DELETE FROM calls WHERE ended < ?", time.time() - _KEPT_SECONDS)
