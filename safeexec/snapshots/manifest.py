"""Read and write the list of what one snapshot holds. It is stored as a blob. On the start-up path."""

import os
import zlib

from safeexec.errors import StateError
from safeexec.snapshots.objects import ObjectStore, store_for
from safeexec.worktree.files import parents

_HEADER = "safeexec-snapshot\t2"
_READABLE = ("safeexec-snapshot\t1", _HEADER)
# A manifest with more records than this is cut into parts, of half as many on average.
_MOST_RECORDS = 256
_SETTINGS = ("git_dir", "common_dir", "head", "branch", "refs_blob", "refs_digest", "config_blob", "stash", "identity")
SQLITE = "sqlite"
# One checkpoint differs from the next in few records. This maps a record to its table, its name and its entry.
_read_entries: "dict[str, tuple[str, str, Entry]]" = {}
_MOST_SHARED_ENTRIES = 20_000


class Entry:
    """One version of a file. A file that was not saved has no `oid`.

    `base` is HEAD's blob for the path, or the sides of its conflict with commas between.
    `stamp` is size, mtime, ctime and inode. `note` says why it was not saved, or when a SQLite database was.
    """

    def __init__(self, mode: str, oid: str, base: str, origin: str, stamp: str = "", note: str = "") -> None:
        self.mode, self.oid, self.base, self.origin, self.stamp, self.note = mode, oid, base, origin, stamp, note

    @property
    def version(self) -> str:
        return f"{self.mode} {self.oid}"

    def _stamp_field(self, index: int) -> int:
        return int(self.stamp.split(":")[index]) if self.stamp else 0

    @property
    def size(self) -> int:
        return self._stamp_field(0)

    @property
    def mtime_ns(self) -> int:
        return self._stamp_field(1)

    @property
    def written(self) -> float:
        """The file's mtime, which `mv` and `cp -p` keep."""
        return self.mtime_ns / 1e9

    @property
    def changed(self) -> float:
        """The file's ctime, which no program can set."""
        return self._stamp_field(2) / 1e9

    @property
    def inode(self) -> int:
        return self._stamp_field(3)

    @property
    def is_sqlite(self) -> bool:
        return self.note.startswith(SQLITE)


def stamp_of(info: os.stat_result) -> str:
    """Return a text that changes whenever a file does."""
    return f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}:{info.st_ino}"


