"""Store the versions of a file as differences, by having git pack them together.

A line stores each version whole, and notes which one it replaces. This runs afterwards, in the background. A new pack
is complete and in place before anything that it holds is removed, so a kill at any moment only leaves a spare copy.
"""

import os
import shutil
from contextlib import suppress

from safeexec import wording
from safeexec.errors import GitError
from safeexec.snapshots.objects import ObjectStore
from safeexec.snapshots.pack_index import PackIndex
from safeexec.store import counters
from safeexec.system import paths
from safeexec.system.git import join_lines
from safeexec.system.locks import Lock

# Each pack costs a line one more look-up, and each merge copies the packs that it joins.
_MOST_PACKS, _MERGE_UP_TO = 12, 256_000_000
_SETTINGS = ("-c", "pack.packSizeLimit=0", "-c", "pack.writeReverseIndex=false", "-c", "core.bigFileThreshold=512m")
_OPTIONS = ("-q", "--delta-base-offset", "--depth=1000", "--window=10", "--window-memory=256m", "--threads=1")


def stores() -> list[ObjectStore]:
    """Return the stores that exist."""
    return [store for store in map(ObjectStore, ("sha1", "sha256")) if os.path.isdir(store.git_dir)]


def maintenance_lock() -> Lock:
    """Return the lock that lets one process at a time pack or prune."""
    return Lock("prune")


def run_repack() -> int:
    """Run `safeexec snapshots pack`: pack the versions that have replaced one another since the last time."""
    with maintenance_lock():
        saved = sum(map(pack_versions, stores()))
        counters.set_counter(counters.PACKING, 0)
    print(f"Packing saved {wording.size(max(0, saved))}.")
    return 0


def pack_versions(store: ObjectStore) -> int:
    """Pack one store's noted versions with the packs that hold their earlier ones. Hold `maintenance_lock`."""
    notes = os.listdir(store.replacements) if os.path.isdir(store.replacements) else []
    pairs = [note.partition("-")[::2] for note in notes]
    # Of two versions of one size git keeps the first whole, and that should be the newer.
    versions = dict.fromkeys([*(new for new, _ in pairs), *(old for _, old in pairs)])
    loose = {oid: os.stat(store.loose_path(oid)).st_size for oid in versions if store.is_loose(oid)}
    saved = 0
    if loose:
        packs = sorted((pack for pack in store.pack_indexes() if pack.size < _MERGE_UP_TO), key=lambda pack: pack.size)
        smallest = packs[: len(packs) // 2] if len(packs) > _MOST_PACKS else []
        merged = [pack for pack in packs if pack in smallest or any(map(pack.has, versions))]
        with suppress(GitError):  # An object is damaged, or the disk is full. All stays as it is.
            new = write_pack(store, [*loose, *(oid for pack in merged for oid in pack.sizes())])
            replaced = [pack for pack in merged if pack.stem != new.stem]
            for pack in replaced:
                remove_pack(pack.stem)
            for oid in filter(new.has, loose):
                os.unlink(store.loose_path(oid))
            saved = sum(loose.values()) + sum(pack.size for pack in merged) - new.size
    for note in notes:
        os.unlink(f"{store.replacements}/{note}")
    counters.add_to_counter(counters.STORE_BYTES, -saved)
    return saved


def write_pack(store: ObjectStore, oids: list[str]) -> PackIndex:
    """Have git pack some stored objects, and put the pack in place. Hold `maintenance_lock`."""
    _remove_leftovers(store)
    incoming = paths.make_folder(f"{store.git_dir}/incoming")
    asked = (*_SETTINGS, "pack-objects", *_OPTIONS, "--compression=1", "--index-version=2", f"{incoming}/pack")
    name = f"pack-{store.git().run(*asked, stdin=join_lines(list(dict.fromkeys(oids)))).text}"
    for ending in (".pack", ".idx"):
        os.replace(f"{incoming}/{name}{ending}", f"{store.pack_folder}/{name}{ending}")
    return PackIndex(f"{store.pack_folder}/{name}", store.object_format)


def remove_pack(stem: str) -> None:
    """Remove a pack. Its index goes first, since that is what makes it count."""
    for ending in (".idx", ".pack"):
        os.unlink(stem + ending)


def _remove_leftovers(store: ObjectStore) -> None:
    """Remove what a killed packing left: git's temporary files, and a pack that has no index."""
    shutil.rmtree(f"{store.git_dir}/incoming", ignore_errors=True)
    names = os.listdir(paths.make_folder(store.pack_folder))
    for name in names:
        if name.startswith("tmp_") or (name.endswith(".pack") and f"{name.removesuffix('.pack')}.idx" not in names):
            with suppress(FileNotFoundError):
                os.unlink(f"{store.pack_folder}/{name}")
