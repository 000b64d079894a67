"""Close a line that safeexec was upgraded under. On the start-up path.

Modules are imported as they are needed, so this process would mix two releases. A fresh one does the work.
Its arguments and output pass between releases, and must stay as they are. So must this file's path, since the
release that opened a line looks at it to notice the upgrade.
"""

import os
import sys

from safeexec.proxy.line import Line, LineOutcome, events_for
from safeexec.system.paths import launcher_folder
from safeexec.system.run import Captured


def _stamp() -> tuple[int, int] | None:
    """Identify this copy of the file. An installer writes every file anew."""
    try:
        info = os.stat(__file__)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns


_LOADED = _stamp()


def was_upgraded() -> bool:
    return _stamp() not in (_LOADED, None)


def finish_line(line: Line, status: int, tell: str) -> LineOutcome:
    """Close a line with the release that is installed now. Add the events of the session `tell`, if one is named."""
    if line.id and was_upgraded():
        start = [sys.executable, "-IS", "-X", "utf8", f"{launcher_folder()}/safeexec-python", "close", ""]
        done = Captured([*start, line.id, str(status), tell], dict(os.environ)).finish()
        if done.status == 0:
            final, *remarks = done.text.split("\0")
            return LineOutcome(int(final), remarks)
    outcome = line.close(status)
    return outcome.replace(remarks=outcome.remarks + events_for(tell)) if line.id and tell else outcome


def run_close(args: list[str]) -> int:
    """Close a line for the process that opened it, and print the outcome."""
    line_id, status, tell = args[:3]
    line = Line.resume(line_id)
    outcome = finish_line(line, int(status), tell) if line else LineOutcome(int(status), [])
    sys.stdout.buffer.write(os.fsencode("\0".join([str(outcome.status), *outcome.remarks]) + "\n"))
    return 0
