"""Choose what `safeexec undo` puts back, and from which line."""

from __future__ import annotations

import os

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.catalog import Snapshot, repository_now
from safeexec.snapshots.changes import CurrentWorktrees, changes_by_line
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.versions import UNKNOWN_BLOB, Contents
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import LineRecord, find_line
from safeexec.store.snapshot_reports import unrestored_losses
from safeexec.system.git import split_nul
from safeexec.worktree.files import holds_content, is_within, lstat_or_none, parents

# In a loss's `after`, this says to put the file back whatever is there now.
ANYTHING = "*"
# In a loss's `before`, this and a commit stand for a file that is in the commit, so that no snapshot copied it.
COMMITTED = "commit:"
_MOST_LOSSES = 20_000


def require_line(line_id: str) -> LineRecord:
    if line := find_line(line_id):
        return line
    raise SafeexecError(f"there is no line {wording.quote(line_id)}. `safeexec snapshots list` shows the ids")


def latest_line_with_losses(places: list[str], session: str | None, paths: list[str]) -> LineRecord:
    """Return the latest line in or about this folder that lost or replaced something which is not back yet.

    `places` are the folder's path, and those that it had before it was renamed, latest first.
    """
    here = places[0]
    for loss in (loss for place in places for loss in unrestored_losses(place, session, losses.UNDOABLE, _MOST_LOSSES)):
        top = here if loss.worktree in places else loss.worktree
        if not paths or any(is_within(f"{top}/{loss.name}", path) for path in paths):
            return require_line(loss.line)
    whose = "of this session " if session else ""
    raise SafeexecError(
        f"nothing to undo: no line {whose}has lost or replaced work in {wording.quote(paths[0] if paths else here)}. "
        "`safeexec snapshots list` shows what is saved"
    )


def losses_to_undo(line: LineRecord, so_far: list[Loss] | None = None) -> list[Loss]:
    """Return what a line lost or, if nothing, what it replaced. For a running line, pass its losses `so_far`."""
    recorded = losses.of_line(line.id) + (so_far or [])
    restorable = [loss for loss in recorded if loss.fate != losses.UNSAVED]
    gone = [loss for loss in restorable if loss.fate in losses.GONE]
    if found := gone or [loss for loss in restorable if loss.snapshot.kind != catalog.PROBE] or restorable:
        return found
    if recorded:
        raise SafeexecError(f"line {line.id} lost only what was too large to save: {wording.quote(recorded[0].name)}")
    require_snapshots(line)
    raise SafeexecError(
        f"line {line.id} lost nothing. To put files back as they were before it: safeexec undo {line.id} PATH"
    )


def files_before_line(line: LineRecord, paths: list[str]) -> list[Loss]:
    """Return losses that put files back as they were when a line opened.

    A folder stands for the files in it that the line changed, and the saved ones that are missing from it.
    """
    snapshots = require_snapshots(line)
    found: dict[str, Loss] = {}
    recorded = {loss.path: loss for loss in losses.of_line(line.id) if loss.kind == losses.FILE}
    for path in paths:
        holding = [
            snapshot
            for snapshot in snapshots
            if is_within(path, snapshot.worktree) or is_within(snapshot.worktree, path)
        ]
        wanted = _saved_under(holding, path)
        if not holds_content(lstat_or_none(path)) and not any(loss.path == path for loss in wanted):
            wanted = _changed_under(line, holding, path, wanted, set(recorded))
        wanted = wanted or _from_head(holding, path, line.id)
        found.update((loss.path, loss) for loss in wanted)
    for path in found.keys() & recorded.keys():
        found[path].n = recorded[path].n
    return list(found.values())


def require_snapshots(line: LineRecord) -> list[Snapshot]:
    if found := catalog.of_line(line.id):
        return found
    why = "it was read-only" if line.read_only else "it has been pruned, or none could be taken"
    raise SafeexecError(f"line {line.id} has no snapshot: {why}")


def _saved_under(snapshots: list[Snapshot], path: str) -> list[Loss]:
    """Return the saved files at or under a path, newest snapshot first, so that the oldest wins in a merge."""
    return [
        Loss(snapshot, losses.FILE, name, entry.version, ANYTHING, losses.REPLACED)
        for snapshot in reversed(snapshots)
        for name, entry in snapshot.manifest.files.items()
        if is_within(snapshot.path(name), path)
    ]


def _changed_under(
    line: LineRecord, snapshots: list[Snapshot], folder: str, saved: list[Loss], lost: set[str]
) -> list[Loss]:
    """Return the losses for what a line changed in a folder, given the files there that it `saved` and `lost`."""
    changes = changes_by_line(LineFilter(id=line.id), CurrentWorktrees()).get(line.id, [])
    pairs = {one.path: one for one in changes if is_within(one.path, folder) and one.before != UNKNOWN_BLOB}
    found = [one for one in saved if one.path in pairs or one.path in lost or not lstat_or_none(one.path)]
    for snapshot in (one for one in snapshots if one.kind == catalog.CHECKPOINT):
        ours = [one for one in pairs.values() if one.worktree == snapshot.worktree]
        ours = [one for one in ours if one.name not in snapshot.manifest.files]
        if ours and (repository := repository_now(snapshot)):
            Contents(repository).fetch([one.before for one in ours if one.before])
            found += [Loss(snapshot, losses.FILE, one.name, one.old.version, ANYTHING, losses.REPLACED) for one in ours]
    if not found and os.path.isdir(folder):
        raise SafeexecError(f"line {line.id} changed nothing in {wording.quote(folder)}")
    return found


def _from_head(snapshots: list[Snapshot], path: str, line_id: str) -> list[Loss]:
    """Return the loss for a file that no snapshot holds, and that was therefore as HEAD had it, or absent."""
    shown = wording.quote(path)
    checkpoints = [one for one in snapshots if one.kind == catalog.CHECKPOINT and is_within(path, one.worktree)]
    checkpoint = max(checkpoints, key=lambda one: len(one.worktree), default=None)
    repository = repository_now(checkpoint) if checkpoint else None
    if not checkpoint or not repository or not repository.top or os.path.isdir(path):
        raise SafeexecError(f"line {line_id} saved nothing of {shown}")
    name, manifest = repository.name(path), checkpoint.manifest
    for skipped in manifest.skipped.keys() & {name, *parents(name)}:
        raise SafeexecError(f"{shown} was not saved: {manifest.skipped[skipped].note}")
    listed = split_nul(repository.git.attempt("ls-tree", "-z", manifest.head, "--", f":(literal){name}").out)
    if listed and name not in manifest.deleted and listed[0].split()[1] == "blob":
        return [
            Loss(
                checkpoint,
                losses.FILE,
                name,
                f"{listed[0].split()[0]} {COMMITTED}{manifest.head}",
                ANYTHING,
                losses.REPLACED,
            )
        ]
    ignored = not repository.git.attempt("check-ignore", "-q", "--", f"./{name}").status
    if ignored or repository.is_home() or not holds_content(lstat_or_none(path)):
        raise SafeexecError(f"line {line_id} saved nothing of {shown}")
    return [Loss(checkpoint, losses.FILE, name, "", ANYTHING, losses.REPLACED)]
