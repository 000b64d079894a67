"""The versions that an uncommitted file went through, as checkpoints and closing lines saw them."""

import time
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cache

from safeexec.errors import StateError
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Manifest
from safeexec.snapshots.objects import store_for
from safeexec.store.database import connect
from safeexec.worktree.diff import MOST_TEXT_BYTES
from safeexec.worktree.files import TICK, holds_content, lstat_or_none, parents, read_content
from safeexec.worktree.repository import Repository, blob_id

_MOST_CHECKPOINTS = 20_000
_MOST_VERSIONS = 200
# In place of a blob id: a file too large to read, which goes by its size and time.
_LARGE = "large:"


@dataclass
class Version:
    """`oid` is "" for no file, and `changed` is then 0. A version that is `clean` is as that commit had it.

    It came about after `after`, and was there by `seen`. The lines in `not_by` found it there when they opened.
    One that `has_past` stands for earlier versions too, which were not read.
    """

    oid: str
    changed: float
    seen: float
    after: float = 0.0
    clean: str | None = None
    not_by: set[str] = field(default_factory=set)
    data: bytes | None = None
    has_past: bool = False

    def content(self) -> bytes | None:
        """Raises StateError if it has been pruned."""
        if self.data is not None or not self.oid:
            return self.data
        return b"\0" + self.oid.encode() if self.oid.startswith(_LARGE) else store_for(self.oid).get(self.oid)


class History:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._format = repository, repository.object_format()
        self._checkpoints = catalog.checkpoints_before(repository.top, time.time(), _MOST_CHECKPOINTS)[::-1]
        self._times = [checkpoint.at for checkpoint in self._checkpoints]

    def now(self, name: str) -> Version:
        path = self._repository.path(name)
        data, info = read_content(path, MOST_TEXT_BYTES), lstat_or_none(path)
        if not info or not holds_content(info):
            return Version("", 0, time.time())
        oid = f"{_LARGE}{info.st_size}:{info.st_mtime_ns}" if data is None else blob_id(data, self._format)
        return Version(oid, info.st_ctime, time.time(), data=data)

    def leading_to(self, name: str, latest: Version) -> list[Version]:
        """Oldest first, from a clean one unless the record starts later."""
        found, moment = [latest], latest.seen
        while found[-1].clean is None and len(found) < _MOST_VERSIONS:
            version = found[-1]
            # Whatever was seen since the file last changed shows the same.
            earlier = self.seen_before(name, min(moment, version.changed + TICK) if version.changed else moment)
            if not earlier:
                break
            moment = earlier.seen
            if earlier.clean is None and earlier.oid == version.oid:
                version.seen, version.changed = earlier.seen, earlier.changed
                version.not_by |= earlier.not_by
            else:
                version.after = earlier.seen
                found.append(earlier)
        if len(found) == _MOST_VERSIONS:
            found[-1].has_past = True
        return found[::-1]

    def seen_before(self, name: str, moment: float) -> Version | None:
        at = bisect_left(self._times, moment)
        checkpoint = self._checkpoints[at - 1] if at else None
        written = connect().row(
            "SELECT * FROM writes WHERE worktree = ? AND name = ? AND at < ? AND at > ? ORDER BY at DESC LIMIT 1",
            *(self._repository.top, name, moment, checkpoint.at if checkpoint else 0),
        )
        if written and (not written["oid"] or store_for(written["oid"]).has(written["oid"])):
            return Version(written["oid"], written["changed"], written["at"])
        try:
            return _in_checkpoint(checkpoint, name) if checkpoint else None
        except StateError:
            return None

    def earlier_copy(self, name: str, version: Version, most: int = 500) -> Version | None:
        """The same content as it was seen before something else took its place: what a stash or an undo gave back."""
        moment = version.after
        for _ in range(most):
            if not (earlier := self.seen_before(name, moment)):
                break
            if earlier.clean is None and earlier.oid == version.oid:
                return earlier
            moment = earlier.seen
        return None

    def gone_by(self, name: str, version: Version) -> float:
        """The latest moment at which a file can have been deleted. Its folder may know better than the record."""
        folders = (lstat_or_none(self._repository.path(folder)) for folder in (*parents(name), ""))
        changed = next((info.st_ctime for info in folders if info), version.seen)
        return changed if version.after - TICK < changed < version.seen else version.seen


@cache
def _deleted(manifest: Manifest) -> frozenset[str]:
    return frozenset(manifest.deleted)


def _in_checkpoint(checkpoint: Snapshot, name: str) -> Version:
    manifest = checkpoint.manifest
    version = Version("", 0, checkpoint.at, not_by={checkpoint.line})
    entry = manifest.files.get(name) or manifest.skipped.get(name)
    if entry and entry.stamp:
        size, written, changed = entry.stamp.split(":")[:3]
        version.oid = entry.oid if entry.oid and int(size) <= MOST_TEXT_BYTES else f"{_LARGE}{size}:{written}"
        version.changed = int(changed) / 1e9
    elif name not in _deleted(manifest):
        version.clean = manifest.head
    return version
