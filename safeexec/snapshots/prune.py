"""Keep the store within its limits on age and size.

Room goes first to the small files of every snapshot, and only then to logs and large files. So a file that grows
pushes out its own older versions, and never the snapshot of a source file.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from safeexec.errors import GitError, StateError
from safeexec.snapshots import losses
from safeexec.snapshots.capture import MB
from safeexec.snapshots.large_files import prune_held
from safeexec.snapshots.manifest import Entry, Manifest, load_manifest
from safeexec.snapshots.objects import pruning_lock
from safeexec.snapshots.pack_index import PackIndex
from safeexec.snapshots.repack import maintenance_lock, pack_versions, remove_pack, stores, write_pack
from safeexec.store import counters
from safeexec.store.snapshot_reports import RankedSnapshot, rank_snapshots, unrestored_versions
from safeexec.store.snapshots import delete_snapshots, replace_manifest
from safeexec.system import paths

_DAY = 86400
# Pruning to just under the limit would have every next line prune again.
_TARGET_SHARE = 0.8
_LARGE_BYTES = 250_000
_PRUNED_NOTE = "pruned to fit limits.store_mb"


@dataclass
class Pruned:
    """What pruning removed. `unrestored` counts the snapshots that held a loss which nobody had restored."""

    snapshots: int
    unrestored: int
    bytes_freed: int
    bytes_kept: int


def prune(limits: dict[str, float], dry_run: bool = False) -> Pruned:
    """Remove the snapshots that are too old, and the least wanted of what does not fit the size limit."""
    with maintenance_lock():
        for store in [] if dry_run else stores():
            pack_versions(store)
        sizes = {oid: size for pack in _packs() for oid, size in pack.sizes().items()}
        sizes |= {key: path.stat().st_size for key, path in _stored_files() if not key.startswith(".")}
        budget = limits["store_mb"] * MB
        budget *= _TARGET_SHARE if sum(sizes.values()) > budget else 1
        ranked = rank_snapshots(losses.GONE)
        plan = _PruningPlan(sizes, budget)
        plan.choose(ranked, time.time() - limits["store_days"] * _DAY)
        if not dry_run:
            _delete(plan, max((row.n for row in ranked), default=0))
            prune_held(limits["held_mb"] * MB)
        unrestored, freed = (
            sum(row.unrestored for row in plan.doomed),
            max(0, sum(sizes.values()) - plan.used),
        )
        return Pruned(len(plan.doomed), unrestored, freed, plan.used)


def _is_log(name: str) -> bool:
    return "log" in name.rpartition("/")[2].split(".")[1:] or name.endswith(".out")


class _PruningPlan:
    """Chooses the stored files to `keep`, the `doomed` snapshots, and the manifests to be `thinned` of some files."""

    def __init__(self, sizes: dict[str, int], budget: float) -> None:
        self._sizes, self._budget = sizes, budget
        self._lost = {one.before.partition(" ")[2] for one in unrestored_versions(losses.GONE) if not _is_log(one.name)}
        self._bulky: dict[str, dict[str, str]] = {}
        self.keep: set[str] = set()
        self.doomed: list[RankedSnapshot] = []
        self.thinned: list[str] = []
        self.used = 0

    def choose(self, ranked: list[RankedSnapshot], oldest: float) -> None:
        self.doomed = [row for row in ranked if row.at < oldest or not self._take_snapshot(row)]
        for logs in (False, True):
            for files in self._bulky.values():
                for name, oid in files.items():
                    if _is_log(name) == logs:
                        self._take({oid})
        self.thinned = [oid for oid, files in self._bulky.items() if not self.keep.issuperset(files.values())]

    def _take_snapshot(self, row: RankedSnapshot) -> bool:
        """Keep a snapshot if it fits without its logs and large files, and note those for later."""
        if row.manifest in self.keep:
            return True
        manifest = _manifest_or_none(row.manifest)
        bulky = {
            name: entry.oid
            for name, entry in (manifest.files.items() if manifest and not row.is_open else ())
            if (entry.size > _LARGE_BYTES or _is_log(name)) and entry.oid not in self._lost
        }
        if manifest:
            manifest.files = {name: entry for name, entry in manifest.files.items() if name not in bulky}
        if not self._take(_files_needed_by(row.manifest, manifest), row.is_open):
            return False
        self._bulky[row.manifest] = bulky
        return True

    def _take(self, keys: set[str], regardless: bool = False) -> bool:
        cost = sum(self._sizes.get(key, 0) for key in keys - self.keep)
        if cost and self.used + cost > self._budget and not regardless:
            return False
        self.keep |= keys
        self.used += cost
        return True


def _packs() -> list[PackIndex]:
    return [pack for store in stores() for pack in store.pack_indexes()]


def _stored_files() -> Iterator[tuple[str, Path]]:
    """Yield each unpacked file, with the name that manifests know it by. Half-written ones start with a dot."""
    store = Path(paths.store())
    for path in store.glob("*.git/objects/??/*"):
        yield (path.name if path.name.startswith(".") else path.parent.name + path.name), path
    for path in store.glob("*.git/saved-packs/*"):
        yield path.name, path


def _manifest_or_none(oid: str) -> Manifest | None:
    try:
        return load_manifest(oid)
    except StateError:
        return None


def _files_needed_by(oid: str, manifest: Manifest | None) -> set[str]:
    """Return the stored files that a manifest needs, itself included."""
    return {oid, *manifest.blobs(), *(f"{name}.pack" for name in manifest.packs)} if manifest else {oid}


def _thin(oid: str, keep: set[str]) -> tuple[str, set[str]]:
    """Save a manifest again with the files that are not kept marked as skipped. Return its id, and what it needs."""
    manifest = load_manifest(oid)
    for name in [name for name, entry in manifest.files.items() if entry.oid not in keep]:
        saved = manifest.files.pop(name)
        manifest.skipped[name] = Entry(saved.mode, "", saved.base, saved.origin, saved.stamp, _PRUNED_NOTE)
    thinned = manifest.save()
    return thinned, _files_needed_by(thinned, manifest)


def _repack_without_garbage(keep: set[str]) -> dict[str, set[str]]:
    """Copy what is kept out of the packs that hold anything else. Map each such pack to what would go with it."""
    garbage = {}
    for store in stores():
        for pack in store.pack_indexes():
            oids = pack.sizes()
            if wanted := [oid for oid in oids if oid in keep]:
                try:
                    if len(wanted) == len(oids) or write_pack(store, wanted).stem == pack.stem:
                        continue
                except GitError:
                    continue
            garbage[pack.stem] = oids.keys() - keep
    return garbage


def _delete(plan: _PruningPlan, last_seen: int) -> None:
    """Delete the doomed snapshots, and every stored file that no other needs. Lines wait only for the last part.

    Rows change before objects go, so a kill leaves unused files and never a broken snapshot.
    """
    keep, thinned = set(plan.keep), {}
    for oid in plan.thinned:
        thinned[oid], needed = _thin(oid, plan.keep)
        keep |= needed
    garbage = _repack_without_garbage(keep)
    with pruning_lock(shared=False):
        delete_snapshots([row.n for row in plan.doomed])
        for old, new in thinned.items():
            replace_manifest(old, new, last_seen)
        for oid in {row.manifest for row in rank_snapshots(losses.GONE, after=last_seen)}:
            keep |= _files_needed_by(oid, _manifest_or_none(oid))
        for stem, oids in garbage.items():
            if keep.isdisjoint(oids):
                remove_pack(stem)
        left = sum(pack.size for pack in _packs())
        for key, path in list(_stored_files()):
            if key in keep:
                left += path.stat().st_size
            else:
                path.unlink(missing_ok=True)
        counters.set_counter(counters.STORE_BYTES, left)
        counters.set_counter(counters.PRUNED_AT, time.time())
