"""The record of what each line lost or replaced, which is what `undo` works from. On the start-up path."""

from __future__ import annotations

from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.store.database import connect

FILE, STAGED, REF = "file", "staged", "ref"

# Fates. Only the first two draw a remark.
LOST = "lost"
UNSAVED = "unsaved"  # gone, and over the limits, so no snapshot has it
OWN = "own"  # the session's own scratch file or output
OTHER_WRITER = "other-writer"  # someone else may have done it meanwhile
DISCARDED = "discarded"  # on purpose
REPLACED = "replaced"  # an edit
KEPT = "kept"  # the content is still somewhere else
GONE = (LOST, OWN, OTHER_WRITER, DISCARDED)


class Loss:
    """`before` and `after` are `MODE OID` for a file or staged version, a commit for a ref, and "" for nothing."""

    n = 0
    restored_by: str | None = None

    def __init__(
        self, snapshot: Snapshot, kind: str, name: str, before: str, after: str, fate: str, detail: str = ""
    ) -> None:
        self.snapshot, self.kind, self.name = snapshot, kind, name
        self.before, self.after, self.fate, self.detail = before, after, fate, detail

    @property
    def path(self) -> str:
        return self.snapshot.path(self.name)


def record(line: str, losses: list[Loss]) -> None:
    """Call inside a transaction."""
    for loss in losses:
        columns = {name: getattr(loss, name) for name in ("kind", "name", "before", "after", "fate", "detail")}
        loss.n = connect().insert(
            "losses", line=line, snapshot=loss.snapshot.n, worktree=loss.snapshot.worktree, **columns
        )


def of_line(line: str) -> list[Loss]:
    """Those whose snapshot has not been pruned."""
    snapshots = {snapshot.n: snapshot for snapshot in catalog.of_line(line)}
    found = []
    for row in connect().rows("SELECT * FROM losses WHERE line = ? ORDER BY n", line):
        if snapshot := snapshots.get(row["snapshot"]):
            loss = Loss(snapshot, *(row[name] for name in ("kind", "name", "before", "after", "fate", "detail")))
            loss.n, loss.restored_by = row["n"], row["restored_by"]
            found.append(loss)
    return found


def by_children(line_number: int, line: str) -> set[tuple[str, str, str]]:
    """The worktree, kind and name of what verbs and late steps within a line have recorded for themselves."""
    sql = "SELECT losses.* FROM lines JOIN losses ON losses.line = lines.id WHERE lines.n > ? AND parent = ?"
    return {(row["worktree"], row["kind"], row["name"]) for row in connect().rows(sql, line_number, line)}


def mark_restored(losses: list[Loss], by: str) -> None:
    for loss in losses:
        connect().run("UPDATE losses SET restored_by = ? WHERE n = ?", by, loss.n)
