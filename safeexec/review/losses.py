"""What lines took away, and whether it is back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from safeexec.errors import SafeexecError
from safeexec.review.log import is_killed
from safeexec.review.records import Loss
from safeexec.review.versions import Present
from safeexec.snapshots import losses
from safeexec.snapshots.loss_check import find_losses
from safeexec.snapshots.lost_files import file_version
from safeexec.store.database import connect
from safeexec.store.line_filter import Condition
from safeexec.store.log import LineRecord
from safeexec.worktree.diff import format_of

if TYPE_CHECKING:
    from safeexec.store.database import Row


def losses_of(condition: Condition, present: Present) -> list[Loss]:
    """Of every fate, oldest first."""
    sql = f"""SELECT losses.*, snapshots.n IS NOT NULL AS stored FROM lines CROSS JOIN losses ON losses.line = lines.id
        LEFT JOIN snapshots ON snapshots.n = snapshot WHERE {condition.sql} ORDER BY losses.n"""
    rows = connect().rows(sql, *condition.values)
    still_open = f"SELECT * FROM lines INDEXED BY lines_open WHERE ended IS NULL AND NOT read_only AND {condition.sql}"
    for line in filter(is_killed, connect().records(LineRecord, still_open, *condition.values)):
        rows += _not_yet_recorded(line, present)
    in_files = {(row["line"], row["name"], _oid(row)) for row in rows if row["kind"] == losses.FILE}
    rows = [
        one for one in rows if one["kind"] != losses.STAGED or (one["line"], one["name"], _oid(one)) not in in_files
    ]
    return [_as_loss(row) for row in rows]


def _not_yet_recorded(line: LineRecord, present: Present) -> list[Row]:
    """Closing a killed line is left to its session's next one, which tells the agent."""
    try:
        found = find_losses(line, present.policy(line.worktree or ""), killed=True)
    except SafeexecError:
        return []
    same = {"line": line.id, "stored": True, "restored_by": None}
    return [vars(one) | same | {"worktree": one.snapshot.worktree} for one in found]


def _as_loss(row: Row) -> Loss:
    saved = bool(row["stored"]) and row["fate"] != losses.UNSAVED
    named = {name: row[name] for name in ("line", "kind", "worktree", "name", "fate", "detail")}
    return Loss(**named, saved=saved, restored=bool(row["restored_by"]) or _is_back(row))


def _is_back(row: Row) -> bool:
    if (row["kind"], row["fate"]) != (losses.FILE, losses.LOST) or not _oid(row):
        return False
    return file_version(f"{row['worktree']}/{row['name']}", format_of(_oid(row))).endswith(_oid(row))


def _oid(row: Row) -> str:
    return str(row["before"].partition(" ")[2])


def place_of(loss: Loss) -> str:
    """As a step's `at_risk` names it."""
    return loss.name if loss.kind == losses.REF else f"{loss.worktree.rstrip('/')}/{loss.name}"
