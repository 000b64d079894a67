"""Which untracked and ignored files a tool can make again. On the start-up path."""

import os

from safeexec.state import paths
from safeexec.worktree.files import parents
from safeexec.worktree.patterns import Patterns

_CACHE_NAMES = ("__pycache__", "node_modules")
_CACHE_TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")
# jj rewrites these files at every command. It is not a cache folder, since a git directory in it may hold commits.
_JJ_STATE = "/.jj"


def is_cache_folder(path: str) -> bool:
    """Unmistakably generated, whether or not git ignores it."""
    return os.path.basename(path) in _CACHE_NAMES or any(os.path.exists(f"{path}/{tag}") for tag in _CACHE_TAGS)


class Disposable:
    def __init__(self, top: str, patterns: list[str]) -> None:
        self._top, self._patterns = top, Patterns(patterns)
        self._state_home = os.path.realpath(paths.state_home())  # A snapshot must not hold the snapshots.
        self._caches: dict[str, bool] = {}

    def in_cache(self, name: str, is_folder: bool = False) -> bool:
        for folder in [name, *parents(name)] if is_folder else parents(name):
            if folder not in self._caches:
                path = f"{self._top}/{folder}"
                self._caches[folder] = is_cache_folder(path) or path == self._state_home or path.endswith(_JJ_STATE)
            if self._caches[folder]:
                return True
        return False

    def if_ignored(self, name: str, is_folder: bool = False) -> bool:
        return self.in_cache(name, is_folder) or self._patterns.matches(name, is_folder)
