"""Other lines that may have written to a worktree while one line ran. On the start-up path."""

from __future__ import annotations

import time

from safeexec.audit.lines import overlapping
from safeexec.worktree.files import is_within
from safeexec.worktree.naming import Naming

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.state.database import Row


def rivals(line: Row, worktree: str) -> list[tuple[Row, Naming]]:
    """A line in another worktree counts only if it names a place in this one."""
    others = [(row, Naming(row["command"], row["cwd"])) for row in overlapping(line, time.time())]
    return [(row, naming) for row, naming in others if row["worktree"] == worktree or _reaches(row, naming, worktree)]


def _reaches(row: Row, naming: Naming, worktree: str) -> bool:
    # Agents often keep their own worktrees inside the main one.
    own = row["worktree"] if is_within(row["worktree"] or "", worktree) else None
    return any(is_within(place, worktree) and not (own and is_within(place, own)) for place in naming.places())
