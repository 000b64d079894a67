"""Record what each line lost or replaced, which is what `undo` works from. On the start-up path."""

from __future__ import annotations

from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.store import snapshots
from safeexec.store.snapshots import LossRecord

FILE, STAGED, REF = "file", "staged", "ref"

# A fate says what became of a saved version. Only the first two are reported to the agent.
LOST = "lost"
UNSAVED = "unsaved"  # gone, and over the limits, so no snapshot has it
OWN = "own"  # the session's own scratch file or output
OTHER_WRITER = "other-writer"  # someone else may have done it meanwhile
DISCARDED = "discarded"  # on purpose
REPLACED = "replaced"  # an edit
KEPT = "kept"  # the content is still somewhere else
GONE = (LOST, OWN, OTHER_WRITER, DISCARDED)
UNDOABLE = (*GONE, REPLACED)

# The detail of a ref that moves by itself, because the files and the index that go with it are losses of their own.
REF_ALONE = "without its files"
# In the name of a file that an undo has written beside its own place.
SIDE_COPY_MARK = ".safeexec-"


class Loss:
    """A saved version that a line took away, and its fate.

    `before` and `after` are `MODE OID` for a file or a staged version, a commit for a ref, and "" for nothing.
    """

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

    def as_record(self, line: str) -> LossRecord:
        what = (self.kind, self.name, self.before, self.after, self.fate, self.detail)
        return LossRecord(self.n, line, self.snapshot.n, self.snapshot.worktree, *what, self.restored_by)


def record(line: str, losses: list[Loss]) -> None:
    """Store a line's losses, and give each its number. Call it inside a transaction."""
    for loss in losses:
        loss.n = snapshots.add_loss(loss.as_record(line))


def of_line(line: str) -> list[Loss]:
    """Return a line's losses, except those whose snapshot has been pruned."""
    by_number = {snapshot.n: snapshot for snapshot in catalog.of_line(line)}
    found = []
    for row in snapshots.losses_of_line(line):
        if snapshot := by_number.get(row.snapshot):
            loss = Loss(snapshot, row.kind, row.name, row.before, row.after, row.fate, row.detail)
            loss.n, loss.restored_by = row.n, row.restored_by
            found.append(loss)
    return found


def mark_restored(losses: list[Loss], by: str) -> None:
    """Record that a line has put these back. Where that reverses an earlier undo, what it restored is lost again."""
    for line, worktree in {(loss.snapshot.line, loss.snapshot.worktree) for loss in losses}:
        if not (earlier := snapshots.losses_in(worktree, restored_by=line)):
            continue
        back = {(loss.kind, loss.name): loss.before for loss in losses if loss.snapshot.worktree == worktree}
        for row in snapshots.losses_in(worktree, restored_by=None):
            if row.fate in GONE and back.get((row.kind, row.name)) == row.before:
                snapshots.set_restored_by(row.n, by)
        for row in earlier:
            if back.get((row.kind, row.name), row.before) != row.before:
                snapshots.set_restored_by(row.n, None)
    for loss in losses:
        snapshots.set_restored_by(loss.n, by)


def mark_copied(loss: Loss, place: str) -> None:
    """Record that an undo could only put the work beside its own place, at this path or ref."""
    snapshots.set_copied_to(loss.n, place)
