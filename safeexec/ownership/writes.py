"""Record the files that a line wrote when it closes, for snapshots/history.py to read.

On the start-up path: git is started here only in a worktree that several sessions share.
"""

from __future__ import annotations

import os
import time

from safeexec.errors import GitError
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.objects import ObjectStore
from safeexec.store import counters
from safeexec.store.database import transaction
from safeexec.store.log import EDIT
from safeexec.store.ownership import claims_in
from safeexec.store.snapshots import WriteRecord, add_write
from safeexec.system import paths
from safeexec.worktree.files import changed_since, holds_content, lstat_or_none, read_content
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import IGNORED, Scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.log import LineRecord

_MOST_FILES = 200
_MOST_BYTES = 1_000_000


def note_writes(line: LineRecord, policy: Policy) -> None:
    """Store files as a line left them, in case something else changes them before the next checkpoint."""
    for checkpoint in catalog.of_line(line.id):
        if checkpoint.kind == catalog.CHECKPOINT:
            if os.path.exists(paths.shared_marker(checkpoint.worktree)):
                _note_shared_worktree(line, checkpoint, policy)
            else:
                _store_writes(checkpoint, [*dict.fromkeys(_named_files(line, checkpoint) + _uncommitted(checkpoint))])


def _note_shared_worktree(line: LineRecord, checkpoint: Snapshot, policy: Policy) -> None:
    """Store every file that the line wrote, and report any work of other sessions that it overwrote."""
    repository = Repository(checkpoint.worktree, checkpoint.manifest.git_dir)
    try:
        changes = Scan(repository, policy.files["disposable"]).changes
        written = _store_writes(checkpoint, [name for name, change in changes.items() if change.origin != IGNORED])
        _store_writes(checkpoint, [name for name in _uncommitted(checkpoint) if name not in written])
        saved = checkpoint.manifest.files
        earlier = [
            n
            for n in saved
            if saved[n].origin != IGNORED and changed_since(lstat_or_none(checkpoint.path(n)), checkpoint.at)
        ]
        has_claims = written and claims_in(repository.top)
        if line.kind != EDIT and (earlier or has_claims):
            from safeexec.ownership.overwrites import report_overwrites

            report_overwrites(line, checkpoint, repository, policy, [*earlier, *written][:_MOST_FILES])
    except GitError:
        pass  # The line has broken or removed the repository.


def _named_files(line: LineRecord, checkpoint: Snapshot) -> list[str]:
    top = checkpoint.worktree
    places = NamedFiles(line.command, line.cwd).places()
    return [place[len(top) + 1 :] for place in places if place.startswith(f"{top}/") and os.path.isfile(place)]


def _uncommitted(checkpoint: Snapshot) -> list[str]:
    """Return the files that were uncommitted. If the line reverted or removed one, no later checkpoint says when."""
    manifest = checkpoint.manifest
    return [*(name for name, entry in manifest.files.items() if not entry.is_sqlite), *manifest.deleted]


def _store_writes(checkpoint: Snapshot, names: list[str]) -> list[str]:
    """Store those of these files that the line may have written or deleted, and return their names."""
    store, now = ObjectStore(checkpoint.manifest.store.object_format), time.time()
    deleted = set(checkpoint.manifest.deleted)
    found: list[tuple[str, str, float]] = []
    for name in names:
        path = checkpoint.path(name)
        info = lstat_or_none(path)
        if not info and name not in deleted:
            found.append((name, "", 0))
        elif info and holds_content(info) and changed_since(info, checkpoint.at):
            data = read_content(path, _MOST_BYTES)
            found += [] if data is None else [(name, store.put(data), info.st_ctime)]
        if len(found) == _MOST_FILES:
            break
    if not found:
        return []
    with transaction():
        for name, oid, changed in found:
            add_write(WriteRecord(checkpoint.n, checkpoint.worktree, name, now, oid, changed))
        counters.add_to_counter(counters.STORE_BYTES, store.bytes_added)
    return [name for name, _, _ in found]
