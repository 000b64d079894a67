"""Tell which line changed which file. Ownership, the check for losses and the review all ask here.

The evidence is the checkpoint that each line takes when it opens, the files that it noted when it closed, the times of
the files themselves, and the lines that were running at those times, which `writers.py` describes. On the start-up
path, for judging a step and for finding losses.
"""

from __future__ import annotations

import time

from safeexec.errors import StateError
from safeexec.records import Record, cached_property, field
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Entry
from safeexec.snapshots.objects import store_for
from safeexec.snapshots.writers import MOST_LINES, Timeline, Writer, deleters_among, writers_among
from safeexec.store.snapshots import WriteRecord, checkpoint_spans, latest_write
from safeexec.worktree.diff import MOST_TEXT_BYTES
from safeexec.worktree.files import TICK, folder_changed, holds_content, lstat_or_none, read_content
from safeexec.worktree.refs import STASH
from safeexec.worktree.repository import blob_id, repository_at

# Just over the precision of a stored time.
_INSTANT = 3e-7
_MOST_VERSIONS, _MOST_VERSIONS_SEARCHED = 200, 500
# A deleted file has no time of its own, so the search for its deletion reads every checkpoint since.
_MOST_SIGHTINGS = 2000
# Starts what stands in for the blob id of a file too large to read, which goes by its size and time.
_LARGE = "large:"
_MOVE_WORK_HERE = frozenset(("mv", "undo", "rewind", "apply", "patch"))
# With these, what a stash holds can turn up under any name.
_COPY_FROM_STASH = ("show", "diff", "cat-file", "mv", "cp")