class Manifest:
    """What one snapshot holds.

    `dropped` maps the refs at risk to their commits, which `packs` hold. `stash` is from `git stash create`. In a
    checkpoint, `packs` hold the `unpushed` refs, and `branch` and `config_blob` help to make the repository again.
    `lfs` maps the SHA-256 of those commits' LFS content to its blob. `identity` finds the repository after a rename.
    `index_only` has the staged changes with no content to save: a removal as "", and others as `MODE OID`.
    `removed_by` has, for each deleted file, the time of its folder when a checkpoint first missed it.
    """

    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self.git_dir = self.common_dir = self.head = self.branch = self.stash = ""
        self.refs_blob = self.refs_digest = self.config_blob = self.identity = ""
        self.files: dict[str, Entry] = {}
        self.staged: dict[str, Entry] = {}
        self.skipped: dict[str, Entry] = {}
        self.deleted: list[str] = []
        self.index_only: dict[str, str] = {}
        self.removed_by: dict[str, float] = {}
        self.dropped: dict[str, str] = {}
        self.unpushed: dict[str, str] = {}
        self.packs: list[str] = []
        self.lfs: dict[str, str] = {}
        self._parts: list[str] = []

    def _tables(self) -> dict[str, dict[str, Entry]]:
        return {"file": self.files, "staged": self.staged, "skipped": self.skipped}

    def entry_for(self, name: str) -> Entry | None:
        """Return a file's entry, saved or skipped, or that of a skipped folder in which the file may have been."""
        skipped = (self.skipped.get(path) for path in (name, *parents(name)))
        return self.files.get(name) or next(filter(None, skipped), None)

    def too_large(self) -> dict[str, Entry]:
        """Return the entries of the files that were left out for their size."""
        return {name: entry for name, entry in self.skipped.items() if entry.stamp and "_mb = " in entry.note}

    def set_refs(self, refs: dict[str, str]) -> None:
        """Store the refs in a blob of their own, since they change less often than the files."""
        self.refs_blob = self.store.put(os.fsencode("".join(f"{oid} {name}\n" for name, oid in refs.items())))

    def refs(self) -> dict[str, str]:
        rows = os.fsdecode(self.store.get(self.refs_blob)).split("\n")[:-1] if self.refs_blob else []
        return {name: oid for oid, _, name in (row.partition(" ") for row in rows)}

    def blobs(self) -> set[str]:
        """Return the ids of the stored blobs that this manifest needs."""
        contents = {entry.oid for table in (self.files, self.staged) for entry in table.values()}
        return contents | {self.refs_blob, self.config_blob, *self.lfs.values(), *self._parts}

    def save(self) -> str:
        """Write the manifest to the object store in format 2, and return its id."""
        records = []
        for kind, table in self._tables().items():
            records += ["\t".join((kind, *vars(table[name]).values(), name)) for name in sorted(table)]
        records += [f"deleted\t{name}" for name in self.deleted]
        records += [f"index\t{version}\t{name}" for name, version in self.index_only.items()]
        records += [f"removed\t{moment}\t{name}" for name, moment in self.removed_by.items()]
        records += [f"dropped\t{oid}\t{name}" for name, oid in self.dropped.items()]
        records += [f"unpushed\t{oid}\t{name}" for name, oid in self.unpushed.items()]
        records += [f"pack\t{name}" for name in self.packs]
        records += [f"lfs\t{oid}\t{digest}" for digest, oid in sorted(self.lfs.items())]
        self._parts = []
        while len(records) > _MOST_RECORDS:
            records = self._save_in_parts(records)
        settings = [f"{name}\t{getattr(self, name)}" for name in _SETTINGS]
        return self.store.put(os.fsencode("\0".join([_HEADER, *settings, *records])))

    def _save_in_parts(self, records: list[str]) -> list[str]:
        """Store records in blobs of their own, and return a `part` record for each blob.

        A path alone decides whether a part ends with it, so a change to one file leaves all other parts as they were.
        """
        parts, start = [], 0
        for end, record in enumerate(records, 1):
            is_boundary = zlib.crc32(os.fsencode(record.rpartition("\t")[2])) % (_MOST_RECORDS // 2) == 0
            if end == len(records) or (is_boundary and end - start > 1):
                parts.append(self.store.put(os.fsencode("\0".join(records[start:end]))))
                start = end
        self._parts += parts
        return [f"part\t{oid}" for oid in parts]

    def _read(self, records: list[str]) -> None:
        """Add what these records say, and what those in their parts do."""
        tables = self._tables()
        for record in records:
            if known := _read_entries.get(record):
                kind, name, entry = known
                tables[kind][name] = entry
                continue
            kind, _, rest = record.partition("\t")
            if kind in tables:
                mode, blob, base, origin, stamp, note, name = rest.split("\t", 6)
                entry = tables[kind][name] = Entry(mode, blob, base, origin, stamp, note)
                _read_entries[record] = kind, name, entry
            elif kind in _SETTINGS:
                setattr(self, kind, rest)
            elif kind == "part":
                self._parts.append(rest)
                self._read(os.fsdecode(self.store.get(rest)).split("\0"))
            elif kind == "deleted":
                self.deleted.append(rest)
            elif kind in ("dropped", "unpushed", "lfs"):
                commit, _, name = rest.partition("\t")
                getattr(self, kind)[name] = commit
            elif kind == "index":
                version, _, name = rest.partition("\t")
                self.index_only[name] = version
            elif kind == "removed":
                moment, _, name = rest.partition("\t")
                self.removed_by[name] = float(moment)
            elif kind == "pack":
                self.packs.append(rest)


def load_manifest(oid: str) -> Manifest:
    """Read a manifest. It shares its entries with other manifests, so replace one rather than change it."""
    manifest = Manifest(store_for(oid))
    header, *records = os.fsdecode(manifest.store.get(oid)).split("\0")
    if header not in _READABLE:
        raise StateError(f"snapshot {oid[:12]} was saved by a newer safeexec. Upgrade safeexec to read it")
    if len(_read_entries) > _MOST_SHARED_ENTRIES:
        _read_entries.clear()
    manifest._read(records)
    return manifest
