"""Ship the log in the background while lines keep coming. `proxy/shipper.py` starts this."""

import os
import time
from contextlib import suppress

from safeexec.errors import StateError
from safeexec.system import paths

_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 15
# It ends once it has shipped nothing for this long, whether for want of rows or of a server.
_IDLE_SECONDS = 60


def run_shipper() -> int:
    """Ship until there is nothing to do. Stdin holds the lock that keeps lines from starting a second shipper."""
    os.nice(10)
    pause, last_shipped = _PAUSE_SECONDS, time.monotonic()
    while time.monotonic() - last_shipped < _IDLE_SECONDS:
        time.sleep(pause)
        if not os.fstat(0).st_nlink or not os.path.exists(paths.database()):
            return 0  # The state home has been removed.
        try:
            last_shipped = time.monotonic() if _ship_if_needed() else last_shipped
            pause = _PAUSE_SECONDS
        except StateError:
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
    # A line that ended just now saw the lock held, and counts on us.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(StateError):
        _ship_if_needed()
    return 0


def _ship_if_needed() -> bool:
    # Loading the driver is most of this process's work, so it waits until the line that started us is long gone.
    from safeexec.store.fleet.shipping import has_unshipped, ship

    if is_needed := has_unshipped():
        ship()
    return is_needed
