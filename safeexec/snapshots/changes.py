"""Work out what each line changed: every file's version before and after it.

The differences come from comparing one checkpoint with the next. history.py says which line made each of them.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from safeexec.errors import GitError, StateError
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.capture import MB, current_stamp
from safeexec.snapshots.history import Writer, guess_writer
from safeexec.snapshots.manifest import Entry, Manifest, load_manifest, stamp_of
from safeexec.snapshots.objects import store_for
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import find_line
from safeexec.store.snapshot_reports import losses_of, snapshots_of, writes_of
from safeexec.store.snapshots import SnapshotRecord, checkpoint_spans, next_checkpoint
from safeexec.system.git import join_lines
from safeexec.worktree.commits import changes_in_commits
from safeexec.worktree.files import holds_content, lstat_or_none, read_content
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import blob_id, policy_for, repository_at
from safeexec.worktree.scan import GITLINK, IGNORED, Scan

# In place of a blob's id: there was a file, and nothing has its contents.
UNKNOWN_BLOB = "?"
# A deletion leaves no time behind. One that shows this soon after a line is taken for that line's.
_SOON_SECONDS = 60
_MOST_OVERLAPPING = 50
_COMMITTING = (["commit:"], ["commit"])


@dataclass(frozen=True)
class VersionPair:
    """Two versions of a file, as blob ids. An id of "" means that there was no file."""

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


class CurrentWorktrees:
    """Reads each worktree's policy and uncommitted changes as they are now, once."""

    def __init__(self) -> None:
        self._scans: dict[str, Scan | None] = {}
        self._policies: dict[str, Policy] = {}

    def policy(self, worktree: str) -> Policy:
        if worktree not in self._policies:
            repository = repository_at(worktree) if worktree else None
            self._policies[worktree] = policy_for(repository)
        return self._policies[worktree]

    def scan(self, worktree: str) -> Scan | None:
        """Return a worktree's uncommitted changes, or None if it is gone or git cannot read it."""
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


ChangesByLine = dict[str, list[VersionPair]]
_Changes = Iterator[tuple[str, VersionPair]]


def changes_by_line(lines: LineFilter, current: CurrentWorktrees) -> ChangesByLine:
    """Return what each matching line changed, oldest line first, as far back as there are snapshots."""
    snapshots = {snapshot.n: snapshot for snapshot in snapshots_of(lines)}
    found: dict[str, dict[str, VersionPair]] = {snapshot.line: {} for snapshot in snapshots.values()}
    by_worktree: dict[str, list[SnapshotRecord]] = {}
    for snapshot in snapshots.values():
        if snapshot.kind == catalog.CHECKPOINT:
            by_worktree.setdefault(snapshot.worktree, []).append(snapshot)
    compared = (one for top, ours in by_worktree.items() for one in _CheckpointWalk(top, ours, current).changes())
    for line, pair in [*compared, *_from_losses(lines, snapshots)]:
        if line in found:
            earlier = found[line].get(pair.path, pair)
            found[line][pair.path] = replace(pair, before=earlier.before, ignored=earlier.ignored or pair.ignored)
    for line, pair in _from_writes(lines, snapshots, found):
        found[line][pair.path] = pair
    return {line: [files[path] for path in sorted(files)] for line, files in found.items() if files}


def _from_losses(lines: LineFilter, snapshots: dict[int, SnapshotRecord]) -> _Changes:
    """Yield the changes that were recorded as lines closed, which hold even where the file has changed since."""
    for loss in losses_of(lines):
        if loss.kind == losses.FILE and loss.before != loss.after and loss.snapshot in snapshots:
            manifest = manifest_or_none(snapshots[loss.snapshot].manifest)
            entry = manifest.files.get(loss.name) if manifest else None
            before, after = loss.before.partition(" ")[2], loss.after.partition(" ")[2]
            yield loss.line, VersionPair(loss.worktree, loss.name, before, after, is_ignored(entry))


def _from_writes(
    lines: LineFilter, snapshots: dict[int, SnapshotRecord], known: dict[str, dict[str, VersionPair]]
) -> _Changes:
    """Yield the files that a line named and wrote, and that somebody changed again before the next checkpoint."""
    were_clean: dict[str, list[tuple[str, str, VersionPair]]] = {}
    for write in writes_of(lines):
        snapshot, pair = snapshots.get(write.snapshot), VersionPair(write.worktree, write.name, "", write.oid)
        if not snapshot or not write.oid or pair.path in known[snapshot.line] or write.name.startswith(".git/"):
            continue
        line, manifest = find_line(snapshot.line), manifest_or_none(snapshot.manifest)
        if not line or not manifest or not NamedFiles(line.command, line.cwd).names(pair.path):
            continue
        if not (entry := manifest.files.get(pair.name) or manifest.skipped.get(pair.name)):
            were_clean.setdefault(pair.worktree, []).append((line.id, manifest.head, pair))
        elif entry.oid != pair.after:
            yield line.id, replace(pair, before=version_of(entry), ignored=is_ignored(entry))
    for top, written in were_clean.items():
        if repository := repository_at(top):
            bases = repository.git.resolve_many([f"{head}:{pair.name}" for _, head, pair in written])
            for (line_id, _, pair), base in zip(written, bases, strict=True):
                if base != pair.after:
                    yield line_id, replace(pair, before=base)


