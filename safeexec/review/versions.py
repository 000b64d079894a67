"""Versions of files, as snapshots hold them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from safeexec.errors import StateError
from safeexec.review.selection import Condition
from safeexec.snapshots.manifest import Entry, Manifest, load_manifest
from safeexec.snapshots.store import store_for
from safeexec.state.database import connect
from safeexec.worktree.scan import IGNORED

if TYPE_CHECKING:
    from safeexec.state.database import Row

# In place of a blob's id: there was a file, and nothing has its contents.
UNKNOWN = "?"


@dataclass(frozen=True)
class Versions:
    """Two versions of a file, as blob ids. "" is no file."""

    worktree: str
    name: str
    before: str
    after: str
    ignored: bool = False

    @property
    def path(self) -> str:
        return f"{self.worktree.rstrip('/')}/{self.name}"


@lru_cache(maxsize=16)
def manifest_or_none(oid: str) -> Manifest | None:
    """Pruning may take it at any moment."""
    try:
        return load_manifest(oid)
    except StateError:
        return None


def is_stored(oid: str) -> bool:
    return oid not in ("", UNKNOWN) and store_for(oid).has(oid)


def stored_blob(oid: str) -> bytes | None:
    try:
        return store_for(oid).get(oid) if is_stored(oid) else None
    except StateError:
        return None


def snapshots_of(condition: Condition) -> list[Row]:
    """Oldest first."""
    sql = f"SELECT snapshots.* FROM lines CROSS JOIN snapshots ON line = lines.id WHERE {condition.sql}"
    return connect().rows(f"{sql} ORDER BY at, snapshots.n", *condition.values)


def version_of(entry: Entry) -> str:
    return entry.oid or UNKNOWN


def base_of(entry: Entry) -> str:
    """Of a conflict's sides, ours."""
    return entry.base.split(",")[-2:][0]


def is_ignored(entry: Entry | None) -> bool:
    return entry is not None and entry.origin == IGNORED


def saved_versions(worktree: str, entries: dict[str, Entry]) -> list[Versions]:
    """From HEAD's version of each file to the one that a snapshot holds."""
    return [Versions(worktree, name, base_of(entry), entry.oid, is_ignored(entry)) for name, entry in entries.items()]
