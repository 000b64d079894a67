"""A command proxy between coding agents and the shell. Every line imports this file, so it imports nothing."""

__version__ = "0.1.0"
__all__ = ["Result", "SafeexecError", "Shell", "run"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'safeexec' has no attribute {name!r}")
    return getattr(__import__("safeexec.api").api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
