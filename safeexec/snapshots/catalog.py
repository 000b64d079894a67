"""Publish snapshots and look them up. A snapshot goes by the id of the line that took it. On the start-up path."""

from __future__ import annotations

import os

from safeexec.errors import StateError
from safeexec.snapshots.manifest import Manifest, load_manifest
from safeexec.store import snapshots
from safeexec.store.counters import BYTES_TO_PACK, STORE_BYTES, add_to_counter
from safeexec.store.database import transaction
from safeexec.store.snapshots import SnapshotRecord
from safeexec.worktree.repository import Repository, identity_of, is_git_dir

# A checkpoint holds all of a worktree's uncommitted work. The others hold only what one step put at risk:
# a probe is what the line itself wrote, and a late snapshot holds commits that were found dropped afterwards.
CHECKPOINT, STEP, PROBE, LATE = "checkpoint", "step", "probe", "late"
# This holds the files in one folder outside any repository that a line could reach when it opened.
OUTSIDE = "outside"
AT_OPENING = (CHECKPOINT, OUTSIDE)
_loaded: dict[str, Manifest] = {}
_relocated: dict[str, tuple[str, Repository]] = {}


class Snapshot:
    """A published snapshot, whose manifest is read when it is first needed."""

    def __init__(self, record: SnapshotRecord) -> None:
        self.n, self.line, self.kind, self.at = record.n, record.line, record.kind, record.at
        self.worktree, self.manifest_id = record.worktree, record.manifest
        identity, now = _relocated.get(self.worktree, ("", None))
        if now and self.manifest.identity == identity:
            self.worktree, self.manifest.git_dir, self.manifest.common_dir = now.top, now.git_dir, now.common_dir

    @property
    def manifest(self) -> Manifest:
        if self.manifest_id not in _loaded:
            _loaded[self.manifest_id] = load_manifest(self.manifest_id)
        return _loaded[self.manifest_id]

    def path(self, name: str) -> str:
        return f"{self.worktree.rstrip('/')}/{name}"


def relocate(worktree: str, identity: str, now: Repository) -> None:
    """Have the snapshots that are looked up from now on stand for a worktree at its new path."""
    _relocated[worktree] = identity, now


def publish(line: str, kind: str, at: float, worktree: str, manifest: Manifest) -> Snapshot:
    """Save a manifest and list it in the database. The caller must hold `pruning_lock`."""
    manifest.identity = identity_of(manifest.common_dir) if manifest.common_dir else ""
    oid = manifest.save()
    _loaded[oid] = manifest
    with transaction():
        add_to_counter(STORE_BYTES, manifest.store.bytes_added)
        add_to_counter(BYTES_TO_PACK, manifest.store.bytes_to_pack)
        return Snapshot(snapshots.add_snapshot(line, kind, at, worktree, oid))


def of_line(line: str) -> list[Snapshot]:
    """Return a line's snapshots, oldest first."""
    return [Snapshot(record) for record in snapshots.snapshots_of_line(line)]


def checkpoint_of(line: str, worktree: str) -> Snapshot | None:
    return next((one for one in of_line(line) if (one.kind, one.worktree) == (CHECKPOINT, worktree)), None)


def checkpoints_before(worktree: str, moment: float, most: int) -> list[Snapshot]:
    """Return a worktree's checkpoints up to a moment, newest first."""
    return [Snapshot(record) for record in snapshots.latest_checkpoints(worktree, moment, most)]


def manifest_before(worktree: str, moment: float) -> Manifest | None:
    """Return the last checkpoint's manifest, or None if it cannot be read. Use it only as a hint that saves time."""
    try:
        return next((one.manifest for one in checkpoints_before(worktree, moment, 1)), None)
    except StateError:
        return None


def repository_now(snapshot: Snapshot) -> Repository | None:
    """Return a snapshot's repository as it is now: with no `top` if the worktree is gone, or None if all of it is."""
    manifest = snapshot.manifest
    if is_git_dir(manifest.git_dir) and os.path.isdir(snapshot.worktree) and snapshot.worktree != manifest.git_dir:
        return Repository(snapshot.worktree, manifest.git_dir)
    return Repository("", manifest.common_dir) if is_git_dir(manifest.common_dir) else None
