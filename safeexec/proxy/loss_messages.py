"""Word the report of what a line lost, and the notice of work that safeexec cannot protect."""

from __future__ import annotations

import os

from safeexec import wording
from safeexec.snapshots import losses
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.losses import Loss
from safeexec.worktree.refs import TAGS, short_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.log import LineRecord

MOST_ROWS = 10


def shown(path: str, cwd: str) -> str:
    """Return a path as it would be typed in `cwd`."""
    relative = os.path.relpath(path, cwd) if cwd else path
    if relative.startswith("../../.."):
        return path
    return f"./{relative}" if relative.startswith("-") else relative


def table(rows: list[tuple[str, str]], total: int = 0) -> list[str]:
    """Indent and align the first few rows. `total` is how many there are, if `rows` has been cut already."""
    first = [(wording.printable(name), detail) for name, detail in rows[:MOST_ROWS]]
    width = min(50, max((len(name) for name, _ in first), default=0))
    more = (total or len(rows)) - len(first)
    return [f"  {name:{width}}  {detail}".rstrip() for name, detail in first] + [f"  and {more:,} more"] * (more > 0)


def describe(loss: Loss, cwd: str) -> tuple[str, str]:
    if loss.kind == losses.REF:
        return short_name(loss.name), loss.detail
    if loss.kind == losses.STAGED:
        return shown(loss.path, cwd), f"{loss.detail}, the staged version"
    return shown(loss.path, cwd), f"{loss.detail}, {'overwritten' if loss.after else 'deleted'}"


def loss_remark(line: LineRecord, found: list[Loss], killed: bool) -> str:
    who = f"line {line.id} was killed after it" if killed else "this line"
    unsaved = [loss for loss in found if loss.fate == losses.UNSAVED]
    lost = [loss for loss in found if loss.fate == losses.LOST]
    files = {(loss.path, loss.before.partition(" ")[2]) for loss in lost if loss.kind == losses.FILE}
    lost = [one for one in lost if one.kind != losses.STAGED or (one.path, one.before.partition(" ")[2]) not in files]
    rows = []
    if unsaved:
        rows.append(f"safeexec: {who} removed or cut work that was not saved, and cannot be put back:")
        rows += table([(shown(loss.path, line.cwd), loss.detail) for loss in unsaved])
    if lost:
        what = "commits" if all(loss.kind == losses.REF for loss in lost) else "uncommitted work"
        what = "tags" if all(loss.kind == losses.REF and loss.name.startswith(TAGS) for loss in lost) else what
        rows.append(f"safeexec: {who} dropped {what} found nowhere else:")
        rows += table([describe(loss, line.cwd) for loss in lost])
        rows.append(f"It was saved first. To put it back: safeexec undo {line.id}")
    return "\n".join(rows)


def unprotected_notice(checkpoint: Snapshot, names: list[str], cwd: str) -> str:
    rows = [
        (shown(os.path.normpath(checkpoint.path(name)), cwd), checkpoint.manifest.skipped[name].note) for name in names
    ]
    return "\n".join(["safeexec: unprotected, since checkpoints leave them out (said only once):", *table(rows)])
