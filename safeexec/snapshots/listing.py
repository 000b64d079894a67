"""Snapshots as people look at them."""

from dataclasses import dataclass

from safeexec.snapshots import catalog, losses
from safeexec.store.database import connect


@dataclass
class Listed:
    id: str
    time: float
    kind: str
    worktree: str
    command: str
    files: int
    lost: int
    unrestored: int


def list_snapshots(worktree: str | None, most: int) -> list[Listed]:
    """A row for each line, newest first. A run of lines over unchanged work is listed once, under its first line."""
    rows = connect().rows(
        "SELECT line, min(at) AS at, s.worktree, group_concat(manifest) AS manifests, command,"
        " max(s.kind != ?1) AS by_step FROM snapshots AS s LEFT JOIN lines ON lines.id = line"
        " WHERE ?2 IS NULL OR ?2 IN (s.worktree, lines.worktree) GROUP BY line, s.worktree ORDER BY max(s.n) DESC",
        *(catalog.CHECKPOINT, worktree),
    )
    earlier: dict[str, str] = {}
    for row in reversed(rows):
        row["unchanged"] = earlier.get(row["worktree"]) == row["manifests"]
        earlier[row["worktree"]] = row["manifests"]
    found: list[Listed] = []
    for row in rows:
        if len(found) >= most:
            break
        gone = [
            one
            for one in losses.of_line(row["line"])
            if one.snapshot.worktree == row["worktree"] and one.fate in losses.GONE
        ]
        if gone or row["by_step"] or not row["unchanged"]:
            ours = [one for one in catalog.of_line(row["line"]) if one.worktree == row["worktree"]]
            files = {name for one in ours for name in (*one.manifest.files, *one.manifest.staged)}
            kind = catalog.STEP if row["by_step"] else catalog.CHECKPOINT
            unrestored = sum(not one.restored_by for one in gone)
            if files or row["by_step"]:
                found.append(
                    Listed(
                        row["line"],
                        row["at"],
                        kind,
                        row["worktree"],
                        row["command"] or "",
                        len(files),
                        len(gone),
                        unrestored,
                    )
                )
    return found
