"""Sessions. The database keeps a session's row up to date as its lines start and end."""

import time

from safeexec.state.database import connect


def parent_of(session: str) -> str | None:
    """A subagent is named `PARENT/AGENT`."""
    return session.rpartition("/")[0] or None


def end_session(session: str) -> None:
    """Its subagents end with it. A later line brings a session back to life."""
    connect().run(
        "UPDATE sessions SET ended = ?1 WHERE ended IS NULL AND (id = ?2 OR (id > ?2 || '/' AND id < ?2 || '0'))",
        time.time(),
        session,
    )
