"""Define safeexec's exit statuses, and the errors that a user is meant to read."""

FAULT = 70
UNKNOWN = 75
REFUSED = 77
NO_POLICY = 78


class SafeexecError(Exception):
    """An error that is printed as `safeexec: MESSAGE`, with no traceback. Any other exception is a bug."""

    status = 1


class UsageError(SafeexecError):
    """A command was given arguments that make no sense."""

    status = 2


class StateError(SafeexecError):
    """The state home cannot be read or written."""

    status = FAULT


class FleetError(StateError):
    """The fleet's database cannot be reached or used. Trying again later may work."""

    status = UNKNOWN


class PolicyError(SafeexecError):
    """A policy file is not valid."""

    status = NO_POLICY


class GitError(SafeexecError):
    """A git command that safeexec ran has failed."""

    pass
