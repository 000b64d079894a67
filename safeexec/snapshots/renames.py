"""Find a checkout that was renamed or moved after its snapshots were taken, so that work goes back into it."""

import os

from safeexec.errors import StateError
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.store.snapshot_reports import last_snapshot_of_each_worktree
from safeexec.worktree.files import is_within
from safeexec.worktree.repository import Repository, identity_of, is_git_dir, repository_at

_MOST_SIBLINGS = 1000


def _is_same(snapshot: Snapshot, found: Repository | None, copied_too: bool = False) -> bool:
    """Say whether a worktree is the one of a snapshot. A move to another file system makes a copy, with new inodes."""
    manifest = snapshot.manifest
    if not found or found.git_dir[len(found.common_dir) :] != manifest.git_dir[len(manifest.common_dir) :]:
        return False
    now = identity_of(found.common_dir)
    return now == manifest.identity or (copied_too and now.partition(":")[2] == manifest.identity.partition(":")[2])


def _has_left(snapshot: Snapshot) -> bool:
    """Say whether a snapshot's checkout is no longer at its path. One that has only lost its `.git` is still there."""
    if not snapshot.manifest.identity or snapshot.worktree == snapshot.manifest.git_dir:
        return False
    found = repository_at(snapshot.worktree)
    return not _is_same(snapshot, found) if found else not os.path.lexists(snapshot.worktree)


def _likely_places(snapshot: Snapshot, moved: dict[str, str]) -> list[str]:
    """Return where a checkout may be now: inside another that has moved, where git has it, or beside where it was."""
    old, common_dir = snapshot.worktree, snapshot.manifest.common_dir
    places = [new + old[len(top) :] for top, new in moved.items() if is_within(old, top)]
    places += [one.top for one in Repository("", common_dir).worktrees()] if is_git_dir(common_dir) else []
    parent = os.path.dirname(old)
    names = os.listdir(parent)[:_MOST_SIBLINGS] if os.path.isdir(parent) and os.access(parent, os.R_OK) else []
    return places + [os.path.realpath(f"{parent}/{name}") for name in names]


def follow_renames(snapshots: list[Snapshot], here: Repository | None) -> None:
    """Have this process see each snapshot where its checkout is now. `here` is the caller's worktree."""
    moved: dict[str, str] = {}
    for old, snapshot in sorted({one.worktree: one for one in snapshots}.items()):
        if not _has_left(snapshot):
            continue
        found = next(
            (one for one in map(repository_at, _likely_places(snapshot, moved)) if _is_same(snapshot, one)), None
        )
        if not found and not os.path.lexists(old) and _is_same(snapshot, here, copied_too=True):
            found = here
        if found:
            moved[old] = found.top
            catalog.relocate(old, snapshot.manifest.identity, found)


def earlier_paths(here: Repository) -> list[str]:
    """Return the paths under which a worktree has snapshots from before it was renamed."""
    found = []
    for snapshot in map(Snapshot, last_snapshot_of_each_worktree()):
        try:
            if not os.path.lexists(snapshot.worktree) and _is_same(snapshot, here):
                found.append(snapshot.worktree)
        except StateError:
            continue
    return found
