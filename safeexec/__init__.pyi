from safeexec.api import Result, SafeexecError, Shell, run

__version__: str
__all__ = ["Result", "SafeexecError", "Shell", "run"]
