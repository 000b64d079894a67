"""Name, read and merge the versions of a file, which may be in the snapshot store, in git or on disk."""

from __future__ import annotations

import stat
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from safeexec.errors import StateError
from safeexec.snapshots.manifest import Entry, Manifest, load_manifest
from safeexec.snapshots.objects import ObjectStore, store_for
from safeexec.system.git import split_nul
from safeexec.worktree.files import MOST_BYTES, read_content
from safeexec.worktree.merging import merge_contents
from safeexec.worktree.repository import Repository, blob_id
from safeexec.worktree.scan import GITLINK, IGNORED

# In place of a blob's id: there was a file, and nothing has its contents.
UNKNOWN_BLOB = "?"
PLAIN_MODE = "100644"


class Blob(NamedTuple):
    """A file's mode and contents. Both are "" for no file."""

    mode: str = ""
    oid: str = ""

    @classmethod
    def parse(cls, version: str) -> Blob:
        return cls(*version.split())

    @property
    def version(self) -> str:
        """Return it as a loss records it."""
        return self.oid and f"{self.mode} {self.oid}"

    @property
    def git_mode(self) -> str:
        """Return the mode as git would store it, with no permission but the owner's to execute."""
        bits = int(self.mode or "0", 8)
        return self.mode and ("120000" if stat.S_ISLNK(bits) else "100755" if bits & stat.S_IXUSR else PLAIN_MODE)

    def is_like(self, other: Blob) -> bool:
        """Say whether git would see no difference."""
        return self.oid == other.oid != UNKNOWN_BLOB and self.git_mode == other.git_mode


@dataclass(frozen=True)
class VersionPair:
    """Two versions of a file, as blob ids. An id of "" means that there was no file, and a mode of "" says nothing.

    A change is `guessed` if its line ran at the time, but does not name the file. It is `contested` if another
    session or a person is as likely to have made it.
    """

    worktree: str
    name: str
    before: str
    after: str
    ignored: bool = False
    before_mode: str = ""
    after_mode: str = ""
    guessed: bool = False
    contested: bool = False

    @property
    def path(self) -> str:
        return f"{self.worktree.rstrip('/')}/{self.name}"

    @property
    def old(self) -> Blob:
        return Blob(self.before_mode, self.before)

    @property
    def new(self) -> Blob:
        return Blob(self.after_mode, self.after)

    @property
    def is_change(self) -> bool:
        return self.old != self.new or self.before == UNKNOWN_BLOB

    def between(self, old: Blob, new: Blob) -> VersionPair:
        """Return a pair of other versions of the same file."""
        flags = self.guessed, self.contested
        return VersionPair(self.worktree, self.name, old.oid, new.oid, self.ignored, old.mode, new.mode, *flags)

    def then(self, later: VersionPair) -> VersionPair:
        """Return this change and a later one as one."""
        modes = self.before_mode, later.after_mode
        flags = self.guessed or later.guessed, self.contested or later.contested
        ignored = self.ignored or later.ignored
        return VersionPair(self.worktree, self.name, self.before, later.after, ignored, *modes, *flags)


@lru_cache(maxsize=16)
def manifest_or_none(oid: str) -> Manifest | None:
    """Load a manifest, or return None if it has been pruned, which may happen at any moment."""
    try:
        return load_manifest(oid)
    except StateError:
        return None


def is_stored(oid: str) -> bool:
    return oid not in ("", UNKNOWN_BLOB) and store_for(oid).has(oid)


def stored_blob(oid: str) -> bytes | None:
    try:
        return store_for(oid).get(oid) if is_stored(oid) else None
    except StateError:
        return None


def version_of(entry: Entry) -> str:
    return entry.oid or UNKNOWN_BLOB


def base_of(entry: Entry) -> str:
    """Return the committed blob that a saved file is compared with. Of a conflict's sides, that is ours."""
    return entry.base.split(",")[-2:][0]


def is_ignored(entry: Entry | None) -> bool:
    return entry is not None and entry.origin == IGNORED


