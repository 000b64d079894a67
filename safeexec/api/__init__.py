"""The Python API. All guarding happens in child processes, so the host's own state is never read or changed."""

from safeexec.api.one_line import run
from safeexec.api.result import Result
from safeexec.api.shell import Shell
from safeexec.errors import SafeexecError

__all__ = ["Result", "SafeexecError", "Shell", "run"]
