"""The installed programs that a policy's rules, creates and leases name, and so get shims. On the start-up path."""

import marshal
import os

from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.system import paths
from safeexec.system.run import find_programs, is_shim_folder

_known: dict[str, list[str]] = {}


def installed_programs(policy: Policy) -> list[str]:
    search = f"{policy.stamp}:{os.environ.get('PATH')}"
    if search not in _known:
        _known[search] = _installed(policy)
    return _known[search]


def _installed(policy: Policy) -> list[str]:
    """Remembered for as long as no folder on PATH changes, so that the cost does not grow with the rules."""
    folders = [folder for folder in os.environ.get("PATH", os.defpath).split(":") if folder.startswith("/")]
    stamps = [_changed_at(folder) for folder in folders]
    remembered = paths.installed_programs(":".join([policy.stamp, *folders]))
    try:
        with open(remembered, "rb") as file:
            then, names = marshal.loads(file.read())
        if then == stamps:
            return list(names)
    except (OSError, EOFError, ValueError, TypeError):
        pass
    named = {name for folder in folders for name in _listed(folder) if policy.needs_shim(name)} - {"safeexec"}
    names = sorted(name for name in named if find_programs(name, ":".join(folders)))
    try:
        paths.make_folder(paths.cache())
        paths.write_atomically(remembered, marshal.dumps((stamps, names)))
    except (OSError, StateError):
        pass  # Only slower: the next line looks again.
    return list(names)


def _changed_at(folder: str) -> tuple[int, int] | None:
    try:
        info = os.stat(folder)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns


def _listed(folder: str) -> list[str]:
    try:
        return [] if is_shim_folder(folder) else os.listdir(folder)
    except OSError:
        return []
