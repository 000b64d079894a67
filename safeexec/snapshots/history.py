"""Tell which line changed which file, from the checkpoints and the lines that ran at the time."""

from __future__ import annotations

import time

from safeexec.snapshots import catalog, losses
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Entry
from safeexec.store.log import find_line, overlapping
from safeexec.worktree.files import TICK, is_within, parents
from safeexec.worktree.gitignore import glob_matches
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import repository_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.log import LineRecord


def concurrent_lines(line: LineRecord, worktree: str) -> list[tuple[LineRecord, NamedFiles]]:
    """A line in another worktree counts only if it names a place in this one."""
    others = [(row, NamedFiles(row.command, row.cwd)) for row in overlapping(line, time.time())]
    return [(row, naming) for row, naming in others if row.worktree == worktree or _reaches(row, naming, worktree)]


def _reaches(row: LineRecord, naming: NamedFiles, worktree: str) -> bool:
    # Agents often keep their own worktrees inside the main one.
    own = row.worktree if is_within(row.worktree or "", worktree) else None
    return any(is_within(place, worktree) and not (own and is_within(place, own)) for place in naming.places())


_LINES_BACK = 300
_SCRATCH = (".log", ".out", ".tmp", ".bak", ".orig", ".rej", ".pid")


class Authorship:
    """Questions about the files as they were when `line` opened. Where the record is unclear, the answer is no."""

    def __init__(self, line: LineRecord, worktree: str) -> None:
        self._line, self._worktree = line, worktree
        self._naming = NamedFiles(line.command, line.cwd)
        self._checkpoints = catalog.checkpoints_before(worktree, line.started, _LINES_BACK)
        self._lines: dict[str, tuple[LineRecord, NamedFiles] | None] = {}
        self._tracked_folders: dict[str, bool] = {}

    def is_scratch(self, name: str, entry: Entry) -> bool:
        """The session made it and now names it, or it is a program's output that nobody has touched since."""
        if entry.written >= self._line.started and not self._was_there(name):
            return not entry.base and self._names(name)
        writer = self._writer(entry)
        if writer and writer[0].command == self._line.command:
            return True
        if entry.base:
            return False
        if writer and self._overwrote(writer[0], name, entry):
            return self._names(name)
        return self.began(name, entry) and (self._names(name) or self._is_output(name, writer))

    def began(self, name: str, entry: Entry, before: float = float("inf")) -> bool:
        """Whether a line of this session created the file, or made its first uncommitted change."""
        for checkpoint in (one for one in self._checkpoints if one.at < before):
            earlier = _entry(checkpoint, name)
            if not earlier:
                return self._wrote_afresh(checkpoint, name, entry)
            entry = earlier
        return False

    def _was_there(self, name: str) -> bool:
        checkpoint = catalog.checkpoint_of(self._line.id, self._worktree)
        return not checkpoint or bool(_entry(checkpoint, name))

    def _wrote_afresh(self, checkpoint: Snapshot, name: str, entry: Entry) -> bool:
        if not (found := self._ours(checkpoint)):
            return False
        line, naming = found
        sources = [(other, saved) for other, saved in checkpoint.manifest.files.items() if saved.oid == entry.oid]
        from_others_work = not all(self.began(*source, before=checkpoint.at) for source in sources[:1])
        if from_others_work or ("git" in naming.words and "stash" in naming.words):
            return False
        if entry.written < checkpoint.at - TICK:  # `mv` keeps the time of writing
            return bool(sources) and not sources[0][1].base
        # A background job goes on writing its log after the line has ended.
        return bool(entry.written <= (line.ended or 0) or naming.names(checkpoint.path(name)))

    def _writer(self, entry: Entry) -> tuple[LineRecord, NamedFiles] | None:
        checkpoint = next((one for one in self._checkpoints if one.at - TICK <= entry.written), None)
        found = self._ours(checkpoint) if checkpoint else None
        return found if found and entry.written <= (found[0].ended or 0) else None

    def _ours(self, checkpoint: Snapshot) -> tuple[LineRecord, NamedFiles] | None:
        if checkpoint.line not in self._lines:
            line = find_line(checkpoint.line)
            self._lines[checkpoint.line] = None
            if line and line.session == self._line.session and line.ended:
                self._lines[checkpoint.line] = line, NamedFiles(line.command, line.cwd)
        return self._lines[checkpoint.line]

    def _overwrote(self, writer: LineRecord, name: str, entry: Entry) -> bool:
        earlier = losses.of_line(writer.id)
        return any((loss.name, loss.after) == (name, entry.version) and loss.fate in losses.GONE for loss in earlier)

    def _is_output(self, name: str, writer: tuple[LineRecord, NamedFiles] | None) -> bool:
        return writer is not None and not writer[1].names(f"{self._worktree}/{name}")

    def _names(self, name: str) -> bool:
        """By its own name, by a folder that holds nothing committed, or, for a log or the like, by a glob."""
        base_name = name.rpartition("/")[2]
        globs = [word.rpartition("/")[2] for word in self._naming.words if "*" in word and len(word) < 200]
        return (
            self._naming.names(f"{self._worktree}/{name}")
            or (name.endswith(_SCRATCH) and any(glob_matches(glob, base_name) for glob in globs))
            or any(self._naming.names(f"{self._worktree}/{up}") and not self._is_tracked(up) for up in parents(name))
        )

    def _is_tracked(self, folder: str) -> bool:
        if folder not in self._tracked_folders:
            repository = repository_at(self._worktree)
            self._tracked_folders[folder] = not repository or bool(repository.git.resolve(f"HEAD:{folder}"))
        return self._tracked_folders[folder]


def _entry(checkpoint: Snapshot, name: str) -> Entry | None:
    manifest = checkpoint.manifest
    # A file under a folder that was too large to walk may have been there.
    skipped = (manifest.skipped.get(path) for path in (name, *parents(name)))
    return manifest.files.get(name) or next(filter(None, skipped), None)
