"""Query the snapshots and losses of many lines at once, for listing, pruning, undo and the review."""

from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.line_filter import LineFilter, condition_for
from safeexec.store.snapshots import GitChange, LossRecord, SnapshotRecord, WriteRecord


def snapshots_of(lines: LineFilter) -> list[SnapshotRecord]:
    """Return the snapshots of the matching lines, oldest first."""
    condition = condition_for(lines)
    sql = f"SELECT snapshots.* FROM lines CROSS JOIN snapshots ON line = lines.id WHERE {condition.sql}"
    return connect().records(SnapshotRecord, f"{sql} ORDER BY at, snapshots.n", *condition.values)


def losses_of(lines: LineFilter) -> list[LossRecord]:
    """Return the losses of the matching lines, oldest first, whether or not their snapshots have been pruned."""
    condition = condition_for(lines)
    sql = f"SELECT losses.* FROM lines CROSS JOIN losses ON losses.line = lines.id WHERE {condition.sql}"
    return connect().records(LossRecord, f"{sql} ORDER BY losses.n", *condition.values)


def writes_of(lines: LineFilter) -> list[WriteRecord]:
    """Return the files as the matching lines left them."""
    condition = condition_for(lines)
    sql = f"""SELECT writes.* FROM lines CROSS JOIN snapshots ON line = lines.id
        CROSS JOIN writes ON snapshot = snapshots.n WHERE {condition.sql}"""
    return connect().records(WriteRecord, sql, *condition.values)


def git_changes_of(lines: LineFilter) -> list[GitChange]:
    """Return what became of refs and index entries while the matching lines ran, oldest line first."""
    condition = condition_for(lines)
    sql = f"""SELECT git_changes.* FROM lines CROSS JOIN snapshots ON line = lines.id
        CROSS JOIN git_changes ON snapshot = snapshots.n WHERE {condition.sql} ORDER BY snapshot, git_changes.rowid"""
    return connect().records(GitChange, sql, *condition.values)


def unrestored_losses(folder: str, session: str | None, fates: tuple[str, ...], most: int) -> list[LossRecord]:
    """Return the losses that can still be undone, of lines that ran in a folder or changed it, newest line first."""
    sql = f"""SELECT losses.* FROM losses JOIN lines ON lines.id = losses.line
        JOIN snapshots ON snapshots.n = losses.snapshot
        WHERE fate IN ({", ".join("?" * len(fates))}) AND coalesce(restored_by, copied_to) IS NULL
        AND session = coalesce(?, session) AND ? IN (losses.worktree, lines.worktree, lines.cwd)
        ORDER BY lines.n DESC LIMIT ?"""
    return connect().records(LossRecord, sql, *fates, session, folder, most)


def unrestored_versions(fates: tuple[str, ...]) -> list[LossRecord]:
    """Return the losses of files, in any worktree, that nobody has restored."""
    sql = (
        f"SELECT * FROM losses WHERE kind = 'file' AND fate IN ({', '.join('?' * len(fates))}) AND restored_by IS NULL"
    )
    return connect().records(LossRecord, sql, *fates)


def last_snapshot_of_each_worktree() -> list[SnapshotRecord]:
    sql = "SELECT * FROM snapshots WHERE n IN (SELECT max(n) FROM snapshots GROUP BY worktree) ORDER BY n DESC"
    return connect().records(SnapshotRecord, sql)


class SnapshotGroup(Record, frozen=True):
    """All of one line's snapshots in one worktree. `by_step` says that some of them are not checkpoints."""

    line: str
    at: float
    worktree: str
    manifests: str
    command: str | None
    by_step: bool


def snapshot_groups(worktree: str | None) -> list[SnapshotGroup]:
    """Return the groups that were taken in a worktree or by a line that ran there, or all of them, newest first."""
    sql = """SELECT line, min(at) AS at, s.worktree, group_concat(manifest) AS manifests, command,
        max(s.kind NOT IN ('checkpoint', 'outside')) AS by_step FROM snapshots AS s LEFT JOIN lines ON lines.id = line
        WHERE ?1 IS NULL OR ?1 IN (s.worktree, lines.worktree) GROUP BY line, s.worktree ORDER BY max(s.n) DESC"""
    return connect().records(SnapshotGroup, sql, worktree)


class RankedSnapshot(Record, frozen=True):
    """A snapshot, with the reasons to keep it: its line is still open, or it holds a loss that nobody has restored."""

    n: int
    manifest: str
    at: float
    is_open: bool
    unrestored: bool


def rank_snapshots(lost_fates: tuple[str, ...], after: int = 0) -> list[RankedSnapshot]:
    """Return the snapshots numbered above `after`: open lines' first, then unrestored losses', each newest first."""
    sql = f"""SELECT snapshots.n, manifest, at, lines.id IS NOT NULL AND lines.ended IS NULL AS is_open,
            EXISTS (
                SELECT 1 FROM losses WHERE losses.line = snapshots.line AND snapshot = snapshots.n
                AND fate IN ({", ".join("?" * len(lost_fates))}) AND restored_by IS NULL
            ) AS unrestored
        FROM snapshots LEFT JOIN lines ON lines.id = snapshots.line WHERE snapshots.n > ?
        ORDER BY is_open DESC, unrestored DESC, snapshots.n DESC"""
    return connect().records(RankedSnapshot, sql, *lost_fates, after)
