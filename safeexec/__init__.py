"""A command proxy between coding agents and the shell. Every line imports this file, so it imports nothing."""

__version__ = "0.1.0"
__all__ = ["Result", "SafeexecError", "run"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.api import Result, SafeexecError, run
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'safeexec' has no attribute {name!r}")
        from safeexec import api

        return getattr(api, name)

    def __dir__():
        return sorted({*globals(), *__all__})
