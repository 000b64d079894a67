"""Match paths against patterns in .gitignore syntax. On the start-up path, so without `re` or `fnmatch`."""

import os

from safeexec.system import paths
from safeexec.worktree.files import parents

_WILD = frozenset("*?[\\")


class Patterns:
    """A path matches when it, or a folder above it, does. The last pattern that matches decides; `!` negates."""

    def __init__(self, patterns: list[str]) -> None:
        self._rules = [_Rule(pattern) for pattern in reversed(patterns) if pattern.strip("!/ ")]

    def matches(self, path: str, is_folder: bool = False) -> bool:
        parts = path.strip("/").split("/")
        return next((not rule.negated for rule in self._rules if rule.matches(parts, is_folder)), False)


class _Rule:
    def __init__(self, pattern: str) -> None:
        self.negated = pattern.startswith("!")
        pattern = pattern.removeprefix("!")
        self.folders_only = pattern.endswith("/")
        self.anchored = "/" in pattern.rstrip("/")
        self.parts = pattern.strip("/").split("/")
        self.literal = _WILD.isdisjoint(pattern)

    def matches(self, parts: list[str], is_folder: bool) -> bool:
        if self.folders_only and not is_folder:
            parts = parts[:-1]
        if self.anchored:
            return _starts_with(parts, self.parts)
        if self.literal:
            return self.parts[0] in parts
        return any(glob_matches(self.parts[0], part) for part in parts)


def _starts_with(parts: list[str], patterns: list[str]) -> bool:
    if not patterns or not parts:
        return not patterns
    if patterns[0] == "**":
        return any(_starts_with(parts[skip:], patterns[1:]) for skip in range(len(parts)))
    return glob_matches(patterns[0], parts[0]) and _starts_with(parts[1:], patterns[1:])


def glob_matches(pattern: str, name: str) -> bool:
    """Whether one file name matches `*`, `?`, `[a-z]` and `\\` escapes."""
    if pattern[:1] == "*" and _WILD.isdisjoint(pattern[1:]):
        return name.endswith(pattern[1:])
    at = done = 0
    star = None
    while done < len(name):
        if pattern[at : at + 1] == "*":
            at += 1
            star = (at, done)
        elif after := _match_one(pattern, at, name[done]):
            at, done = after, done + 1
        elif star:
            at, done = star = (star[0], star[1] + 1)
        else:
            return False
    return not pattern[at:].strip("*")


def _match_one(pattern: str, at: int, char: str) -> int:
    """Where the pattern goes on if its piece at `at` matches the character, else 0."""
    piece = pattern[at : at + 1]
    if piece == "\\":
        return at + 2 if pattern[at + 1 : at + 2] == char else 0
    if piece == "[":
        negated = pattern[at + 1 : at + 2] in ("!", "^")
        start = at + 1 + negated
        if (end := pattern.find("]", start + 1)) > 0:
            return end + 1 if _in_class(pattern[start:end], char) != negated else 0
    return at + 1 if piece in ("?", char) else 0


def _in_class(members: str, char: str) -> bool:
    while members:
        is_range = len(members) > 2 and members[1] == "-"
        if members[0] <= char <= members[2 if is_range else 0]:
            return True
        members = members[3 if is_range else 1 :]
    return False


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
