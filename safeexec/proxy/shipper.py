"""Start the process that ships the log to the fleet's server. On the start-up path, in a fleet."""

from safeexec.errors import StateError
from safeexec.system.locks import Lock
from safeexec.system.paths import launcher_folder


def start_shipper() -> None:
    """Start the shipper, unless one is running. It inherits the lock that says so, as its stdin."""
    try:
        with Lock("shipper", timeout=0) as lock:
            from safeexec.proxy.housekeeping import start_detached

            start_detached([f"{launcher_folder()}/safeexec", "sync", "--background"], stdin=lock.fd)
    except (OSError, StateError):
        pass  # The rows wait for the running shipper, or for the next line.
