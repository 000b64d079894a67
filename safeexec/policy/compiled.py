"""The policy in force, as plain data. On the start-up path: it is validated only when a file's bytes change."""

from __future__ import annotations

import marshal

from safeexec import __version__
from safeexec.errors import StateError
from safeexec.state import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Policy:
    """Each table of the policy file, with every key filled in."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.effects: dict[str, str] = data["effects"]
        self.files: dict[str, list[str]] = data["files"]
        self.limits: dict[str, float] = data["limits"]
        self.remote: dict[str, float] = data["remote"]


def load_policy(worktree: str = "", repository: str = "") -> Policy:
    """The policy for a worktree, whose repository is known by git's common directory. Both are "" outside one."""
    with open(f"{paths.shipped_policies()}/default.toml", "rb") as file:
        source = (__version__, file.read())
    compiled = f"{paths.cache()}/policy"
    try:
        with open(compiled, "rb") as file:
            compiled_from, data = marshal.loads(file.read())
        if compiled_from == source:
            return Policy(data)
    except (OSError, EOFError, ValueError, TypeError):
        pass

    from safeexec.policy.schema import validate

    data = validate(source[1])
    try:
        paths.make_folder(paths.cache())
        paths.write_atomically(compiled, marshal.dumps((source, data)))
    except (OSError, StateError):
        pass  # Only slower: the next line validates again.
    return Policy(data)