def saved_versions(worktree: str, entries: dict[str, Entry]) -> list[VersionPair]:
    """Pair HEAD's version of each file with the one that a snapshot holds."""
    return [
        VersionPair(worktree, name, base_of(entry), entry.oid, is_ignored(entry)) for name, entry in entries.items()
    ]


@lru_cache(maxsize=8)
def _tree(top: str, git_dir: str, commit: str) -> dict[str, Blob]:
    listed = Repository(top, git_dir).git.attempt("ls-tree", "-r", "-z", "--full-tree", commit).out
    rows = ((info.split(), name) for info, _, name in (row.partition("\t") for row in split_nul(listed)))
    return {name: Blob(mode, oid) for (mode, _, oid), name in rows if mode != GITLINK}


class Contents:
    """Reads and merges the versions of one worktree's files. What it makes goes into the snapshot store."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._store = ObjectStore(repository.object_format())

    def tree(self, commit: str) -> dict[str, Blob]:
        """Return a commit's files, as git stores them."""
        return _tree(self.repository.top, self.repository.git_dir, commit) if commit else {}

    def differing(self, old: str, new: str) -> list[str]:
        """Return the names of the files in which two commits differ."""
        if old == new:
            return []
        was, now = self.tree(old), self.tree(new)
        return [name for name in was | now if was.get(name) != now.get(name)]

    def converted(self, names: list[str]) -> set[str]:
        """Return those of the files that git changes as it checks them out, for line endings or by a filter."""
        git = self.repository.git
        if not names or git.value("config", "--type=bool-or-str", "core.autocrlf") == "true":
            return set(names)
        asked = "".join(f"{name}\0" for name in names).encode(errors="surrogateescape")
        attributes = ("eol", "filter", "ident", "working-tree-encoding")
        fields = split_nul(git.attempt("check-attr", "-z", "--stdin", *attributes, stdin=asked).out)
        plain = ("unspecified", "unset", "lf")
        return {name for name, value in zip(fields[::3], fields[2::3], strict=True) if value not in plain}

    def checked_out(self, name: str, blob: Blob) -> Blob:
        """Return a committed version of a converted file, as it would be in the worktree."""
        if not blob.oid or blob.git_mode == "120000":
            return blob
        result = self.repository.git.attempt("cat-file", "--filters", f"--path={name}", blob.oid)
        return Blob(blob.mode, UNKNOWN_BLOB if result.status else self.put(result.out))

    def put(self, data: bytes) -> str:
        return self._store.put(data)

    def fetch(self, oids: list[str]) -> None:
        """Copy many blobs from git into the store at once, so that reading each starts no git."""
        missing = [oid for oid in oids if oid != UNKNOWN_BLOB and not is_stored(oid)]
        for oid, data in self.repository.git.blobs(missing, MOST_BYTES).items():
            if blob_id(data, self._store.object_format) == oid:  # The last may have been cut short.
                self.put(data)

    def read(self, name: str, oid: str) -> bytes | None:
        """Return a version's contents, or None if nothing has them."""
        if oid in ("", UNKNOWN_BLOB):
            return None
        if (data := stored_blob(oid)) is not None:
            return data
        data = read_content(self.repository.path(name), MOST_BYTES)
        if data is not None and blob_id(data, self._store.object_format) == oid:
            return data
        return self.repository.git.blobs([oid]).get(oid)

    def merge(self, name: str, current: Blob, old: Blob, new: Blob, force: bool = False) -> Blob | None:
        """Make the change from `old` to `new` in `current`. Return None on a conflict, which `force` settles."""
        keeps_mode = old.mode == new.mode or current.git_mode != old.git_mode
        mode = current.mode if current.oid and keeps_mode else new.mode
        if UNKNOWN_BLOB in (current.oid, old.oid, new.oid):
            return None
        if old.oid == new.oid or current.oid in (old.oid, new.oid):
            oid = current.oid if old.oid == new.oid else new.oid
            return Blob(mode, oid) if oid else Blob()
        ours, base, theirs = (self.read(name, one.oid) for one in (current, old, new))
        if ours is None or base is None or theirs is None or "120000" in (current.git_mode, old.git_mode, new.git_mode):
            return None
        merged = merge_contents(ours, base, theirs, force)
        return None if merged is None else Blob(mode, self.put(merged))
