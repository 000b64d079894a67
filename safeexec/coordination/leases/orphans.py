"""Find a leased program that has outlived its wrapper, as `pytest` does when `uv run pytest` is killed."""

import os

from safeexec.state.locks import lock_name
from safeexec.system import processes

# An interpreter and its options may come before the program's name.
_MOST_BEFORE = 4


def signature(argv: list[str]) -> str:
    """Name a command by its words, since ps does not show where an argument ends."""
    return lock_name("run", "\0".join([os.path.basename(argv[0]), *" ".join(argv[1:]).split()])) if argv else ""


def runs_on(wanted: str, token: str) -> bool:
    """Whether a process has that signature, and a turn's `token` in its environment."""
    for pid, argv in processes.every_argv().items():
        if any(signature(argv[at:]) == wanted for at in range(_MOST_BEFORE)):
            values = (processes.environment_of(pid) or {}).values()
            # A daemon that was only forked has the program's arguments too.
            if any(token in value.split() for value in values) and not processes.is_only_forked(pid):
                return True
    return False
