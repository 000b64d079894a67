"""Find changes to the files that decide whether, and how, an agent is guarded."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass
from fnmatch import fnmatchcase

from safeexec.snapshots.changes import ChangesByLine
from safeexec.snapshots.lost_files import version_on_disk
from safeexec.snapshots.versions import VersionPair
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import LineRecord
from safeexec.store.review import writing_line_during, writing_lines_containing
from safeexec.system import paths
from safeexec.worktree.files import TICK, lstat_or_none
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import object_format_of

_REMOVERS = {"rm", "mv", "unlink", "-delete"}


@dataclass(frozen=True)
class WatchedSettings:
    """The coding clients' settings files, as patterns within a worktree or the home folder.

    `moved_by` has environment variables, each with the folder of the home folder that it moves.
    """

    of_clients: tuple[str, ...]
    moved_by: dict[str, str]

    @property
    def patterns(self) -> tuple[str, ...]:
        return (".safeexec.toml", *self.of_clients)


@dataclass
class AlteredSettings:
    """A changed settings file.

    `line` is the latest line to change it, and `undo` is the first, if its snapshot can put the file back.
    """

    path: str
    line: str
    how: str
    undo: str = ""


def altered_settings(
    lines: LineFilter, changes: ChangesByLine, worktrees: list[str], watched: WatchedSettings
) -> list[AlteredSettings]:
    """Return the settings files that the lines changed and that have not been changed back."""
    history: dict[str, list[tuple[str, VersionPair]]] = {}
    for line, files in changes.items():
        for one in files:
            if any(fnmatchcase(f"/{one.name}", f"*/{pattern}") for pattern in watched.patterns):
                history.setdefault(one.path, []).append((line, one))
    found = [
        AlteredSettings(path, steps[-1][0], "changed" if steps[-1][1].after else "removed", steps[0][0])
        for path, steps in history.items()
        if not _is_as_before(steps[0][1])
    ]
    others = [path for path in _known_places(worktrees, watched) if path not in history]
    return found + list((_by_name(lines, others) | _by_time(lines, others)).values())


def _is_as_before(first: VersionPair) -> bool:
    now = version_on_disk(first.path, object_format_of(first.before)).partition(" ")[2]
    return now == first.before


def _known_places(worktrees: list[str], watched: WatchedSettings) -> list[str]:
    found = [paths.user_policy(), *glob.glob(f"{glob.escape(paths.trusted_policies())}/*")]
    folders = [(folder, "") for folder in (paths.user_home(), *worktrees)]
    folders += [(os.environ[name], moved) for name, moved in watched.moved_by.items() if os.environ.get(name)]
    for folder, moved in folders:
        for pattern in (pattern.removeprefix(moved) for pattern in watched.patterns if pattern.startswith(moved)):
            found += glob.glob(f"{glob.escape(folder)}/{pattern}") if "*" in pattern else [f"{folder}/{pattern}"]
    return list(dict.fromkeys(found))


def _by_time(lines: LineFilter, places: list[str]) -> dict[str, AlteredSettings]:
    """Find the files whose last change fell within a line. No checkpoint covers the home folder."""
    found = {}
    for path in places:
        info = lstat_or_none(os.path.realpath(path))
        if info and (line := writing_line_during(lines, info.st_mtime, info.st_mtime + TICK)):
            found[path] = AlteredSettings(path, line, "changed while this line ran")
    return found


def _by_name(lines: LineFilter, places: list[str]) -> dict[str, AlteredSettings]:
    """Find the files in the home folder that a line named.

    Times alone would miss them, since a removal has no time and a later change hides an earlier one.
    """
    home = (f"{paths.user_home()}/.", f"{paths.config_home()}/")
    places = [path for path in places if path.startswith(home)]
    signs = {os.path.basename(os.path.dirname(path)) for path in places}
    found: dict[str, AlteredSettings] = {}
    for line in writing_lines_containing(lines, signs):
        found |= {one.path: one for one in _named_in(line, places)}
    return found


def _named_in(line: LineRecord, places: list[str]) -> list[AlteredSettings]:
    naming = NamedFiles(line.command, line.cwd)
    named, removes = naming.places(), not _REMOVERS.isdisjoint(naming.words)
    found = []
    for path in named:
        if path in places or (removes and any(os.path.dirname(place) == path for place in places)):
            info = lstat_or_none(path)
            if info and path in places and info.st_ctime >= line.started - TICK:
                found.append(AlteredSettings(path, line.id, "named by this line, and changed since"))
            elif not info and removes:
                found.append(AlteredSettings(path, line.id, "named by this line, and gone"))
    return found