class _CheckpointWalk:
    """Compares each of a worktree's checkpoints with the next, other sessions' too, for as long as `ours` ran."""

    def __init__(self, worktree: str, ours: list[SnapshotRecord], current: CurrentWorktrees) -> None:
        self._worktree, self._current, self._repository = worktree, current, repository_at(worktree)
        self._ours = {one.line for one in ours}
        spans = checkpoint_spans(worktree, ours[0].at, ours[-1].at)
        self._until = max((Writer(span).end for span in spans if span.id in self._ours), default=0)
        self._lines = [Writer(span) for span in checkpoint_spans(worktree, ours[0].at, self._until)]

    def changes(self) -> _Changes:
        beyond = next_checkpoint(self._worktree, self._until)
        following = [(line.span.manifest, line.span.at) for line in self._lines[1:]]
        following.append((beyond.manifest if beyond else "", time.time()))
        running: list[Writer] = []
        for line, (next_manifest, seen) in zip(self._lines, following, strict=False):
            running = [one for one in running[-_MOST_OVERLAPPING:] if not one.span.killed and one.end > line.span.at]
            running.append(line)
            if next_manifest == line.span.manifest or not any(one.id in self._ours for one in running):
                continue
            old = manifest_or_none(line.span.manifest)
            new = old and (manifest_or_none(next_manifest) if next_manifest else self._current_manifest(old))
            if old and new:
                yield from self._between(old, new, running, seen)

    def _between(self, old: Manifest, new: Manifest, running: list[Writer], seen: float) -> _Changes:
        """Yield the differences between two checkpoints, of which the second was taken at `seen`."""
        was, now, latest = old.skipped | old.files, new.skipped | new.files, running[-1]
        committed = self._committed(old, new, latest) if old.head != new.head else {}
        for name, (parent, after) in committed.items():
            before = version_of(was[name]) if name in was else "" if name in old.deleted else parent
            if name not in now and before not in (after, UNKNOWN_BLOB):
                yield latest.id, VersionPair(self._worktree, name, before, after)
        for name, entry in now.items():
            earlier = was.get(name)
            if not entry.stamp or (earlier and (earlier.oid or earlier.stamp) == (entry.oid or entry.stamp)):
                continue
            before = version_of(earlier) if earlier else committed.get(name, (base_of(entry),))[0]
            differs = before != entry.oid or not entry.oid
            if differs and (writer := guess_writer(running, self._worktree, name, entry.changed)):
                yield writer.id, VersionPair(self._worktree, name, before, version_of(entry), is_ignored(entry))
        # The next checkpoint bounds the time of a deletion, which nothing else records.
        is_seen_soon = latest is not self._lines[-1] and seen - latest.end < _SOON_SECONDS
        for pair in self._taken_away(old, new, set(committed)):
            if is_seen_soon or latest.may_have_removed(self._worktree, pair.name):
                yield latest.id, pair

    def _taken_away(self, old: Manifest, new: Manifest, committed: set[str]) -> Iterator[VersionPair]:
        """Yield the files that were deleted, or put back as HEAD has them."""
        was, deleted = old.skipped | old.files, set(new.deleted)
        cleaned = was.keys() - new.files.keys() - new.skipped.keys() if old.head == new.head else set()
        gone = sorted((deleted - set(old.deleted) | cleaned) - committed)
        clean = [name for name in gone if name not in was] if self._repository else []
        asked = [f"{old.head}:{name}" for name in clean]
        bases = dict(zip(clean, self._repository.git.resolve_many(asked), strict=True)) if self._repository else {}
        for name in (name for name in gone if not is_ignored(was.get(name))):
            before = version_of(was[name]) if name in was else bases.get(name) or UNKNOWN_BLOB
            yield VersionPair(self._worktree, name, before, "" if name in deleted else base_of(was[name]))

    def _committed(self, old: Manifest, new: Manifest, line: Writer) -> dict[str, tuple[str, str]]:
        """Map each file that the line's commits changed to its blobs before and after them."""
        if not self._repository or not new.head:
            return {}
        git = self._repository.git
        asked = join_lines([new.head, *(f"^{oid}" for oid in {old.head, *old.refs().values()} if oid)])
        listed = git.attempt("rev-list", "--stdin", "--ignore-missing", "--timestamp", "-500", stdin=asked).text
        dated = (one.split() for one in listed.splitlines())
        commits = [oid for date, oid in dated if oid in self._commits_made_here and int(date) <= line.end]
        found: dict[str, tuple[str, str]] = {}
        for one in changes_in_commits(git, commits, [], "--no-walk=unsorted", "--diff-merges=off"):
            if GITLINK not in (one.old_mode, one.new_mode):
                found[one.name] = one.old, found.get(one.name, ("", one.new))[1]
        return found

    @cached_property
    def _commits_made_here(self) -> set[str]:
        """Return what the reflog lists as committed, unlike the commits that a pull or a switch brought."""
        if not self._repository:
            return set()
        reflog = self._repository.git.value(
            "log", "-g", "-5000", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
        )
        return {one.split()[0] for one in reflog.split("\n") if one.split()[1:2] in _COMMITTING}

    def _current_manifest(self, latest: Manifest) -> Manifest | None:
        """List the worktree as a checkpoint would, without saving anything or what was written after our lines."""
        if not (scan := self._current.scan(self._worktree)):
            return None
        now = Manifest(latest.store)
        now.head, known = scan.head, latest.skipped | latest.files
        for name, change in scan.changes.items():
            path, earlier = scan.repository.path(name), known.get(name)
            if not (info := lstat_or_none(path)) or not holds_content(info):
                now.deleted.append(name)
            elif earlier and earlier.stamp == current_stamp(path, earlier):
                now.files[name] = earlier
            elif self._lines[-1].start <= info.st_ctime <= self._until:
                data = read_content(path, MB)
                oid = "" if data is None else blob_id(data, latest.store.object_format)
                now.files[name] = Entry("", oid, change.head, change.origin, stamp_of(info))
            elif earlier:
                now.files[name] = earlier
        return now
