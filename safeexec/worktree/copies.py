"""Look for a file's exact bytes in other files. On the start-up path."""

import os

from safeexec.worktree.files import lstat_or_none, parents, read_content, real_location


def named_copies(places: list[str], name: str) -> list[str]:
    """Where `cp` or `mv` would have put a file, given the places that a line names."""
    parts = name.split("/")
    endings = ["/".join(parts[at:]) for at in range(len(parts))]
    folders = [place for place in places if os.path.isdir(place)]
    return [*places, *(f"{folder}/{ending}" for folder in folders for ending in endings)]


class Copies:
    """Files that may hold a copy, except those under `doomed`."""

    def __init__(self, paths: list[str], doomed: list[str] | None = None) -> None:
        self._doomed = set(doomed or ())
        self._by_size: dict[int, list[str]] = {}
        for path in paths:
            if path not in self._doomed and (info := lstat_or_none(path)):
                self._by_size.setdefault(info.st_size, []).append(path)
        self._hashes: dict[int, dict[int, str]] = {}

    def hold(self, data: bytes, also: list[str]) -> bool:
        """`also` are more paths to try for this one file."""
        size = len(data)
        if size not in self._hashes:
            self._hashes[size] = {
                hash(read_content(path, size)): path for path in self._spared(self._by_size.get(size, []))
            }
        likely = [path for path in also if (info := lstat_or_none(path)) and info.st_size == size]
        if match := self._hashes[size].get(hash(data)):
            likely.append(match)
        return any(read_content(path, size) == data for path in self._spared(likely))

    def _spared(self, paths: list[str]) -> list[str]:
        return [path for path in map(real_location, paths) if self._doomed.isdisjoint([path, *parents(path)])]


def added_by(patch: bytes) -> dict[str, set[bytes]]:
    """For each path in a unified diff, the lines that it adds, as `content.lines_of` has them."""
    found: dict[str, set[bytes]] = {}
    for section in patch.split(b"\n+++ ")[1:]:
        header, *rows = section.split(b"\n")
        name = os.fsdecode(header.partition(b"\t")[0]).removeprefix("b/")
        found.setdefault(name, set()).update(row[1:].strip() for row in rows if row.startswith(b"+"))
    return found
