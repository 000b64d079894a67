"""Versions of files, as snapshots hold them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from safeexec.errors import GitError, StateError
from safeexec.policy.compiled import Policy
from safeexec.snapshots.manifest import Entry, Manifest, load_manifest
from safeexec.snapshots.objects import store_for
from safeexec.store.database import connect
from safeexec.store.line_filter import LineFilter, condition_for
from safeexec.worktree.repository import policy_for, repository_at
from safeexec.worktree.scan import IGNORED, Scan

if TYPE_CHECKING:
    from safeexec.store.database import Row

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


def snapshots_of(lines: LineFilter) -> list[Row]:
    """Oldest first."""
    condition = condition_for(lines)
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


class Present:
    """Looks at each worktree once."""

    def __init__(self) -> None:
        self._scans: dict[str, Scan | None] = {}
        self._policies: dict[str, Policy] = {}

    def policy(self, worktree: str) -> Policy:
        if worktree not in self._policies:
            repository = repository_at(worktree) if worktree else None
            self._policies[worktree] = policy_for(repository)
        return self._policies[worktree]

    def scan(self, worktree: str) -> Scan | None:
        """None if it is gone, or git cannot read it."""
        if worktree not in self._scans:
            self._scans[worktree] = None
            if repository := repository_at(worktree):
                policy = self.policy(worktree)
                try:
                    scan = Scan(repository, policy.files["disposable"])
                except GitError:
                    return None
                scan.walk_ignored(scan.ignored_folders, policy.limits["ignored_files"])
                self._scans[worktree] = scan
        return self._scans[worktree]
