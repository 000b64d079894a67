"""Save the files outside any repository that a line may reach, before it runs.

Unlike a worktree's checkpoint, such a snapshot is partial: a file that it lacks may have been there all the same.
"""

import os
import time

from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog
from safeexec.snapshots.capture import Capture
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Entry, Manifest
from safeexec.snapshots.objects import pruning_lock
from safeexec.store.snapshots import latest_snapshot
from safeexec.worktree.files import is_folder, lstat_or_none, parents
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.outside import Outside, OutsideWalk
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import IGNORED, UNTRACKED, Change

# With one of these, a line that names the home may reach anything in it.
_SWEEPING = ("-delete", "--delete", "-exec", "xargs")


class OutsideCheckpoint:
    """Saves some real `paths`, and the folder `project` if there is one. It publishes one snapshot for each folder.

    `newly_skipped` pairs each of the `snapshots` with the names that it left out and the one before it did not.
    `repositories` are those in the folders that the line plainly destroys. An edit tool destroys all of its `paths`.
    """

    def __init__(
        self, line: str, outside: Outside, policy: Policy, named: NamedFiles, paths: list[str], project: str, edit: bool
    ) -> None:
        self._line, self._policy, self._started = line, policy, time.time()
        self.snapshots: list[Snapshot] = []
        self.newly_skipped: list[tuple[Snapshot, list[str]]] = []
        destroyed = set(paths if edit else named.reached(only_destroyed=True))
        paths = paths + _landing_places([path for path in paths if outside.is_vast(path)], named, destroyed)
        paths = [path for path in paths if outside.may_hold_work(path)]
        sweeps = any(word.startswith(_SWEEPING) for word in named.words)
        folders = [
            one for one in paths if is_folder(one) and (not outside.is_vast(one) or (sweeps and one == outside.home))
        ]
        walk = OutsideWalk(outside, policy.files["disposable"], policy.limits["outside_files"])
        for path in paths:
            is_secret = outside.is_credential(path) and path not in destroyed
            has_content = not is_folder(path) and (info := lstat_or_none(path)) and info.st_size
            if has_content and not is_secret and not walk.disposable.if_outside(path[1:]):
                walk.files[path] = None
        walk.add([folder for folder in folders if folder in destroyed and folder != outside.home], True)
        self.repositories = list(walk.repositories)
        walk.add([folder for folder in folders if folder != project or sweeps])
        self.repositories = list(walk.repositories) if sweeps else self.repositories
        changes = dict.fromkeys(walk.files, Change(UNTRACKED))
        if project and not outside.is_vast(project):
            folders.append(project)
            walk.add([project])
        # As with ignored files, those that the line does not name have the lower limit on size.
        changes = dict.fromkeys(walk.files, Change(IGNORED)) | changes
        self._publish(changes, list(walk.cut), {*folders})

    def _publish(self, changes: dict[str, Change], cut: list[str], folders: set[str]) -> None:
        """Save each file under the outermost of the `folders` that holds it, or else under its own folder."""
        tops: dict[str, str] = {}
        groups: dict[str, dict[str, Change]] = {}
        for folder in {*map(os.path.dirname, changes), *cut}:
            tops[folder] = next((one for one in reversed([folder, *parents(folder)]) if one in folders), folder)
            groups[tops[folder]] = {}
        for path, change in changes.items():
            top = tops[os.path.dirname(path)]
            groups[top][path[len(top) :].lstrip("/")] = change
        limits = self._policy.limits
        reason = f"more files than limits.outside_files = {limits['outside_files']:g}"
        with pruning_lock():
            for top in sorted(groups, key=lambda one: len(groups[one])):
                previous = _previous_manifest(top)
                capture = Capture(Repository(top, ""), limits, previous.files if previous else None, "sha1")
                capture.add_files(groups[top], "ignored_file_mb")
                manifest = capture.manifest
                for folder in (folder for folder in cut if tops[folder] == top):
                    manifest.skipped[folder[len(top) + 1 :] or "."] = Entry("40000", "", "", IGNORED, "", reason)
                self.snapshots.append(catalog.publish(self._line, catalog.OUTSIDE, self._started, top, manifest))
                if names := capture.newly_skipped(previous):
                    self.newly_skipped.append((self.snapshots[-1], names))


def _landing_places(folders: list[str], named: NamedFiles, destroyed: set[str]) -> list[str]:
    """Return what `cp notes.txt ~` may overwrite, in folders that are too large to save whole."""
    names = {os.path.basename(word.rstrip("/")) for word in named.words} - {"", ".", ".."}
    paths = [os.path.join(folder, name) for folder in folders if folder in destroyed for name in sorted(names)]
    return [os.path.realpath(path) for path in paths if "\0" not in path and os.path.exists(path)]


def _previous_manifest(top: str) -> Manifest | None:
    try:
        record = latest_snapshot(top, catalog.OUTSIDE)
        return Snapshot(record).manifest if record else None
    except StateError:
        return None  # The previous manifest only saves time.
