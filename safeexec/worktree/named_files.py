"""Guess which files a line's text names, without parsing it. On the start-up path."""

import os
import stat

from safeexec.records import cached_property
from safeexec.shell.lexer import flat_words, rough_commands, rough_words
from safeexec.worktree.files import is_compiled_program, lstat_or_none, parents
from safeexec.worktree.gitignore import glob_matches

_MOST_PLACES = 200
_LONGEST_GLOB = 200
# A glob stands for its whole folder if that has more entries than this.
_MOST_LISTED = 2000
_MOST_ALTERNATIVES = 64
_ROOTED = ("/", "~", "$")
# These may destroy any file that they name. The second group destroys only the last.
_DESTROYERS = frozenset(
    "rm mv unlink shred truncate tee dd sponge trash rename ssh-keygen -delete --delete -i --in-place -pi".split()  # noqa: SIM905
)
_COPIERS = frozenset(("cp", "install", "ln", "rsync", "scp"))
_EDIT_IN_PLACE = frozenset(("sed", "gsed", "perl"))


class NamedFiles:
    """The words of a line that started in `cwd`, read as paths."""

    def __init__(self, text: str, cwd: str) -> None:
        self.words = rough_words(text)
        self._text, self._cwd = text, cwd
        self._tails = {"/" + os.path.normpath(word).replace("../", "").lstrip("/") for word in self.words if word}

    def names(self, path: str) -> bool:
        """Say whether a word is an ending of this absolute path. Any ending counts, as the line may `cd`."""
        is_ending = any(path[at:] in self._tails for at, char in enumerate(path) if char == "/")
        return is_ending or path in self._rooted

    @cached_property
    def _rooted(self) -> set[str]:
        """The paths of the words that start at the home or at a variable."""
        return {os.path.normpath(_expand(word)) for word in self.words if word.startswith(("~", "$"))}

    def names_folder_of(self, worktree: str, name: str) -> bool:
        return any(self.names(f"{worktree}/{folder}") for folder in parents(name))

    def has_glob_for(self, name: str) -> bool:
        """Say whether the last part of a word with `*` in it matches a file's own name."""
        return bool(self._globs_for(name.rpartition("/")[2]))

    def spells_out(self, name: str) -> bool:
        """Say whether a glob leaves open only a file's number or extension, as `try*.py` does for `try2.py`."""
        own_name = name.rpartition("/")[2]
        stem = os.path.splitext(own_name)[0].rstrip("0123456789_-")
        return bool(stem) and any(glob.startswith(stem) for glob in self._globs_for(own_name))

    def singles_out(self, name: str, others: list[str]) -> bool:
        """Say whether a glob that starts with plain text matches a file's own name, and that of none of the others."""
        globs = [glob for glob in self._globs_for(name.rpartition("/")[2]) if glob[0] not in "*?["]
        return any(not any(glob_matches(glob, other.rpartition("/")[2]) for other in others) for glob in globs)

    def _globs_for(self, own_name: str) -> list[str]:
        globs = [word.rpartition("/")[2] for word in self.words if "*" in word and len(word) < _LONGEST_GLOB]
        return [glob for glob in globs if glob_matches(glob, own_name)]

    def places(self) -> list[str]:
        """Return the absolute paths that the words may stand for, following `cd` roughly."""
        return list(dict.fromkeys(path for _, path in self._resolved))

    @cached_property
    def _resolved(self) -> list[tuple[str, str]]:
        """Each word, with a path that it may stand for."""
        found: dict[tuple[str, str], None] = {}
        here, previous = self._cwd, ""
        goes_home = "cd" in self.words and " cd ; " in f" {' '.join(flat_words(self._text))} "
        for word in self.words:
            is_wanted = len(found) < _MOST_PLACES or (word.startswith(_ROOTED) and len(found) < 2 * _MOST_PLACES)
            if is_wanted and word and not word.startswith("-") and "\0" not in word and len(word) < 1000:
                for text in _alternatives(_expand(word)):
                    path = os.path.normpath(os.path.join(here, text))
                    found[word, path] = None
                    if previous in ("cd", "pushd") and os.path.isdir(path):
                        here = path
                    elif previous == "cd" and goes_home:
                        here = _expand("~")
            previous = word
        return [(word, path) for word, path in found if path.startswith("/")]  # A deleted folder has no path.

    def reached(self, only_destroyed: bool = False) -> list[str]:
        """Return the real paths of the files and folders that the words lead to now, through globs and links.

        With `only_destroyed`, take only the words that a step plainly removes or overwrites.
        """
        words = self._destroyed_words if only_destroyed else None
        places = dict.fromkeys(path for word, path in self._resolved if words is None or word in words)
        for place in places.keys() - self._reached_from.keys():
            self._reached_from[place] = _real_paths(_matches(place))
        return list(dict.fromkeys(path for place in places for path in self._reached_from[place]))

    @cached_property
    def _reached_from(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _destroyed_words(self) -> set[str]:
        found: set[str] = set()
        for step in rough_commands(self._text.replace(">|", ">")):
            before, *redirected = step.replace(">>", "<").split(">")
            found.update(word for target in redirected for word in rough_words(target)[:1])
            words = rough_words(before)
            names = {word.rpartition("/")[2] for word in words}
            names -= {"-i"} if names.isdisjoint(_EDIT_IN_PLACE) else set()
            if not names.isdisjoint(_DESTROYERS):
                found.update(words)
            elif not names.isdisjoint(_COPIERS):
                found.add(words[-1])
        return found


def _expand(word: str) -> str:
    """Put in the home for `~`, and the values of the variables that this process has."""
    if word.partition("/")[0] == "~":
        word = os.environ.get("HOME", "~") + word[1:]
    expanded, *pieces = word.split("$")
    for piece in pieces:
        if piece.startswith("{"):
            inside, _, rest = piece[1:].partition("}")
            name, _, default = inside.partition(":-")
            name = name.partition(":?")[0]
        else:
            end = next((at for at, char in enumerate(piece) if not (char.isalnum() or char == "_")), len(piece))
            name, default, rest = piece[:end], "", piece[end:]
        value = (os.environ.get(name) if name.isidentifier() else "") or default
        expanded += value + rest if value else f"${piece}"
    return expanded


def _alternatives(word: str) -> list[str]:
    """Expand braces, as in `notes.{md,txt}`."""
    start, _, rest = word.partition("{")
    inside, closed, end = rest.partition("}")
    if not closed or "," not in inside or word.count("{") > 4:
        return [word]
    return [start + one + tail for one in inside.split(",") for tail in _alternatives(end)][:_MOST_ALTERNATIVES]


def _matches(place: str) -> list[str]:
    """Return the paths that a place with globs matches. From a name that is not known yet, it means its folder."""
    if not any(sign in place for sign in "*?]$") or os.path.lexists(place):
        return [place]
    found = [""]
    whole: list[str] = []
    for name in place.split("/")[1:]:
        if "$" in name:
            return whole + found
        if len(name) > _LONGEST_GLOB or not any(sign in name for sign in "*?]"):
            found = [f"{folder}/{name}" for folder in found]
            continue
        listings = {folder: _listed(folder) for folder in found[:_MOST_PLACES]}
        whole += found[_MOST_PLACES:] + [folder for folder, names in listings.items() if len(names) > _MOST_LISTED]
        found = [
            f"{folder}/{one}"
            for folder, names in listings.items()
            for one in sorted(names)
            if (one[0] != "." or name[0] == ".") and glob_matches(name, one)
        ][:_MOST_LISTED]
    return found + whole


def _listed(folder: str) -> list[str]:
    try:
        with os.scandir(folder or "/") as listing:
            return [entry.name for _, entry in zip(range(_MOST_LISTED + 1), listing, strict=False)]
    except (OSError, ValueError):
        return []


def _real_paths(paths: list[str]) -> list[str]:
    """Return where these files, folders and links really are, and what each link leads to.

    Compiled programs are left out, or `.venv/bin/python` would lead each line to wherever Python is installed.
    """
    found, real_folders = [], {}
    for path in paths:
        if not (info := lstat_or_none(path)) or (info.st_mode & stat.S_IXUSR and is_compiled_program(path)):
            continue
        folder, name = os.path.split(path)
        if folder not in real_folders:
            real_folders[folder] = os.path.realpath(folder)
        if stat.S_ISREG(info.st_mode) or stat.S_ISDIR(info.st_mode) or stat.S_ISLNK(info.st_mode):
            found.append(os.path.join(real_folders[folder], name))
        if stat.S_ISLNK(info.st_mode) and (os.path.isfile(path) or os.path.isdir(path)):
            found.append(os.path.realpath(path))
    return found
