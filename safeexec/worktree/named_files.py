"""Guess which files a line's text names, without parsing it. On the start-up path."""

import os

from safeexec.shell.lexer import rough_words
from safeexec.worktree.files import parents
from safeexec.worktree.gitignore import glob_matches

_MOST_PLACES = 200
_LONGEST_GLOB = 200


class NamedFiles:
    """The words of a line that started in `cwd`, read as paths."""

    def __init__(self, text: str, cwd: str) -> None:
        self.words = rough_words(text)
        self._cwd = cwd
        self._tails = {"/" + os.path.normpath(word).replace("../", "").lstrip("/") for word in self.words if word}

    def names(self, path: str) -> bool:
        """Say whether a word is an ending of this absolute path. Any ending counts, as the line may `cd`."""
        return any(path[at:] in self._tails for at, char in enumerate(path) if char == "/")

    def names_folder_of(self, worktree: str, name: str) -> bool:
        return any(self.names(f"{worktree}/{folder}") for folder in parents(name))

    def has_glob_for(self, name: str) -> bool:
        """Say whether the last part of a word with `*` in it matches a file's own name."""
        globs = [word.rpartition("/")[2] for word in self.words if "*" in word and len(word) < _LONGEST_GLOB]
        return any(glob_matches(glob, name.rpartition("/")[2]) for glob in globs)

    def places(self) -> list[str]:
        """Return the absolute paths that the words may stand for, following `cd` roughly."""
        found: dict[str, None] = {}
        here, previous = self._cwd, ""
        for word in self.words:
            if word and not word.startswith("-") and "\0" not in word and len(word) < 1000:
                path = os.path.normpath(os.path.join(here, _expand(word)))
                found[path] = None
                if previous in ("cd", "pushd") and os.path.isdir(path):
                    here = path
            if len(found) >= _MOST_PLACES:
                break
            previous = word
        return [path for path in found if path.startswith("/")]  # A deleted folder has no path.


def _expand(word: str) -> str:
    first, slash, rest = word.partition("/")
    if first == "~" or first.startswith("$"):
        return os.environ.get("HOME" if first == "~" else first.strip("${}"), first) + slash + rest
    return word