class FileVersion(Record):
    """One state of a file, which came about later than `after` and was there by `seen`.

    `changed` is its ctime. For no file, `oid` is "" and `changed` is 0. With `clean`, the file was as that commit has
    it. The lines in `not_by` found it there when they opened. With `has_past`, it stands for unread earlier ones too.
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
        """Return its bytes, or None for no file. Raises StateError if they have been pruned."""
        if self.data is not None or not self.oid:
            return self.data
        return b"\0" + self.oid.encode() if self.oid.startswith(_LARGE) else store_for(self.oid).get(self.oid)


class History:
    """The versions that a worktree's uncommitted files went through, and the lines that wrote them.

    It knows of no checkpoint after the moment `until`, and searches the latest `most` for the line that wrote a file.
    """

    def __init__(self, worktree: str, until: float = float("inf"), most: int = MOST_LINES) -> None:
        self._worktree, self._timeline = worktree, Timeline([worktree])
        self._until, self._most = until, most
        self._before: dict[tuple[float, int], list[Snapshot]] = {}
        self._taken_by: dict[int, Writer | None] = {}
        self._last_writes: dict[str, tuple[float, WriteRecord | None]] = {}
        self._deleted: dict[str, set[str]] = {}

    @cached_property
    def _checkpoints(self) -> list[Snapshot]:
        return self.checkpoints_before(float("inf"), self._most)

    def current_version(self, name: str, object_format: str) -> FileVersion:
        path = f"{self._worktree}/{name}"
        data, info = read_content(path, MOST_TEXT_BYTES), lstat_or_none(path)
        if not info or not holds_content(info):
            return FileVersion("", 0, time.time())
        oid = f"{_LARGE}{info.st_size}:{info.st_mtime_ns}" if data is None else blob_id(data, object_format)
        return FileVersion(oid, info.st_ctime, time.time(), data=data)

    def version_before(self, name: str, moment: float) -> FileVersion | None:
        """Return a file as a checkpoint or a closing line last saw it before a moment, or None if none did."""
        checkpoint = next(iter(self.checkpoints_before(moment, 1)), None)
        write, since = self._write_before(name, moment), checkpoint.at if checkpoint else 0
        if write and write.at > since and (not write.oid or store_for(write.oid).has(write.oid)):
            return FileVersion(write.oid, write.changed, write.at)
        try:
            return self._version_in(checkpoint, name) if checkpoint else None
        except StateError:
            return None

    def _write_before(self, name: str, moment: float) -> WriteRecord | None:
        """Return a file's last recorded write before a moment. It is reused for earlier moments that follow it."""
        asked, write = self._last_writes.get(name, (float("-inf"), None))
        if moment > asked or (write and moment <= write.at):
            write = latest_write(self._worktree, name, moment)
            self._last_writes[name] = moment, write
        return write

    def _version_in(self, checkpoint: Snapshot, name: str) -> FileVersion:
        manifest = checkpoint.manifest
        version = FileVersion("", 0, checkpoint.at, not_by={checkpoint.line})
        entry = manifest.files.get(name) or manifest.skipped.get(name)
        if entry and entry.stamp:
            is_readable = entry.oid and entry.size <= MOST_TEXT_BYTES
            version.oid = entry.oid if is_readable else f"{_LARGE}{entry.size}:{entry.mtime_ns}"
            version.changed = entry.changed
            return version
        if checkpoint.manifest_id not in self._deleted:
            self._deleted[checkpoint.manifest_id] = set(manifest.deleted)
        if name not in self._deleted[checkpoint.manifest_id]:
            version.clean = manifest.head
        return version

    def versions_up_to(self, name: str, latest: FileVersion) -> list[FileVersion]:
        """Return the versions that led to `latest`, oldest first, from a clean one unless the record starts later."""
        found, moment, sightings = [latest], latest.seen, 0
        while found[-1].clean is None and len(found) < _MOST_VERSIONS and sightings < _MOST_SIGHTINGS:
            version, sightings = found[-1], sightings + 1
            # Whatever was seen since the file last changed shows the same.
            earlier = self.version_before(name, min(moment, version.changed + TICK) if version.changed else moment)
            if not earlier:
                break
            moment = earlier.seen
            if earlier.clean is None and earlier.oid == version.oid:
                version.seen, version.changed = earlier.seen, earlier.changed
                version.not_by |= earlier.not_by
            else:
                version.after = earlier.seen
                found.append(earlier)
        if len(found) == _MOST_VERSIONS or sightings == _MOST_SIGHTINGS:
            found[-1].has_past = True
        return found[::-1]

    def earlier_copy(self, name: str, version: FileVersion) -> FileVersion | None:
        """Find the same content from before something else took its place, as a stash or an undo gives it back."""
        moment = version.after
        is_blob = version.oid and not version.oid.startswith(_LARGE)
        # Most versions are new, and the store can tell so without a search through the checkpoints.
        if is_blob and not store_for(version.oid).may_have_had(version.oid, version.changed + TICK):
            return None
        for _ in range(_MOST_VERSIONS_SEARCHED):
            if not (earlier := self.version_before(name, moment)):
                break
            if earlier.clean is None and earlier.oid == version.oid:
                return earlier
            moment = earlier.seen
        return None

    def checkpoints_before(self, moment: float, most: int) -> list[Snapshot]:
        """Return the last few checkpoints that were taken before a moment, oldest first."""
        if (moment, most) not in self._before:
            found = catalog.checkpoints_before(self._worktree, min(moment - _INSTANT, self._until), most)
            self._before[moment, most] = found[::-1]
        return self._before[moment, most]

    def lines_running_at(self, moment: float) -> list[Writer]:
        return self._timeline.running_between(moment, moment)

    def written_at(self, name: str, version: FileVersion) -> float:
        """Return when a version was written or, for a deletion, the latest moment at which it can have happened."""
        if version.oid:
            return max(version.changed, version.after)
        # The time of the file's folder may be more exact than the record.
        changed = folder_changed(self._worktree, name)
        return changed if version.after - TICK < changed < version.seen else version.seen

    def writers_of(self, name: str, version: FileVersion) -> list[Writer]:
        """Return the lines that best explain a version. With none, it came from outside any line."""
        moment = self.written_at(name, version)
        start = moment if version.oid else version.after or moment
        running = [one for one in self._timeline.running_between(start, moment) if one.id not in version.not_by]
        return (writers_among if version.oid else deleters_among)(running, self._worktree, name, moment)

    def last_written_by(self, session: str, entry: Entry) -> Writer | None:
        """Return the last line to open before a saved file was written, if it is the session's and still ran."""
        checkpoint = next((one for one in reversed(self._checkpoints) if one.at - TICK <= entry.written), None)
        writer = self._ended_line(checkpoint, session) if checkpoint else None
        return writer if writer and entry.written <= writer.end else None

    def before_own_edit(self, session: str, name: str, entry: Entry) -> str | None:
        """Return the blob that a file held before the session's edit wrote this version, or None if no edit did."""
        writer = self.last_written_by(session, entry)
        if not writer or writer.may_unstash or not _MOVE_WORK_HERE.isdisjoint(writer.named.words):
            return None
        checkpoint = next(one for one in reversed(self._checkpoints) if one.line == writer.id)
        if any(other.oid == entry.oid for other in checkpoint.manifest.files.values()):
            return None
        earlier = checkpoint.manifest.entry_for(name)
        return earlier.oid if earlier else entry.base

    def was_begun_by(self, session: str, name: str, entry: Entry, before: float = float("inf")) -> bool:
        """Say whether a line of the session created a saved file, or made its first uncommitted change.

        Where the record is unclear, the answer is no.
        """
        for checkpoint in (one for one in reversed(self._checkpoints) if one.at < before):
            if not (earlier := checkpoint.manifest.entry_for(name)):
                return self._wrote_afresh(session, checkpoint, name, entry)
            entry = earlier
        return False

    def _wrote_afresh(self, session: str, checkpoint: Snapshot, name: str, entry: Entry) -> bool:
        """Say whether the checkpoint's line wrote a file, other than by copying or unstashing someone else's work."""
        writer = self._ended_line(checkpoint, session)
        if not writer:
            return False
        if _may_come_from_stash(writer, checkpoint, name, entry):
            return self._was_stashed_by(session, checkpoint, name, entry)
        source = next(((path, old) for path, old in checkpoint.manifest.files.items() if old.oid == entry.oid), None)
        if source and not self.was_begun_by(session, *source, before=checkpoint.at):
            return False
        if entry.written < writer.start:  # `mv`, `cp -p` and `tar` keep the time of writing.
            return not source[1].base if source else self._appeared_in(writer, entry)
        # A background job goes on writing its log after the line has ended.
        return entry.written <= writer.end or writer.named.names(checkpoint.path(name))

    def _was_stashed_by(self, session: str, unstashing: Snapshot, name: str, entry: Entry) -> bool:
        """Say whether a file that came out of a stash is just as it was last seen, and the session began it."""
        for checkpoint in (one for one in reversed(self._checkpoints) if one.at < unstashing.at):
            if earlier := checkpoint.manifest.entry_for(name):
                return earlier.oid == entry.oid and self.was_begun_by(session, name, earlier, before=checkpoint.at)
        return False

    def _appeared_in(self, writer: Writer, entry: Entry) -> bool:
        """Say whether a line copied or unpacked a new file. What it may have moved here could be the only copy."""
        return not entry.base and writer.ran_at(entry.changed) and "mv" not in writer.named.words

    def _ended_line(self, checkpoint: Snapshot, session: str) -> Writer | None:
        """Return the line that took a checkpoint, if it is the session's and has ended."""
        if checkpoint.n not in self._taken_by:
            spans = checkpoint_spans(self._worktree, checkpoint.at, checkpoint.at)
            self._taken_by[checkpoint.n] = next((Writer(span) for span in spans if span.id == checkpoint.line), None)
        writer = self._taken_by[checkpoint.n]
        return writer if writer and writer.session == session and writer.span.ended else None


def _may_come_from_stash(writer: Writer, checkpoint: Snapshot, name: str, entry: Entry) -> bool:
    """Say whether a line may have got this very file from an earlier stash. Its own stash brings nothing new."""
    words = set(writer.named.words)
    stashes = [oid for ref, oid in checkpoint.manifest.refs().items() if ref.startswith(STASH)]
    if not stashes or not {"git", "stash"} <= words:
        return False
    repository = repository_at(checkpoint.worktree)
    if entry.base or not repository or not words.isdisjoint(_COPY_FROM_STASH):
        return True
    paths = [f"{stash}{side}:{name}" for stash in stashes for side in ("", "^3")]
    found = repository.git.resolve_many([*stashes, *paths])
    return not all(found[: len(stashes)]) or any(found[len(stashes) :])
