"""Work out what each line changed, and what several lines changed in all: every file's version before and after.

worktree_history.py follows the checkpoints, and history.py says which line best explains a write.
"""

from __future__ import annotations

from functools import partial

from safeexec.errors import GitError
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.capture import current_stamp
from safeexec.snapshots.large_files import HELD
from safeexec.snapshots.lost_files import version_on_disk
from safeexec.snapshots.manifest import Entry, Manifest, stamp_of
from safeexec.snapshots.sqlite_files import database_of
from safeexec.snapshots.versions import UNKNOWN_BLOB, Blob, Contents, VersionPair, is_ignored, manifest_or_none
from safeexec.snapshots.worktree_history import WorktreeHistory
from safeexec.store.line_filter import LineFilter
from safeexec.store.snapshot_reports import git_changes_of, losses_of, snapshots_of, writes_of
from safeexec.store.snapshots import SnapshotRecord
from safeexec.worktree.files import holds_content, lstat_or_none
from safeexec.worktree.repository import policy_for, repository_at
from safeexec.worktree.scan import Scan

ChangesByLine = dict[str, list[VersionPair]]


class CurrentWorktrees:
    """Reads each worktree's policy and uncommitted changes as they are now, once."""

    def __init__(self) -> None:
        self._scans: dict[str, Scan | None] = {}
        self._policies: dict[str, Policy] = {}

    def policy(self, worktree: str) -> Policy:
        if worktree not in self._policies:
            repository = repository_at(worktree) if worktree else None
            self._policies[worktree] = policy_for(repository)
        return self._policies[worktree]

    def scan(self, worktree: str) -> Scan | None:
        """Return a worktree's uncommitted changes, or None if it is gone or git cannot read it."""
        if worktree not in self._scans:
            self._scans[worktree] = None
            if repository := repository_at(worktree):
                policy = self.policy(worktree)
                try:
                    scan = Scan(repository, policy.files["disposable"])
                except GitError:
                    return None
                scan.walk_ignored(scan.ignored_folders, policy.limits["ignored_files"])
                self._scans[worktree] = scan
        return self._scans[worktree]

    def manifest(self, worktree: str, latest: Manifest, until: float) -> Manifest | None:
        """List a worktree as a checkpoint would, without saving anything or reading what was written after `until`."""
        if not (scan := self.scan(worktree)):
            return None
        now = Manifest(latest.store)
        now.head, known = scan.head, latest.skipped | latest.files
        for name, change in scan.changes.items():
            path, earlier = scan.repository.path(name), known.get(name)
            if not (info := lstat_or_none(path)) or not holds_content(info):
                now.deleted.append(name)
            elif earlier and earlier.stamp == current_stamp(path, earlier):
                now.files[name] = earlier
            elif not database_of(name):
                oid = version_on_disk(path, latest.store.object_format).split()[-1] if info.st_ctime <= until else ""
                now.files[name] = Entry(f"{info.st_mode:o}", oid, change.head, change.origin, stamp_of(info))
        return now


def histories_of(lines: LineFilter, current: CurrentWorktrees) -> list[WorktreeHistory]:
    """Return what the matching lines did in each worktree that is still there, as far back as there are snapshots."""
    by_worktree: dict[str, list[SnapshotRecord]] = {}
    for snapshot in snapshots_of(lines):
        if snapshot.kind == catalog.CHECKPOINT:
            by_worktree.setdefault(snapshot.worktree, []).append(snapshot)
    writes, git_changes = writes_of(lines), git_changes_of(lines)
    return [
        WorktreeHistory(repository, ours, writes, git_changes, partial(current.manifest, top))
        for top, ours in by_worktree.items()
        if (repository := repository_at(top))
    ]


def changes_by_line(
    lines: LineFilter, current: CurrentWorktrees, histories: list[WorktreeHistory] | None = None
) -> ChangesByLine:
    """Return what each matching line changed, oldest line first. Pass the lines' `histories` if they are at hand."""
    snapshots = {snapshot.n: snapshot for snapshot in snapshots_of(lines)}
    found: dict[str, dict[str, VersionPair]] = {snapshot.line: {} for snapshot in snapshots.values()}
    for history in histories_of(lines, current) if histories is None else histories:
        for line, files in history.files.items():
            found.setdefault(line, {}).update((pair.path, pair) for pair in files.values())
    watched = {(one.line, one.worktree) for one in snapshots.values() if one.kind == catalog.CHECKPOINT}
    for loss in losses_of(lines):
        if loss.kind != losses.FILE or loss.before == loss.after or not (snapshot := snapshots.get(loss.snapshot)):
            continue
        manifest = manifest_or_none(snapshot.manifest)
        ignored = is_ignored(manifest.files.get(loss.name) if manifest else None)
        pair = VersionPair(loss.worktree, loss.name, "", "", ignored)
        # Where the checkpoints say nothing of a file, its loss is the only record of the change.
        is_needed = loss.fate in losses.GONE or (loss.line, loss.worktree) not in watched
        if is_needed and snapshot.kind != catalog.PROBE and loss.fate != losses.OTHER_WRITER:
            before = loss.before.partition(HELD)[0] + UNKNOWN_BLOB if HELD in loss.before else loss.before
            found[loss.line].setdefault(pair.path, pair.between(Blob.parse(before), Blob.parse(loss.after)))
    return {line: [files[path] for path in sorted(files)] for line, files in found.items() if files}


def runs_by_file(changes: ChangesByLine) -> dict[str, list[VersionPair]]:
    """Map each path to its changes, oldest first. Those with nobody else's change between them are joined."""
    found: dict[str, list[VersionPair]] = {}
    for pair in (pair for pairs in changes.values() for pair in pairs):
        runs = found.setdefault(pair.path, [])
        if runs and runs[-1].after == pair.before and runs[-1].new.git_mode == pair.old.git_mode:
            pair = runs.pop().then(pair)
        runs += [pair] * pair.is_change
    return {path: found[path] for path in sorted(found) if found[path]}


def net_changes(changes: ChangesByLine) -> dict[VersionPair, list[str]]:
    """Map each file that some lines left changed to those lines.

    The pair goes from the file before the first of them to what it would be had nobody else changed it meanwhile.
    """
    by_path: dict[str, list[str]] = {}
    for line, pairs in changes.items():
        for pair in pairs:
            by_path.setdefault(pair.path, []).append(line)
    found = {}
    for path, (net, *later) in runs_by_file(changes).items():
        repository = repository_at(net.worktree) if later else None
        for run in later:
            merged = Contents(repository).merge(net.name, net.new, run.old, run.new, force=True) if repository else None
            net = net.then(run).between(net.old, merged or run.new)
        if net.is_change:
            found[net] = by_path[path]
    return found
