"""Keep the store within its limits on age and size."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from safeexec.errors import StateError
from safeexec.snapshots import losses
from safeexec.snapshots.capture import MB
from safeexec.snapshots.manifest import load_manifest
from safeexec.snapshots.objects import pruning_lock
from safeexec.store import counters
from safeexec.store.snapshot_reports import rank_snapshots
from safeexec.store.snapshots import delete_snapshots
from safeexec.system import paths
from safeexec.system.locks import Lock

_DAY = 86400
# Pruning to just under the limit would have every next line prune again.
_TARGET_SHARE = 0.8


@dataclass
class Pruned:
    """What pruning removed. `unrestored` counts the snapshots that held a loss which nobody had restored."""

    snapshots: int
    unrestored: int
    bytes_freed: int
    bytes_kept: int


def prune(limits: dict[str, float], dry_run: bool = False) -> Pruned:
    """Remove the snapshots that are too old, and the least wanted of those that do not fit the size limit."""
    with Lock("prune"):
        sizes = {key: path.stat().st_size for key, path in _stored_files() if not key.startswith(".")}
        budget = limits["store_mb"] * MB
        budget *= _TARGET_SHARE if sum(sizes.values()) > budget else 1
        oldest = time.time() - limits["store_days"] * _DAY
        ranked = rank_snapshots(losses.GONE)
        keep: set[str] = set()
        doomed, used = [], 0
        for row in ranked:
            extra = _files_needed_by(row.manifest, keep) if row.at >= oldest else set()
            cost = sum(sizes.get(key, 0) for key in extra)
            if row.at < oldest or (used + cost > budget and not row.is_open):
                doomed.append(row)
            else:
                keep |= extra
                used += cost
        if not dry_run:
            _delete([row.n for row in doomed], keep, max((row.n for row in ranked), default=0))
        return Pruned(len(doomed), sum(row.unrestored for row in doomed), max(0, sum(sizes.values()) - used), used)


def _stored_files() -> Iterator[tuple[str, Path]]:
    """Yield each file in the store, with the name that manifests know it by. Half-written ones start with a dot."""
    store = Path(paths.store())
    for path in store.glob("*.git/objects/??/*"):
        yield (path.name if path.name.startswith(".") else path.parent.name + path.name), path
    for path in store.glob("*.git/saved-packs/*"):
        yield path.name, path


def _files_needed_by(manifest_id: str, kept: set[str]) -> set[str]:
    """Return the stored files that a manifest needs, apart from those already `kept`."""
    if manifest_id in kept:
        return set()
    try:
        manifest = load_manifest(manifest_id)
    except StateError:
        return {manifest_id}
    return {manifest_id, *manifest.blobs(), *(f"{name}.pack" for name in manifest.packs)} - kept


def _delete(doomed: list[int], keep: set[str], last_seen: int) -> None:
    """Delete the doomed snapshots, and every stored file that no other needs. Lines wait only for this part.

    Rows go before objects, so a kill leaves unused files and never a broken snapshot.
    """
    with pruning_lock(shared=False):
        delete_snapshots(doomed)
        for row in rank_snapshots(losses.GONE, after=last_seen):
            keep |= _files_needed_by(row.manifest, keep)
        left = 0
        for key, path in list(_stored_files()):
            if key in keep:
                left += path.stat().st_size
            else:
                path.unlink(missing_ok=True)
        counters.set_counter(counters.STORE_BYTES, left)
        counters.set_counter(counters.PRUNED_AT, time.time())
