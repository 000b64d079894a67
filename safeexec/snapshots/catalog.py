"""The database's list of snapshots. A snapshot goes by the id of the line that took it. On the start-up path."""

from __future__ import annotations

from safeexec.snapshots.manifest import Manifest, load_manifest
from safeexec.store.database import connect

# A checkpoint holds all of a worktree's uncommitted work. The others hold only what one step put at risk:
# a probe is what the line itself wrote, and a late snapshot holds commits that were found dropped afterwards.
CHECKPOINT, STEP, PROBE, LATE = "checkpoint", "step", "probe", "late"
STORE_BYTES, PRUNED_AT = "store_bytes", "pruned_at"
_COLUMNS = "n, line, kind, at, worktree, manifest"
_loaded: dict[str, Manifest] = {}


class Snapshot:
    def __init__(self, n: int, line: str, kind: str, at: float, worktree: str, manifest: str) -> None:
        self.n, self.line, self.kind, self.at, self.worktree = n, line, kind, at, worktree
        self.manifest_id = manifest

    @property
    def manifest(self) -> Manifest:
        if self.manifest_id not in _loaded:
            _loaded[self.manifest_id] = load_manifest(self.manifest_id)
        return _loaded[self.manifest_id]

    def path(self, name: str) -> str:
        return f"{self.worktree.rstrip('/')}/{name}"


def publish(line: str, kind: str, at: float, worktree: str, manifest: Manifest) -> Snapshot:
    oid = manifest.save()
    _loaded[oid] = manifest
    with connect() as database:
        n = database.insert("snapshots", line=line, kind=kind, at=at, worktree=worktree, manifest=oid)
        if manifest.store.bytes_added:
            set_counter(STORE_BYTES, counter(STORE_BYTES) + manifest.store.bytes_added)
    return Snapshot(n, line, kind, at, worktree, oid)


def select(condition: str, *values: object) -> list[Snapshot]:
    return [Snapshot(**row) for row in connect().rows(f"SELECT {_COLUMNS} FROM snapshots WHERE {condition}", *values)]


def of_line(line: str) -> list[Snapshot]:
    """Oldest first."""
    return select("line = ? ORDER BY n", line)


def checkpoint_of(line: str, worktree: str) -> Snapshot | None:
    return next((one for one in of_line(line) if (one.kind, one.worktree) == (CHECKPOINT, worktree)), None)


def checkpoints_before(worktree: str, moment: float, most: int) -> list[Snapshot]:
    """Newest first."""
    return select("worktree = ? AND kind = ? AND at <= ? ORDER BY at DESC LIMIT ?", worktree, CHECKPOINT, moment, most)


def counter(name: str) -> float:
    return float(connect().value("SELECT value FROM counters WHERE name = ?", name) or 0)


def set_counter(name: str, value: float) -> None:
    connect().run("INSERT OR REPLACE INTO counters VALUES (?, ?)", name, value)
