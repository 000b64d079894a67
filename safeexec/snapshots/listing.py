"""List the snapshots for `safeexec snapshots list`."""

from dataclasses import dataclass
from itertools import islice

from safeexec.snapshots import catalog, losses
from safeexec.snapshots.renames import earlier_paths
from safeexec.store.snapshot_reports import SnapshotGroup, snapshot_groups
from safeexec.worktree.repository import Repository


@dataclass
class ListedSnapshot:
    """One line's snapshots in one worktree. The fields are those of `snapshots list --json`."""

    id: str
    time: float
    kind: str
    worktree: str
    command: str
    files: int
    lost: int
    unrestored: int


def list_snapshots(repository: Repository | None, most: int) -> list[ListedSnapshot]:
    """Return a row for each line, newest first. A run of lines over unchanged work is listed once, as its first."""
    places = [repository.top, *earlier_paths(repository)] if repository else []
    groups = [group for place in places for group in snapshot_groups(place)] if places else snapshot_groups(None)
    previous: dict[str, str] = {}
    unchanged = set()
    for group in reversed(groups):
        if previous.get(group.worktree) == group.manifests:
            unchanged.add(group)
        previous[group.worktree] = group.manifests
    rows = (_row_for(group, group in unchanged) for group in groups)
    return list(islice(filter(None, rows), most))


def _row_for(group: SnapshotGroup, is_unchanged: bool) -> ListedSnapshot | None:
    """Describe one line's snapshots, or return None if they hold nothing new and the line lost nothing."""
    here = [loss for loss in losses.of_line(group.line) if loss.snapshot.worktree == group.worktree]
    gone = [loss for loss in here if loss.fate in losses.GONE]
    if is_unchanged and not gone and not group.by_step:
        return None
    manifests = [one.manifest for one in catalog.of_line(group.line) if one.worktree == group.worktree]
    files = {name for manifest in manifests for name in (*manifest.files, *manifest.staged)}
    if not files and not gone and not group.by_step:
        return None
    kind = catalog.STEP if group.by_step else catalog.CHECKPOINT
    counts = len(files), len(gone), sum(not loss.restored_by for loss in gone)
    return ListedSnapshot(group.line, group.at, kind, group.worktree, group.command or "", *counts)
