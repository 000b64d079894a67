"""Match paths against patterns as git does for .gitignore. On the start-up path, so without `re` or `fnmatch`."""

import os

from safeexec.records import cached_property

_SPECIAL = frozenset("*?[\\")
# The members of each POSIX class, as the two ends of each range.
_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "blank": "  \t\t",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "  \t\n\r\r",
    "upper": "AZ",
    "xdigit": "09AFaf",
}


class Patterns:
    """The lines of a .gitignore file at the top of a worktree."""

    def __init__(self, patterns: list[str]) -> None:
        self._texts = patterns

    @cached_property
    def _last_first(self) -> "list[_Pattern]":
        return [_Pattern(text) for text in reversed(self._texts) if not text.startswith("#")]

    def matches(self, path: str, is_folder: bool = False) -> bool:
        """Return whether git would ignore the path. As in git, `!` cannot take back a file in a folder that matches."""
        return any(
            next((not pattern.negated for pattern in self._last_first if pattern.matches(*level)), False)
            for level in _levels(path, is_folder)
        )

    def matches_unless_negated(self, path: str, is_folder: bool = False) -> bool:
        """Match as `matches` does, but let a later `!` take back any file, and all that is in a folder."""
        levels = _levels(path, is_folder)
        for pattern in self._last_first:
            for names, is_a_folder in levels:
                if pattern.matches(names, is_a_folder):
                    return not pattern.negated
        return False


def literal_pattern(name: str) -> str:
    """Return the pattern that matches this path from the top, and no other."""
    escaped = "".join(f"\\{char}" if char in _SPECIAL else char for char in name)
    return f"/{escaped[:-1]}\\ " if escaped.endswith(" ") else f"/{escaped}"


def _levels(path: str, is_folder: bool) -> list[tuple[list[str], bool]]:
    """Return each folder above a path, and then the path, as its names and whether it is a folder."""
    names = _as_bytes(path).strip("/").split("/")
    return [(names[:depth], is_folder or depth < len(names)) for depth in range(1, len(names) + 1)]


def _as_bytes(text: str) -> str:
    """Return one character for each byte of the text, since git's `?` and `[...]` match single bytes."""
    return text if text.isascii() else os.fsencode(text).decode("latin-1")


class _Pattern:
    def __init__(self, text: str) -> None:
        text = _without_trailing_spaces(_as_bytes(text))
        self.negated, self._folders_only = text.startswith("!"), text.endswith("/")
        text = text.removeprefix("!").removesuffix("/")
        self._anchored, self._is_literal = "/" in text, _SPECIAL.isdisjoint(text)
        self._globs = _split_at_slashes(text.removeprefix("/")) if self._anchored else [text]

    def matches(self, names: list[str], is_folder: bool) -> bool:
        """Return whether the pattern matches this very path, whatever it says of the folders above it."""
        if self._folders_only and not is_folder:
            return False
        if not self._anchored:
            return names[-1] == self._globs[0] if self._is_literal else glob_matches(self._globs[0], names[-1])
        reached = {0}  # How many of the names the globs so far can have matched.
        for at, glob in enumerate(self._globs, 1):
            if glob.startswith("**") and not glob.strip("*"):
                is_last = at == len(self._globs)
                reached = set(range(min(reached) + is_last, len(names) + 1))
            else:
                reached = {count + 1 for count in reached if count < len(names) and glob_matches(glob, names[count])}
            if not reached:
                return False
        return len(names) in reached


def _without_trailing_spaces(text: str) -> str:
    stripped = text.rstrip(" ")
    last_is_escaped = (len(stripped) - len(stripped.rstrip("\\"))) % 2
    return text[: len(stripped) + last_is_escaped]


def _split_at_slashes(pattern: str) -> list[str]:
    """Split a pattern into a glob for each name. A slash within brackets does not split it, but an escaped one does."""
    globs, at = [""], 0
    while at < len(pattern):
        end = at + 1 + (pattern[at] == "\\")
        if pattern[at] == "[":
            end = _read_brackets(pattern, at)[0] or len(pattern)
        if pattern[at:end] in ("/", "\\/"):
            globs.append("")
        else:
            globs[-1] += pattern[at:end]
        at = end
    return globs


def glob_matches(pattern: str, name: str) -> bool:
    """Return whether one file name matches a glob with `*`, `?`, brackets and backslash escapes."""
    if pattern[:1] == "*" and _SPECIAL.isdisjoint(pattern[1:]):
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
    """Return where the pattern goes on if its piece at `at` matches the character, or else 0."""
    piece = pattern[at : at + 1]
    if piece == "\\":
        return at + 2 if pattern[at + 1 : at + 2] == char else 0
    if piece == "[":
        end, ranges = _read_brackets(pattern, at)
        is_member = any(low <= char <= high for low, high in zip(ranges[::2], ranges[1::2], strict=True))
        return end if is_member != pattern.startswith(("!", "^"), at + 1) else 0
    return at + 1 if piece in ("?", char) else 0


def _read_brackets(pattern: str, start: int) -> tuple[int, str]:
    """Return where the brackets at `start` end, and the two ends of each range in them.

    They end at 0 if they are not closed or name an unknown class. git's pattern then matches nothing.
    """
    first = at = start + 1 + pattern.startswith(("!", "^"), start + 1)
    ranges = low = ""
    while at < len(pattern) and (pattern[at] != "]" or at == first):
        if pattern.startswith("[:", at) and (inside := pattern[at + 2 :].partition("]")[0]).endswith(":"):
            if inside[:-1] not in _CLASSES:
                return 0, ""
            ranges, low, at = ranges + _CLASSES[inside[:-1]], "", at + len(inside) + 3
            continue
        ends_a_range = bool(low) and pattern[at] == "-" and pattern[at + 1 : at + 2] not in ("", "]")
        at += ends_a_range
        at += pattern[at] == "\\"
        char, at = pattern[at : at + 1], at + 1
        ranges, low = (ranges + low + char, "") if ends_a_range else (ranges + char * 2, char)
    return (at + 1, ranges) if at < len(pattern) else (0, "")
