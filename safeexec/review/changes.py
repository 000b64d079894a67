"""Which files each line changed, from the differences between one checkpoint and the next."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from safeexec.review.versions import (
    UNKNOWN,
    Present,
    Versions,
    base_of,
    is_ignored,
    manifest_or_none,
    snapshots_of,
    version_of,
)
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.capture import MB, current_stamp
from safeexec.snapshots.manifest import Entry, Manifest, stamp_of
from safeexec.store.database import connect
from safeexec.store.line_filter import LineFilter, condition_for
from safeexec.system.git import join_lines
from safeexec.worktree.commits import changes_in_commits
from safeexec.worktree.files import TICK, holds_content, lstat_or_none, parents, read_content
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import blob_id, repository_at
from safeexec.worktree.scan import GITLINK

if TYPE_CHECKING:
    from safeexec.store.database import Row

# A deletion leaves no time behind. One that shows this soon after a line is taken for that line's.
_SOON_SECONDS = 60
_MOST_OVERLAPPING = 50
_COMMITTING = (["commit:"], ["commit"])
_CHECKPOINTS = """SELECT line, at, manifest, started, ended, killed, cwd, command FROM snapshots
    JOIN lines ON lines.id = line WHERE snapshots.worktree = ? AND snapshots.kind = 'checkpoint'"""


Changes = dict[str, list[Versions]]


def changes_by_line(lines: LineFilter, present: Present) -> Changes:
    """For the lines that meet a condition and still have their snapshots, oldest first."""
    by_worktree: dict[str, list[Row]] = {}
    found: dict[str, dict[str, Versions]] = {}
    for snapshot in snapshots_of(lines):
        found.setdefault(snapshot["line"], {})
        if snapshot["kind"] == catalog.CHECKPOINT:
            by_worktree.setdefault(snapshot["worktree"], []).append(snapshot)
    compared = (one for top, ours in by_worktree.items() for one in _Comparer(top, ours, present).changes())
    for line, versions in [*compared, *_from_losses(lines)]:
        if line in found:
            earlier = found[line].get(versions.path, versions)
            ignored = earlier.ignored or versions.ignored
            found[line][versions.path] = replace(versions, before=earlier.before, ignored=ignored)
    for line, versions in _from_writes(lines, found):
        found[line][versions.path] = versions
    return {line: [files[path] for path in sorted(files)] for line, files in found.items() if files}


def _from_losses(lines: LineFilter) -> Iterator[tuple[str, Versions]]:
    """These were seen as the line closed, so they hold even where the file has changed since."""
    condition = condition_for(lines)
    sql = f"""SELECT losses.*, manifest FROM lines CROSS JOIN losses ON losses.line = lines.id
        JOIN snapshots ON snapshots.n = snapshot WHERE {condition.sql} AND losses.kind = ? AND before != after"""
    for row in connect().rows(sql, *condition.values, losses.FILE):
        manifest = manifest_or_none(row["manifest"])
        entry = manifest.files.get(row["name"]) if manifest else None
        before, after = (row[side].partition(" ")[2] for side in ("before", "after"))
        yield row["line"], Versions(row["worktree"], row["name"], before, after, is_ignored(entry))


def _from_writes(lines: LineFilter, known: dict[str, dict[str, Versions]]) -> Iterator[tuple[str, Versions]]:
    """Files that a line named and wrote, and that somebody changed again before the next checkpoint."""
    condition = condition_for(lines)
    sql = f"""SELECT line, command, cwd, manifest, writes.worktree, name, oid FROM lines
        CROSS JOIN snapshots ON line = lines.id CROSS JOIN writes ON snapshot = snapshots.n WHERE {condition.sql}"""
    unsaved: dict[str, list[tuple[str, Versions]]] = {}
    for row in connect().rows(sql, *condition.values):
        one = Versions(row["worktree"], row["name"], "", row["oid"])
        is_new = row["line"] in known and one.path not in known[row["line"]] and not one.name.startswith(".git/")
        if not (is_new and one.after and NamedFiles(row["command"], row["cwd"]).names(one.path)):
            continue
        if not (manifest := manifest_or_none(row["manifest"])):
            continue
        if not (entry := manifest.files.get(one.name) or manifest.skipped.get(one.name)):
            unsaved.setdefault(one.worktree, []).append((row["line"], replace(one, before=manifest.head)))
        elif entry.oid != one.after:
            yield row["line"], replace(one, before=version_of(entry), ignored=is_ignored(entry))
    for top, written in unsaved.items():
        if repository := repository_at(top):
            bases = repository.git.resolve_many([f"{one.before}:{one.name}" for _, one in written])
            for (line, one), base in zip(written, bases, strict=True):
                yield from [(line, replace(one, before=base))] * (base != one.after)


class _Comparer:
    """Walks one worktree's checkpoints, other sessions' too, for as long as `ours` ran."""

    def __init__(self, worktree: str, ours: list[Row], present: Present) -> None:
        self._worktree, self._present, self._repository = worktree, present, repository_at(worktree)
        self._ours = {one["line"] for one in ours}
        self._own_commits: set[str] | None = None
        database, sql = connect(), f"{_CHECKPOINTS} AND at >= ? AND at <= ? ORDER BY at"
        rows = database.rows(sql, worktree, ours[0]["at"], ours[-1]["at"])
        self._until = max((_end(row) for row in rows if row["line"] in self._ours), default=0)
        self._rows = database.rows(sql, worktree, ours[0]["at"], self._until)
        self._next = database.value(
            "SELECT manifest FROM snapshots WHERE worktree = ? AND kind = 'checkpoint' AND at > ? ORDER BY at LIMIT 1",
            *(worktree, self._until),
        )

    def changes(self) -> Iterator[tuple[str, Versions]]:
        following = [*(row["manifest"] for row in self._rows[1:]), self._next]
        running: list[Row] = []
        for number, (row, after) in enumerate(zip(self._rows, following, strict=False)):
            running = [one for one in running[-_MOST_OVERLAPPING:] if not one["killed"] and _end(one) > row["at"]]
            running.append(row)
            if after == row["manifest"] or not any(one["line"] in self._ours for one in running):
                continue
            old = manifest_or_none(row["manifest"])
            new = old and (manifest_or_none(after) if after else self._now(old))
            if old and new:
                seen = self._rows[number + 1]["at"] if number + 1 < len(self._rows) else time.time()
                yield from self._between(old, new, running, seen)

    def _between(self, old: Manifest, new: Manifest, running: list[Row], seen: float) -> Iterator[tuple[str, Versions]]:
        was, now = old.skipped | old.files, new.skipped | new.files
        committed = self._committed(old, new, running[-1]) if old.head != new.head else {}
        for name, (before, after) in committed.items():
            before = version_of(was[name]) if name in was else "" if name in old.deleted else before
            if name not in now and before not in (after, UNKNOWN):
                yield running[-1]["line"], Versions(self._worktree, name, before, after)
        for name, entry in now.items():
            earlier = was.get(name)
            if entry.stamp and (not earlier or (earlier.oid or earlier.stamp) != (entry.oid or entry.stamp)):
                before = version_of(earlier) if earlier else committed.get(name, (base_of(entry),))[0]
                if before != entry.oid or not entry.oid:
                    versions = Versions(self._worktree, name, before, version_of(entry), is_ignored(entry))
                    yield from self._written(versions, int(entry.stamp.split(":")[2]) / 1e9, running)
        yield from self._taken_away(old, new, set(committed), running[-1], seen)

    def _taken_away(
        self, old: Manifest, new: Manifest, committed: set[str], row: Row, seen: float
    ) -> Iterator[tuple[str, Versions]]:
        """Files that were deleted, or put back as HEAD has them."""
        was, deleted = old.skipped | old.files, set(new.deleted)
        cleaned = was.keys() - new.files.keys() - new.skipped.keys() if old.head == new.head else set()
        if not (gone := sorted((deleted - set(old.deleted) | cleaned) - committed)):
            return
        clean = [name for name in gone if name not in was] if self._repository else []
        asked = [f"{old.head}:{name}" for name in clean]
        bases = dict(zip(clean, self._repository.git.resolve_many(asked), strict=True)) if self._repository else {}
        naming = NamedFiles(row["command"], row["cwd"])
        for name in (name for name in gone if not is_ignored(was.get(name))):
            before = version_of(was[name]) if name in was else bases.get(name) or UNKNOWN
            versions = Versions(self._worktree, name, before, "" if name in deleted else base_of(was[name]))
            if self._was_its_doing(versions, row, naming, seen):
                yield row["line"], versions

    def _written(self, versions: Versions, moment: float, running: list[Row]) -> Iterator[tuple[str, Versions]]:
        """By the line that ran at that moment. Of several, by the one that names the file, or else the latest."""
        writers = [row for row in running if row["started"] - TICK <= moment <= _end(row)]
        if len(writers) > 1 or (writers and (writers[0]["killed"] or not writers[0]["ended"])):
            named = [row for row in writers if NamedFiles(row["command"], row["cwd"]).names(versions.path)]
            writers = named or [row for row in writers if row["ended"] and not row["killed"]]
        yield from ((row["line"], versions) for row in writers[-1:])

    def _was_its_doing(self, versions: Versions, row: Row, naming: NamedFiles, seen: float) -> bool:
        places = [versions.path, *(f"{self._worktree}/{folder}" for folder in parents(versions.name))]
        info = lstat_or_none(versions.path) or lstat_or_none(os.path.dirname(versions.path))
        if any(map(naming.names, places)) or (info and row["started"] - TICK <= info.st_ctime <= _end(row)):
            return True
        return row is not self._rows[-1] and seen - _end(row) < _SOON_SECONDS

    def _committed(self, old: Manifest, new: Manifest, row: Row) -> dict[str, tuple[str, str]]:
        """What this line's commits changed. The reflog tells them from those that a pull or a switch brought."""
        if not self._repository or not new.head:
            return {}
        git = self._repository.git
        if self._own_commits is None:
            reflog = git.value("log", "-g", "-5000", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
            self._own_commits = {one.split()[0] for one in reflog.split("\n") if one.split()[1:2] in _COMMITTING}
        asked = join_lines([new.head, *(f"^{oid}" for oid in {old.head, *old.refs().values()} if oid)])
        listed = git.attempt("rev-list", "--stdin", "--ignore-missing", "--timestamp", "-500", stdin=asked).text
        dated = (one.split() for one in listed.splitlines())
        commits = [oid for date, oid in dated if oid in self._own_commits and int(date) <= _end(row)]
        found: dict[str, tuple[str, str]] = {}
        for one in changes_in_commits(git, commits, [], "--no-walk=unsorted", "--diff-merges=off"):
            if GITLINK not in (one.old_mode, one.new_mode):
                found[one.name] = one.old, found.get(one.name, ("", one.new))[1]
        return found

    def _now(self, latest: Manifest) -> Manifest | None:
        """As a checkpoint would list it, with nothing saved."""
        if not (scan := self._present.scan(self._worktree)):
            return None
        now = Manifest(latest.store)
        now.head, known = scan.head, latest.skipped | latest.files
        for name, change in scan.changes.items():
            path, earlier = scan.repository.path(name), known.get(name)
            if not (info := lstat_or_none(path)) or not holds_content(info):
                now.deleted.append(name)
            elif earlier and earlier.stamp == current_stamp(path, earlier):
                now.files[name] = earlier
            elif self._rows[-1]["started"] - TICK <= info.st_ctime <= self._until:
                data = read_content(path, MB)
                oid = "" if data is None else blob_id(data, latest.store.object_format)
                now.files[name] = Entry("", oid, change.head, change.origin, stamp_of(info))
            elif earlier:
                now.files[name] = earlier
        return now


def _end(row: Row) -> float:
    return float(row["ended"] or time.time())
