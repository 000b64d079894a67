"""Close a line that safeexec was upgraded under. On the start-up path.

Modules are imported as they are needed, so this process would mix two releases. A fresh one does the work.
Its arguments and output pass between releases, and must stay as they are. So must this file's path, since the
release that opened a line looks at it to notice the upgrade.
"""

import os
import sys

from safeexec.policy.compiled import Policy, load_policy
from safeexec.proxy.line import close_line, events_for, policy_of
from safeexec.store.log import find_line
from safeexec.system.paths import launcher_folder
from safeexec.system.run import Captured


def _stamp() -> tuple[int, int] | None:
    """An installer writes every file anew."""
    try:
        info = os.stat(__file__)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns


_LOADED = _stamp()


def was_upgraded() -> bool:
    return _stamp() not in (_LOADED, None)


def finish_line(line_id: str, status: int, policy: Policy, tell: str) -> tuple[int, list[str]]:
    """As `close_line`, with the events of the session `tell`, if one is named."""
    if was_upgraded():
        start = [sys.executable, "-IS", "-X", "utf8", f"{launcher_folder()}/safeexec-python", "close", ""]
        done = Captured([*start, line_id, str(status), tell], dict(os.environ)).finish()
        if done.status == 0:
            final, *remarks = done.text.split("\0")
            return int(final), remarks
    status, remarks = close_line(line_id, status, policy)
    return status, remarks + (events_for(tell) if tell else [])


def run_close(args: list[str]) -> int:
    """The fresh process's side."""
    line_id, status, tell = args[:3]
    line = find_line(line_id)
    final, remarks = finish_line(line_id, int(status), policy_of(line) if line else load_policy(), tell)
    sys.stdout.buffer.write(os.fsencode("\0".join([str(final), *remarks]) + "\n"))
    return 0
