"""Remove the shim folders, compiled policies and approvals that nothing has used for a long time."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from safeexec.audit.lines import is_running
from safeexec.process import SHIM_MARKER
from safeexec.state import paths
from safeexec.state.database import connect

_UNUSED_SECONDS = 30 * 86400


def prune_leftovers() -> None:
    database, now = connect(), time.time()
    database.run(
        "DELETE FROM approvals WHERE granted + 60 * minutes < ?"
        " AND NOT EXISTS (SELECT 1 FROM lines WHERE id IN (approvals.line, approvals.used_by))",
        now,
    )
    database.run("DELETE FROM pauses WHERE ends < ? AND n < (SELECT max(n) FROM pauses)", now)
    # A line stamps its folder as it starts, so whatever a running line has is newer than this.
    running = filter(is_running, database.rows("SELECT * FROM lines WHERE ended IS NULL"))
    oldest = min([now, *(line["started"] for line in running)]) - _UNUSED_SECONDS
    for folder in Path(paths.shims()).glob("*"):
        with suppress(OSError):
            # A build tool may have recorded the path of a shim, and a harness may keep one on its PATH.
            if folder.stat().st_mtime < oldest and all(_last_used(shim) < oldest for shim in folder.iterdir()):
                (folder / SHIM_MARKER).unlink(missing_ok=True)
                shutil.rmtree(folder)
    for file in (*Path(paths.cache()).glob("policy-*"), *Path(paths.cache()).glob("programs-*")):
        with suppress(OSError):
            if _last_used(file) < now - _UNUSED_SECONDS:
                file.unlink()


def _last_used(path: Path) -> float:
    info = path.stat()
    return max(info.st_atime, info.st_mtime)
