"""Find the line that a hook opened for this process, under a harness that passes no variable on."""

import os

from safeexec.errors import StateError
from safeexec.state import paths
from safeexec.state.database import connect
from safeexec.system import processes


def hooked_context(harness: str) -> str:
    """Encoded, or "". Several clients may be at work, so the one above this process is preferred."""
    sql = (
        "SELECT host, context, worktree FROM calls JOIN lines ON lines.id = calls.line"
        " WHERE calls.ended IS NULL AND calls.harness = ? AND calls.command IS NOT NULL AND context IS NOT NULL"
        " ORDER BY calls.n DESC"
    )
    try:
        rows, here = connect().rows(sql, harness) if os.path.exists(paths.database()) else [], os.getcwd() + "/"
    except (StateError, OSError):
        return ""
    above = {os.getppid(), *(one.pid for one in processes.ancestors())}
    found = [row for row in rows if row["host"] in above] or [
        row for row in rows if here.startswith(f"{row['worktree'] or ''}/")
    ]
    return str(found[0]["context"]) if found else ""
