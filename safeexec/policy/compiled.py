"""The policy in force, as plain data. On the start-up path: it is validated only when a file's bytes change."""

from __future__ import annotations

import marshal
import os

from safeexec import __version__
from safeexec.errors import StateError
from safeexec.policy.sources import read_sources
from safeexec.policy.triggers import Trigger, fits
from safeexec.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMAT = 5  # of the compiled copy


class Policy:
    """Each table of the policy file, with every key filled in.

    `errors` describes the broken files. Their last good versions stand in for them; if one has none, the policy is
    not `usable`, and holds only the other layers. `waiting` is a digest of the loosenings that nobody has trusted, or
    "" if there are none. `stamp` is a digest of all that shims are made from. `leases` has each one's `wait_seconds`.
    `pruning` has the user's own limits on the store and the log, by their dotted keys.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        tables = data["tables"]
        self.effects: dict[str, str] = tables["effects"]
        self.files: dict[str, list[str]] = tables["files"]
        self.limits: dict[str, float] = tables["limits"]
        self.remote: dict[str, float] = tables["remote"]
        self.log: dict[str, Any] = tables["log"]
        self.approvals: dict[str, float] = tables["approvals"]
        self.sessions: dict[str, float] = tables["sessions"]
        self.wake: dict[str, bool] = tables["wake"]
        self.leases: dict[str, float] = data["leases"]
        self.pruning: dict[str, float] = data["pruning"]
        self.notify: str = tables[""].get("notify", "")
        self.errors: list[str] = data["errors"]
        self.usable: bool = data["usable"]
        self.waiting: str = data["waiting"]
        self.stamp: str = data["stamp"]
        self._names: str = data["names"]
        self._globs: list[str] = data["globs"]
        self._all_packed: bytes = data["programs"]
        self._programs: dict[str, tuple[bytes, bytes]] = {}

    def needs_shim(self, program: str) -> bool:
        """Whether a rule, a create or a lease names the program."""
        return f"/{program}/" in self._names or any(fits(program, glob) for glob in self._globs)

    def _packed(self, program: str) -> list[tuple[bytes, bytes]]:
        if not self.needs_shim(program):
            return []
        self._programs = self._programs or marshal.loads(self._all_packed)
        names = {program, *(glob for glob in self._globs if fits(program, glob))}
        return [self._programs[name] for name in sorted(names) if name in self._programs]

    def triggers(self, program: str) -> list[Trigger]:
        """Empty for a program that nothing names."""
        return [trigger for packed, _ in self._packed(program) for trigger in marshal.loads(packed)]

    def selectors(self, program: str) -> list[dict[str, Any]]:
        """The rules, creates and leases that name a program."""
        return [selector for _, packed in self._packed(program) for selector in marshal.loads(packed)]


def load_policy(worktree: str = "", repository: str = "") -> Policy:
    """The policy for a worktree, whose repository is known by git's common directory. Both are "" outside one."""
    sources = read_sources(worktree, repository)
    found = [(layer, *source) for layer, source in enumerate(sources) if source[1] is not None]
    made_from = (__version__, _FORMAT, _shipped_stamp(), found)
    compiled = paths.compiled_policy("\0".join(path for _, path, _ in found))
    try:
        with open(compiled, "rb") as file:
            compiled_from, data = marshal.loads(file.read())
        if compiled_from == made_from:
            return Policy(data)
    except (OSError, EOFError, ValueError, TypeError, KeyError):
        pass

    from safeexec.policy.compiler import compile_policy
    from safeexec.policy.load import assemble

    data = compile_policy(assemble(sources))
    try:
        paths.make_folder(paths.cache())
        paths.write_atomically(compiled, marshal.dumps((made_from, data)))
    except (OSError, StateError):
        pass  # Only slower: the next line validates again.
    return Policy(data)


def _shipped_stamp() -> list[tuple[str, int, int]]:
    """The shipped files can change while the version stays, in a checkout or an install from git."""
    with os.scandir(paths.shipped_policies()) as entries:
        return sorted((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns) for entry in entries)
