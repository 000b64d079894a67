"""Save files and staged versions, within the limits. On the start-up path."""

import os
import time

from safeexec import wording
from safeexec.snapshots import sqlite_files
from safeexec.snapshots.manifest import SQLITE, Entry, Manifest, stamp_of
from safeexec.snapshots.objects import ObjectStore
from safeexec.system.git import join_lines
from safeexec.worktree.files import changed_since, holds_content, lstat_or_none, parents, read_content
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import IGNORED, Change

MB = 1_000_000
# Ends the stamp of a file that changed within the clock tick in which it was read. Such a stamp never matches.
_UNSURE = ":?"
_CROWD = 100
_MERGING_COMMITS = ("MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "rebase-merge", "rebase-apply")


def current_stamp(path: str, entry: Entry) -> str:
    """Return the stamp that a file would get now, to compare with the one in its entry."""
    if entry.is_sqlite:
        return sqlite_files.unit_stamp(path)
    info = lstat_or_none(path)
    return stamp_of(info) if info else ""


def _crowds(names: list[str]) -> dict[str, list[int]]:
    """Map each file to how many share each of its folders, outermost first, and then its folder and its suffix.

    Sorted by these, a source file comes before a heap of data, wherever the two lie. A small number counts as none.
    """
    groups = {
        name: [*reversed(parents(name)), f"{os.path.dirname(name)}/*{os.path.splitext(name)[1]}"] for name in names
    }
    sizes: dict[str, int] = {}
    for group in (group for several in groups.values() for group in several):
        sizes[group] = sizes.get(group, 0) + 1
    return {name: [sizes[one] for one in several if sizes[one] > _CROWD] for name, several in groups.items()}


class Capture:
    """Saves files and builds their manifest. What it cannot save goes into `manifest.skipped`, with the reason.

    `known` are entries from an earlier snapshot, so that files which have not changed need not be read.
    """

    def __init__(
        self,
        repository: Repository,
        limits: dict[str, float],
        known: dict[str, Entry] | None = None,
        object_format: str = "",
    ) -> None:
        self.repository, self._limits, self._known = repository, limits, known or {}
        self.started = time.time()
        self.manifest = Manifest(ObjectStore(object_format or repository.object_format()))
        self.manifest.git_dir, self.manifest.common_dir = repository.git_dir, repository.common_dir
        self._bytes = 0

    def add_files(
        self, changes: dict[str, Change], ignored_limit: str = "file_mb", named: set[str] | None = None
    ) -> None:
        """Save files: tracked ones first and ignored ones last, each smallest first, so that a limit costs least.

        Of too many files, those in a crowd come last. `ignored_limit` is not for those in or under a `named` path.
        """
        found = []
        for name, change in self._with_whole_databases(changes).items():
            info = lstat_or_none(self.repository.path(name))
            if info and holds_content(info):
                found.append((change.origin == IGNORED, not change.head, info.st_size, name, change, info))
            else:
                self.manifest.deleted.append(name)
        found.sort(key=lambda one: one[:4])
        if (
            len(found) > self._limits["snapshot_files"]
            or sum(one[2] for one in found) > self._limits["snapshot_mb"] * MB
        ):
            crowds = _crowds([one[3] for one in found])
            found.sort(key=lambda one: (one[1], crowds[one[3]]))
        for ignored, _, _, name, change, info in found:
            is_named = ignored and named and not named.isdisjoint([name, *parents(name)])
            self._add_file(name, change, info, ignored_limit if ignored and not is_named else "file_mb")

    def newly_skipped(self, previous: Manifest | None) -> list[str]:
        """Return the paths that were left out, unless the `previous` snapshot had cause to say so already."""
        if not previous:
            return list(self.manifest.skipped)
        # Once a folder is past a limit, each new file there pushes out another.
        full = {(os.path.dirname(name), one.note) for name, one in previous.skipped.items() if one.note[:4] == "past"}
        # A large ignored file is saved only for the lines that name it.
        most = self._limits["ignored_file_mb"] * MB
        return [
            name
            for name, entry in self.manifest.skipped.items()
            if name not in previous.skipped
            and (os.path.dirname(name), entry.note) not in full
            and not (name in previous.files and previous.files[name].size > most and "ignored_file_mb" in entry.note)
        ]

    def _with_whole_databases(self, changes: dict[str, Change]) -> dict[str, Change]:
        """Replace each SQLite journal file among the changes with its database."""
        whole = dict(changes)
        for name, change in changes.items():
            if (main := sqlite_files.database_of(name)) and sqlite_files.is_database(self.repository.path(main)):
                del whole[name]
                whole.setdefault(main, change)
        return whole

    def _add_file(self, name: str, change: Change, info: os.stat_result, size_limit: str) -> None:
        entry = Entry(f"{info.st_mode:o}", "", self._base(change), change.origin, stamp_of(info))
        entry.note = self._over_limit(info.st_size, size_limit) or self._save(name, entry, info)
        if not entry.oid:
            self.manifest.skipped[name] = entry
            return
        self._bytes += info.st_size
        self.manifest.files[name] = entry

    def _base(self, change: Change) -> str:
        """Return the committed blobs that a file is compared with.

        A conflict's sides count only in a merge of commits. After `stash pop` or `checkout --merge`, the other side is
        itself uncommitted work.
        """
        from_commits = change.sides and self.repository.has(*_MERGING_COMMITS)
        return ",".join(filter(None, change.sides)) if from_commits else change.head

    def _over_limit(self, size: int, size_limit: str) -> str:
        """Return the reason why a file of this size cannot be saved, or "" if it can."""
        if size > self._limits[size_limit] * MB:
            return f"{wording.size(size)}, over limits.{size_limit} = {self._limits[size_limit]:g}"
        if self._bytes + size > self._limits["snapshot_mb"] * MB:
            return f"past limits.snapshot_mb = {self._limits['snapshot_mb']:g}"
        if len(self.manifest.files) >= self._limits["snapshot_files"]:
            return f"past limits.snapshot_files = {self._limits['snapshot_files']:g}"
        return ""

    def _save(self, name: str, entry: Entry, info: os.stat_result) -> str:
        """Store a file's content, fill in the entry's `oid`, and return the entry's note."""
        path, store, known = self.repository.path(name), self.manifest.store, self._known.get(name)
        unchanged = known and known.stamp == (sqlite_files.unit_stamp(path) if known.is_sqlite else entry.stamp)
        if known and unchanged and store.has(known.oid):
            entry.oid, entry.stamp = known.oid, known.stamp
            return known.note
        note, most = "", self._limits["file_mb"] * MB
        data = read_content(path, most)
        if data is None:
            return "could not be read"
        if data.startswith(sqlite_files.MAGIC):
            note, entry.stamp = f"{SQLITE} {self.started:.0f}", sqlite_files.unit_stamp(path)
            data = sqlite_files.read_database(path, self._limits["snapshot_mb"] * MB)
            if data is None:
                return "a database that kept changing while it was read"
        if changed_since(info, self.started):
            entry.stamp += _UNSURE
        entry.oid = store.put(data, replaces=known.oid if known else "")
        return note

    def add_staged(self, changes: dict[str, Change]) -> None:
        """Save the staged versions. The repository has these blobs too, but its gc may remove them."""
        staged = {name: change for name, change in changes.items() if change.staged}
        store = self.manifest.store
        wanted = [change.index for change in staged.values() if not store.has(change.index)]
        for data in self.repository.git.blobs(self._that_fit(wanted)).values():
            store.put(data)
        for name, change in staged.items():
            entry = Entry(change.index_mode, change.index, change.head, change.origin)
            if store.has(change.index):
                self.manifest.staged[name] = entry
            else:
                entry.oid, entry.note = "", "its staged version is over the limits"
                self.manifest.skipped.setdefault(name, entry)

    def _that_fit(self, oids: list[str]) -> list[str]:
        """Return the blobs that fit within the limits, and count them against those limits."""
        if not oids:
            return []
        fitting = []
        asked = join_lines(oids[: int(self._limits["snapshot_files"])])
        for row in self.repository.git.run("cat-file", "--batch-check", stdin=asked).text.split("\n"):
            oid, *_, size = row.split()
            if size.isdigit() and not self._over_limit(int(size), "file_mb"):
                self._bytes += int(size)
                fitting.append(oid)
        return fitting
