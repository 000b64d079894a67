"""Save all of a worktree's uncommitted work before a line runs. On the start-up path."""

import time

from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog
from safeexec.snapshots.capture import MB, Capture, current_stamp
from safeexec.snapshots.databases import database_of
from safeexec.snapshots.manifest import Entry, Manifest
from safeexec.snapshots.store import pruning_lock
from safeexec.snapshots.unpushed import add_unpushed
from safeexec.worktree.naming import Naming
from safeexec.worktree.refs import REMOTES, finish_reading_refs, start_reading_refs
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import IGNORED, Scan

# A server writes to its database all day. Unless the line names it, a copy this young is good enough.
DATABASE_SECONDS = 30


class Checkpoint:
    """`unsaved` are the names that it does not hold as they are now, and `newly_skipped` those not yet reported."""

    def __init__(self, line: str, repository: Repository, policy: Policy, naming: Naming) -> None:
        started = time.time()
        reading_refs = start_reading_refs(repository, REMOTES.rstrip("/"))
        scan = Scan(repository, policy.files["disposable"])
        refs = finish_reading_refs(repository, reading_refs)
        cut = scan.walk_ignored(scan.ignored_folders, policy.limits["ignored_files"])
        self.repository, self.scan = repository, scan
        with pruning_lock():
            previous = _previous(repository, started)
            known = previous.files if previous else {}
            recent = {name: entry for name, entry in known.items() if self._is_recent(name, entry, scan, naming)}
            capture = Capture(repository, policy.limits, known)
            capture.add_files(
                {name: change for name, change in scan.changes.items() if not _belongs(name, recent)}, "ignored_file_mb"
            )
            capture.add_staged(scan.changes)
            manifest = capture.manifest
            manifest.files.update(recent)
            manifest.head = scan.head
            manifest.set_refs({name: oid for name, oid in refs.items() if not name.startswith(REMOTES)})
            add_unpushed(repository, refs, manifest, previous, policy.limits["file_mb"] * MB)
            reason = f"more ignored files than limits.ignored_files = {policy.limits['ignored_files']:g}"
            manifest.skipped.update((folder, Entry("40000", "", "", IGNORED, "", reason)) for folder in cut)
            self.snapshot = catalog.publish(line, catalog.CHECKPOINT, started, repository.top, manifest)
        self.unsaved = [*manifest.skipped, *(name for name, entry in manifest.files.items() if entry.is_sqlite)]
        self.newly_skipped = [name for name in manifest.skipped if not previous or name not in previous.skipped]

    def _is_recent(self, name: str, entry: Entry, scan: Scan, naming: Naming) -> bool:
        if not entry.is_sqlite or name not in scan.changes:
            return False
        path = self.repository.path(name)
        same_file = current_stamp(path, entry).split(":")[3:4] == [str(entry.inode)]
        return same_file and time.time() - float(entry.note.split()[1]) < DATABASE_SECONDS and not naming.names(path)


def _belongs(name: str, databases: dict[str, Entry]) -> bool:
    return bool(databases) and (name in databases or database_of(name) in databases)


def _previous(repository: Repository, moment: float) -> Manifest | None:
    try:
        return next((one.manifest for one in catalog.checkpoints_before(repository.top, moment, 1)), None)
    except StateError:
        return None  # It would only have saved time.
