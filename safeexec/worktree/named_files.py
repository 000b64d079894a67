"""Which files a line's text names. On the start-up path."""

import os

from safeexec.shell.lexer import rough_words

_MOST_PLACES = 200


class NamedFiles:
    def __init__(self, text: str, cwd: str) -> None:
        self.words = rough_words(text)
        self._cwd = cwd
        self._tails = {"/" + os.path.normpath(word).replace("../", "").lstrip("/") for word in self.words if word}

    def names(self, path: str) -> bool:
        """Whether a word is an ending of this absolute path. The line may change directory, so any ending counts."""
        return any(path[at:] in self._tails for at, char in enumerate(path) if char == "/")

    def places(self) -> list[str]:
        """The absolute paths that the words may stand for, following `cd` roughly."""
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
