"""Tell whether a session made a file, or only edited one that was there before. On the start-up path."""

import os

from safeexec.errors import StateError
from safeexec.records import cached_property
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Entry
from safeexec.store.log import LineRecord, find_line, writing_times
from safeexec.system.paths import user_home
from safeexec.worktree.files import TICK, is_within, parents
from safeexec.worktree.named_files import NamedFiles


class Origins:
    """The lines of a session, up to the running `line` that `started` at some moment."""

    def __init__(self, session: str, line: str, started: float) -> None:
        self._session, self._running = session, (line, started, float("inf"))
        self._snapshots: dict[str, list[Snapshot]] = {}

    def maker_of(self, path: str, moment: float) -> str | None:
        """Return the id of the line that made a file which was created or written at a moment, or None if none did.

        `sed -i` and many editors create a file anew. So if the line of that moment had saved the file first, the
        question passes to that earlier version.
        """
        for line, start, end in self._lines:
            if start <= moment + TICK <= end + TICK:
                if not (earlier := self._saved_by(line, path)):
                    return line
                moment = earlier.written
        return None

    @cached_property
    def _lines(self) -> list[tuple[str, float, float]]:
        """Each line's id, start and end, newest first."""
        try:
            return [self._running, *writing_times(self._session)]
        except StateError:
            return [self._running]

    def _saved_by(self, line: str, path: str) -> Entry | None:
        """Return a file's entry from when a line opened, if it has one."""
        try:
            if line not in self._snapshots:
                self._snapshots[line] = [one for one in catalog.of_line(line) if one.kind in catalog.AT_OPENING]
            for snapshot in (one for one in self._snapshots[line] if is_within(path, one.worktree)):
                name, manifest = path[len(snapshot.worktree) :].lstrip("/"), snapshot.manifest
                if entry := manifest.files.get(name) or manifest.skipped.get(name):
                    return entry
        except StateError:
            pass
        return None


class OwnOutsideFiles:
    """Says which files under `folder`, in no repository, a line's session could destroy without being told so."""

    def __init__(self, line: LineRecord, folder: str) -> None:
        self._line, self._folder = line, folder
        self._named = NamedFiles(line.command, line.cwd)
        self._origins = Origins(line.session, line.id, line.started)
        self._makers: dict[str, tuple[str, NamedFiles, set[str]]] = {}

    def began(self, name: str, entry: Entry) -> bool:
        return self._maker(os.path.join(self._folder, name), entry) is not None

    def is_scratch(self, name: str, entry: Entry) -> bool:
        """Say whether the session made a file and now names it, or it is a program's output."""
        path = os.path.join(self._folder, name)
        if not (maker := self._maker(path, entry)):
            return False
        command, named = maker
        is_named = any(map(self._named.names, [path, *parents(path)])) or self._named.has_glob_for(name)
        return is_named or command == self._line.command or not named.names(path)

    def _maker(self, path: str, entry: Entry) -> tuple[str, NamedFiles] | None:
        """Return the text of the line that made a file. It counts only if its checkpoint would have held the file."""
        line_id = self._origins.maker_of(path, entry.written)
        if not line_id:
            return None
        if line_id not in self._makers:
            line = find_line(line_id)
            command, cwd = (line.command, line.cwd) if line else ("", "")
            named = NamedFiles(command, cwd)
            self._makers[line_id] = command, named, {cwd, *named.places(), *named.reached()} - {self._home}
        command, named, seen = self._makers[line_id]
        return None if seen.isdisjoint([path, *parents(path)]) else (command, named)

    @cached_property
    def _home(self) -> str:
        return os.path.realpath(user_home())
