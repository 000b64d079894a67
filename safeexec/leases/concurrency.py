"""Tell git's shim whether lines run side by side, so that a lone agent's git takes no turns. On the start-up path."""

import os

from safeexec.errors import StateError
from safeexec.store import log
from safeexec.store.database import transaction
from safeexec.system import paths


def update_concurrency_marker() -> None:
    """Create the marker if lines are running side by side, and remove it if they no longer are.

    It is a file because a line that began alone has to learn of later ones.
    """
    marker = paths.concurrency_marker()
    try:
        if os.path.exists(marker) or _lines_share_a_repository():
            with transaction():
                if _lines_share_a_repository():
                    os.close(os.open(marker, os.O_WRONLY | os.O_CREAT, 0o600))
                elif os.path.exists(marker):
                    os.unlink(marker)
    except (OSError, StateError):
        pass  # git then runs as it does in bash.


def _lines_share_a_repository() -> bool:
    """Say whether two running lines share a repository. Two of one session count if both mention git."""
    rows = log.open_lines()[:64]
    running = [row for row in rows if log.is_running(row)] if len(rows) > 1 else []
    return any(
        (one.repository == other.repository or not (one.repository and other.repository))
        and (one.session != other.session or ("git" in one.command and "git" in other.command))
        for at, one in enumerate(running)
        for other in running[:at]
    )
