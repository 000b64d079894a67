"""Make a linked worktree again, when an undo puts back its branch or its files."""

import os

from safeexec.snapshots import catalog, losses
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.restore_refs import NO_HOOKS, check_out_deleted_files
from safeexec.system.paths import write_atomically
from safeexec.worktree.refs import HEADS, head_ref
from safeexec.worktree.repository import Repository, is_git_dir


def removed_worktrees(wanted: list[Loss]) -> list[Snapshot]:
    """Return the checkpoints of the linked worktrees that are gone, and whose files or branch are wanted back."""
    found = []
    for one in catalog.of_line(wanted[0].snapshot.line) if wanted else ():
        manifest = one.manifest
        if one.kind != catalog.CHECKPOINT or manifest.git_dir == manifest.common_dir or os.path.lexists(one.worktree):
            continue
        if manifest.head and any(_belongs_to(loss, one) for loss in wanted):
            found.append(one)
    return found


def _belongs_to(loss: Loss, checkpoint: Snapshot) -> bool:
    if loss.kind != losses.REF:
        return loss.snapshot.worktree == checkpoint.worktree
    manifest = checkpoint.manifest
    return loss.snapshot.manifest.common_dir == manifest.common_dir and loss.name == manifest.branch != "HEAD"


def recreate_worktree(checkpoint: Snapshot) -> None:
    """Check a worktree out again: on its branch, or detached if another worktree has that now."""
    top, manifest = checkpoint.worktree, checkpoint.manifest
    if os.path.lexists(top):  # It came back with its detached HEAD.
        return
    if is_git_dir(manifest.git_dir) and not any(one.git_dir == manifest.git_dir for one in _worktrees(checkpoint)):
        # Only the folder was removed. git still has its index, with whatever was staged.
        os.makedirs(top)
        write_atomically(f"{top}/.git", os.fsencode(f"gitdir: {manifest.git_dir}\n"), 0o644)
        check_out_deleted_files(Repository(top, manifest.git_dir), manifest)
        return
    git, branch = Repository("", manifest.common_dir).git, manifest.branch.removeprefix(HEADS)
    if not manifest.branch.startswith(HEADS) or manifest.branch in map(head_ref, _worktrees(checkpoint)):
        where = ["--detach", top, manifest.head]
    else:
        where = [top, branch] if git.resolve(manifest.branch) else ["-b", branch, top, manifest.head]
    git.run(*NO_HOOKS, "worktree", "add", "-q", *where)
    for path in map(checkpoint.path, manifest.deleted):
        if os.path.isfile(path) and os.path.realpath(path) == path:
            os.unlink(path)


def _worktrees(checkpoint: Snapshot) -> list[Repository]:
    return Repository("", checkpoint.manifest.common_dir).worktrees()
