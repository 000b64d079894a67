"""Report a bug in safeexec as one line for the user and a traceback in a log."""

import os
import tempfile
import time
import traceback

from safeexec import __version__
from safeexec.errors import FAULT, StateError
from safeexec.store.redaction import redact, storable
from safeexec.system import paths
from safeexec.wording import say

_MOST_BYTES = 1_000_000


def describe_fault(error: BaseException) -> str:
    """Log the error's traceback, redacted, and return a clause that says where it is."""
    entry = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} safeexec {__version__}\n"
    entry += "".join(traceback.format_exception(error))
    try:
        entry = storable(entry)
    except Exception:  # The fault may lie in loading the policy.
        entry = redact(entry)
    path = _write(os.fsencode(entry + "\n"))
    return f"internal error ({type(error).__name__}); " + (f"details in {path}" if path else "no log could be written")


def report_fault(error: BaseException, consequence: str = "") -> int:
    """Log the error, tell the user, and return the exit status for a fault."""
    say(f"safeexec: {consequence + ': ' if consequence else ''}{describe_fault(error)}")
    return FAULT


def _write(entry: bytes) -> str:
    """Append to the fault log, or else to a temporary file. Return the path, or "" if both fail."""
    try:
        paths.make_folder(paths.state_home())
        with open(paths.fault_log(), "ab") as log:
            if log.tell() > _MOST_BYTES:
                log.truncate(0)
            log.write(entry)
        return paths.fault_log()
    except (OSError, StateError):
        pass
    try:
        with tempfile.NamedTemporaryFile(prefix="safeexec-fault-", suffix=".log", delete=False) as spare:
            spare.write(entry)
        return spare.name
    except OSError:
        return ""
