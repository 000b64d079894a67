"""Find what a line lost, by comparing its snapshots with what is there now.

On the start-up path. This module only compares stamps, so a line that left the saved work alone costs no git call.
lost_files.py and lost_commits.py are loaded when something has changed.
"""

from __future__ import annotations

import os

from safeexec.errors import GitError
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.capture import current_stamp
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.git_state import refs_at_close
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.manifest import Entry
from safeexec.store.log import REWIND, UNDO
from safeexec.store.snapshots import losses_recorded_within
from safeexec.system import paths
from safeexec.system.caller import decode_context
from safeexec.worktree.files import changed_since, lstat_or_none
from safeexec.worktree.refs import STASH, autostashes, refs_changed_since, stashes
from safeexec.worktree.repository import Repository
from safeexec.worktree.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.log import LineRecord

_watched: dict[str, int] = {}


def watch_for_rename(worktree: str) -> None:
    """Hold a worktree's folder open, so that a checkout which is moved as a whole is not taken for lost."""
    if os.access(worktree, os.R_OK):
        _watched[worktree] = os.open(worktree, os.O_RDONLY)


def find_losses(line: LineRecord, policy: Policy, killed: bool = False) -> list[Loss]:
    """Return what became of each saved version that a line changed, except those that its own verbs recorded."""
    if line.kind in (UNDO, REWIND):
        return []  # It recorded its losses before it changed anything.
    by_worktree: dict[tuple[str, bool], list[Snapshot]] = {}
    for snapshot in catalog.of_line(line.id):
        by_worktree.setdefault((snapshot.worktree, not snapshot.manifest.git_dir), []).append(snapshot)
    found = []
    for snapshots in by_worktree.values():
        if not _was_renamed(snapshots[0].worktree):
            lost = _ref_losses(line, snapshots, policy) + _file_losses(line, snapshots, policy, killed)
            if lost and _is_scratch_repository(line, snapshots[0]):
                for loss in (loss for loss in lost if loss.fate == losses.LOST):
                    loss.fate = losses.OWN
            found += lost
    handled = (
        {(one.worktree, one.kind, one.name) for one in losses_recorded_within(line.n, line.id)} if found else set()
    )
    unique = {(_place_of(loss), loss.kind, loss.before): loss for loss in reversed(found)}
    return [loss for loss in reversed(unique.values()) if (loss.snapshot.worktree, loss.kind, loss.name) not in handled]


def _place_of(loss: Loss) -> str:
    """Return the path of a lost file, or a lost ref and its repository, since linked worktrees share refs."""
    return f"{loss.snapshot.manifest.common_dir}:{loss.name}" if loss.kind == losses.REF else loss.path


def _is_scratch_repository(line: LineRecord, first: Snapshot) -> bool:
    """Say whether a checkpoint is of a temporary repository, other than a clone that an earlier line worked in."""
    context, manifest = decode_context(line.context or ""), first.manifest
    if first.kind != catalog.CHECKPOINT or not context or manifest.common_dir == line.repository:
        return False
    if not Workspace(context).is_scratch(first.worktree):
        return False
    has_no_remote = bool(manifest.config_blob) and b"[remote " not in manifest.store.get(manifest.config_blob)
    return has_no_remote or not catalog.checkpoints_before(first.worktree, line.started, 1)


def release_held_files(line: str) -> None:
    """Let go of the large files that were held for a line which has closed, except those that it lost."""
    if os.path.isdir(f"{paths.held_files()}/{line}"):
        from safeexec.snapshots.large_files import release

        release(line, but={loss.before.partition(" ")[2] for loss in losses.of_line(line)})


def _was_renamed(worktree: str) -> bool:
    if worktree not in _watched:
        return False
    folder, info = _watched[worktree], lstat_or_none(worktree)
    return not (info and os.path.samestat(info, os.fstat(folder))) and os.access(".git", os.F_OK, dir_fd=folder)


def _ref_losses(line: LineRecord, snapshots: list[Snapshot], policy: Policy) -> list[Loss]:
    first = snapshots[0]
    if not first.manifest.git_dir:
        return []
    if not any(one.manifest.dropped for one in snapshots) and not _a_ref_may_have_moved(first):
        return []
    from safeexec.snapshots.lost_commits import ref_losses

    return ref_losses(line, snapshots, policy)


def _a_ref_may_have_moved(first: Snapshot) -> bool:
    """Say whether any ref that a snapshot saw may be elsewhere now. A new branch or a switch moves none."""
    repository = Repository(first.worktree, first.manifest.git_dir)
    if not refs_changed_since(repository, first.at) and not _autostash_is_gone(repository, first):
        return False
    if first.kind != catalog.CHECKPOINT or not (present := catalog.repository_now(first)) or not present.top:
        return True
    try:
        return not first.manifest.refs().items() <= refs_at_close(first, present).items()
    except GitError:
        return True


def _autostash_is_gone(repository: Repository, first: Snapshot) -> bool:
    """Say whether a stash went though no ref changed, as when `.git/rebase-merge` is removed."""
    if not changed_since(lstat_or_none(repository.git_dir), first.at):
        return False
    before = {oid for name, oid in first.manifest.refs().items() if name.startswith(STASH)}
    return bool(before and before.difference(stashes(repository), autostashes(repository)))


def _file_losses(line: LineRecord, snapshots: list[Snapshot], policy: Policy, killed: bool) -> list[Loss]:
    first = snapshots[0]
    index_changed = changed_since(lstat_or_none(f"{first.manifest.git_dir}/index"), first.at)
    suspects: list[tuple[Snapshot, str, str, Entry]] = []
    for snapshot in snapshots:
        files = snapshot.manifest.files
        changed = {name for name, entry in files.items() if _has_changed(snapshot, name, entry)}
        suspects += [(snapshot, losses.FILE, name, files[name]) for name in sorted(changed)]
        for name, entry in snapshot.manifest.staged.items() if index_changed else ():
            if name in changed or name not in files or files[name].oid != entry.oid:
                suspects.append((snapshot, losses.STAGED, name, entry))
    saved_since = {name for snapshot in snapshots for name in snapshot.manifest.files}
    skipped = first.manifest.skipped
    unsaved = [name for name in skipped.keys() - saved_since if _has_changed(first, name, skipped[name])]
    if not suspects and not unsaved:
        return []
    from safeexec.snapshots.lost_files import FileFates, SavedVersion, unsaved_losses

    found = FileFates(line, first, [SavedVersion(*suspect) for suspect in suspects], policy, killed).losses()
    return found + (unsaved_losses(line, snapshots, sorted(unsaved)) if unsaved else [])


def _has_changed(snapshot: Snapshot, name: str, entry: Entry) -> bool:
    path = snapshot.path(name)
    return current_stamp(path, entry) != entry.stamp if entry.stamp else not os.path.lexists(path)
