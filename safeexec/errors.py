"""Exit statuses, and the errors that a user is meant to read."""

FAULT = 70
UNKNOWN = 75
REFUSED = 77
NO_POLICY = 78


class SafeexecError(Exception):
    """Printed as `safeexec: MESSAGE`, with no traceback. Any other exception is a bug."""

    status = 1


class UsageError(SafeexecError):
    status = 2


class StateError(SafeexecError):
    """The state home cannot be read or written."""

    status = FAULT


class PolicyError(SafeexecError):
    status = NO_POLICY


class GitError(SafeexecError):
    pass
