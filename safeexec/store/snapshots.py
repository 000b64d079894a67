"""Write and read what lines saved, lost and wrote: the tables `snapshots`, `losses` and `writes`.

On the start-up path. The saved contents are not here, but in the object store that snapshots/objects.py keeps.
"""

from __future__ import annotations

from safeexec.records import Record
from safeexec.store.database import connect


class SnapshotRecord(Record, frozen=True):
    """A row of `snapshots`. `manifest` is an id in the object store."""

    n: int
    line: str
    kind: str
    at: float
    worktree: str
    manifest: str


class LossRecord(Record, frozen=True):
    """A row of `losses`. snapshots/losses.py explains the fields. `restored_by` is the line of an undo."""

    n: int
    line: str
    snapshot: int
    worktree: str
    kind: str
    name: str
    before: str
    after: str
    fate: str
    detail: str
    restored_by: str | None
    copied_to: str | None = None


class WriteRecord(Record, frozen=True):
    """A row of `writes`: a file as a line left it. For a deletion, `oid` is "" and the ctime in `changed` is 0."""

    snapshot: int
    worktree: str
    name: str
    at: float
    oid: str
    changed: float


def add_snapshot(line: str, kind: str, at: float, worktree: str, manifest: str) -> SnapshotRecord:
    n = connect().insert("snapshots", line=line, kind=kind, at=at, worktree=worktree, manifest=manifest)
    return SnapshotRecord(n, line, kind, at, worktree, manifest)


def snapshots_of_line(line: str) -> list[SnapshotRecord]:
    """Return a line's snapshots, oldest first."""
    return connect().records(SnapshotRecord, "SELECT * FROM snapshots WHERE line = ? ORDER BY n", line)


def latest_checkpoints(worktree: str, until: float, most: int) -> list[SnapshotRecord]:
    """Return a worktree's checkpoints up to a moment, newest first."""
    sql = "SELECT * FROM snapshots WHERE worktree = ? AND kind = 'checkpoint' AND at <= ? ORDER BY at DESC LIMIT ?"
    return connect().records(SnapshotRecord, sql, worktree, until, most)


def latest_snapshot(worktree: str, kind: str) -> SnapshotRecord | None:
    sql = "SELECT * FROM snapshots WHERE worktree = ? AND kind = ? ORDER BY at DESC LIMIT 1"
    return connect().record(SnapshotRecord, sql, worktree, kind)


def next_checkpoint(worktree: str, after: float) -> SnapshotRecord | None:
    sql = "SELECT * FROM snapshots WHERE worktree = ? AND kind = 'checkpoint' AND at > ? ORDER BY at LIMIT 1"
    return connect().record(SnapshotRecord, sql, worktree, after)


def delete_snapshots(numbers: list[int]) -> None:
    with connect() as database:
        for n in numbers:
            database.run("DELETE FROM snapshots WHERE n = ?", n)


def replace_manifest(old: str, new: str, last: int) -> None:
    """Give another manifest to those snapshots, up to number `last`, that have the `old` one."""
    connect().run("UPDATE snapshots SET manifest = ? WHERE manifest = ? AND n <= ?", new, old, last)


def add_loss(loss: LossRecord) -> int:
    """Insert a loss, whatever its `n`, and return the number that it gets."""
    return connect().insert("losses", **loss.as_dict() | {"n": None})


def delete_losses(numbers: list[int]) -> None:
    for n in numbers:
        connect().run("DELETE FROM losses WHERE n = ?", n)


def losses_of_line(line: str) -> list[LossRecord]:
    """Return a line's losses, oldest first, whether or not their snapshots have been pruned."""
    return connect().records(LossRecord, "SELECT * FROM losses WHERE line = ? ORDER BY n", line)


def losses_recorded_within(line_number: int, line: str) -> list[LossRecord]:
    """Return the losses that verbs and late steps within a line have recorded for themselves."""
    sql = "SELECT losses.* FROM lines JOIN losses ON losses.line = lines.id WHERE lines.n > ? AND parent = ?"
    return connect().records(LossRecord, sql, line_number, line) + losses_of_line(line)


def losses_in(worktree: str, restored_by: str | None) -> list[LossRecord]:
    """Return a worktree's losses that one undo has restored or, for None, that none has."""
    sql = "SELECT * FROM losses WHERE worktree = ? AND restored_by IS ?"
    return connect().records(LossRecord, sql, worktree, restored_by)


def set_restored_by(loss_number: int, line: str | None) -> None:
    connect().run("UPDATE losses SET restored_by = ?, copied_to = NULL WHERE n = ?", line, loss_number)


def set_copied_to(loss_number: int, place: str) -> None:
    connect().run("UPDATE losses SET restored_by = NULL, copied_to = ? WHERE n = ?", place, loss_number)


def add_write(write: WriteRecord) -> None:
    connect().insert("writes", **write.as_dict())


def latest_write(worktree: str, name: str, before: float) -> WriteRecord | None:
    sql = "SELECT * FROM writes WHERE worktree = ? AND name = ? AND at < ? ORDER BY at DESC LIMIT 1"
    return connect().record(WriteRecord, sql, worktree, name, before)


class GitChange(Record, frozen=True):
    """A row of `git_changes`: a ref, HEAD or an index entry as a line found it and left it."""

    snapshot: int
    kind: str
    name: str
    before: str
    after: str
    changed: float


def add_git_changes(changes: list[GitChange]) -> None:
    if changes:
        with connect() as database:
            for change in changes:
                database.insert("git_changes", **change.as_dict())


class LineSpan(Record, frozen=True):
    """When a line could write to a worktree: from its first snapshot there, taken `at`, until it `ended`.

    It leaves out the line's text, since thousands of these are read at once.
    """

    id: str
    kind: str
    session: str
    at: float
    ended: float | None
    killed: bool
    pid: int | None
    manifest: str


_SPANS = "SELECT id, lines.kind, session, {} AS at, ended, killed, pid, manifest FROM snapshots JOIN lines ON id = line"


def spans_between(worktrees: list[str], start: float, end: float, most: int) -> list[LineSpan]:
    """Return the spans of the lines that may have run in any of these worktrees during a period, newest first."""
    among = f"snapshots.worktree IN ({', '.join('?' * len(worktrees))})"
    where = f"{among} AND at BETWEEN ? AND ? AND (ended IS NULL OR ended >= ?)"
    sql = f"{_SPANS.format('min(at)')} WHERE {where} GROUP BY line ORDER BY at DESC LIMIT ?"
    return connect().records(LineSpan, sql, *worktrees, _earliest_start(start), end, start, most)


def _earliest_start(moment: float) -> float:
    """Return a time before which no line started that was still running at a moment. It spares a search of them all."""
    sql = (
        "SELECT min(started) FROM (SELECT ?1 AS started UNION ALL SELECT started FROM sessions WHERE seen >= ?1"
        " UNION ALL SELECT started FROM lines INDEXED BY lines_open WHERE ended IS NULL"
        " UNION ALL SELECT started FROM lines WHERE killed AND ended >= ?1)"
    )
    return float(connect().value(sql, moment))


def checkpoint_spans(worktree: str, since: float, until: float) -> list[LineSpan]:
    """Return a span for each checkpoint that was taken in a period, oldest first."""
    where = "snapshots.worktree = ? AND snapshots.kind = 'checkpoint' AND at BETWEEN ? AND ?"
    return connect().records(LineSpan, f"{_SPANS.format('at')} WHERE {where} ORDER BY at", worktree, since, until)
