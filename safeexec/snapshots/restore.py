"""Put saved work back. What is there now is saved first, and kept where it has changed since the line closed."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from safeexec import wording
from safeexec.errors import GitError, SafeexecError
from safeexec.policy.compiled import load_policy
from safeexec.snapshots import catalog, large_files, losses, sqlite_files
from safeexec.snapshots.capture import Capture
from safeexec.snapshots.catalog import repository_now
from safeexec.snapshots.checkpoint import Checkpoint
from safeexec.snapshots.git_state import refs_now
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.lost_files import index_versions, version_on_disk
from safeexec.snapshots.objects import pruning_lock
from safeexec.snapshots.own_operations import logged_operation
from safeexec.snapshots.packs import save_commits
from safeexec.snapshots.restore_refs import restore_ref
from safeexec.snapshots.restore_worktrees import recreate_worktree, removed_worktrees
from safeexec.snapshots.undo import ANYTHING, COMMITTED
from safeexec.store.database import transaction
from safeexec.store.log import UNDO
from safeexec.store.snapshots import delete_losses
from safeexec.system.caller import working_folder
from safeexec.system.paths import write_atomically
from safeexec.worktree.files import TICK, birth_time, holds_content, is_folder, lstat_or_none, parents
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.refs import ON_REMOTE, STASH, refs_holding_commits
from safeexec.worktree.repository import Repository, blob_id, policy_for, repository_at
from safeexec.worktree.scan import TRACKED, Change

INDEX = "the index"


@dataclass
class Restored:
    """What became of one loss in an undo.

    `to` is the path or ref that got the work back, or "" if nothing had to change. If it is not where the work was,
    `note` says why.
    """

    loss: Loss
    to: str
    note: str = ""
    failed: bool = False

    @property
    def is_side_copy(self) -> bool:
        """Say whether the work went beside its own place. A detached HEAD or a remote's ref has no such place."""
        has_no_place = self.loss.kind == losses.REF and self.loss.name.startswith(("HEAD", ON_REMOTE))
        return not has_no_place and self.to not in ("", INDEX, self.loss.path, self.loss.name)


def restore(
    wanted: list[Loss], command: str, dry_run: bool, kind: str = UNDO, announce: Callable[[str], None] | None = None
) -> tuple[str, list[Restored]]:
    """Put losses back. Return the id of the line that undoes this ("" if nothing changed), and each outcome.

    `announce` is given that id before anything changes.
    """
    by_worktree: dict[str, list[Loss]] = {}
    for loss in wanted:
        by_worktree.setdefault(loss.snapshot.worktree, []).append(loss)
    with pruning_lock():
        removed = [Loss(one, losses.FILE, "", "worktree", "", losses.LOST) for one in removed_worktrees(wanted)]
        worktrees = {loss.snapshot.worktree: Restored(loss, loss.path) for loss in removed}
        restorers = [_Restorer(group, top in worktrees) for top, group in by_worktree.items()]
        planned = [*worktrees.values(), *(one for restorer in restorers for one in restorer.planned)]
        if dry_run or not any(one.to for one in planned):
            return "", planned
        with logged_operation(kind, command, next(iter(by_worktree))) as line:
            if announce:
                announce(line)
            for top in by_worktree:
                _take_checkpoint(line, top)
            # A repository comes before those nested in it, whose git directories may lie inside its own.
            restorers.sort(key=lambda one: one.top)
            for restorer in restorers:
                restorer.restore_refs(line)
            for one in worktrees.values():
                with _noting_failure(one):
                    recreate_worktree(one.loss.snapshot)
            for restorer in restorers:
                restorer.restore_files(line)
        return line, planned


def _take_checkpoint(line: str, top: str) -> None:
    """Record how the latest line left a worktree, before that is undone. The undo itself does not depend on this."""
    if repository := repository_at(top):
        with suppress(SafeexecError):
            Checkpoint(line, repository, policy_for(repository), NamedFiles("", top))


@contextmanager
def _noting_failure(one: Restored) -> Iterator[None]:
    try:
        yield
    except (SafeexecError, OSError) as error:
        one.to, one.note, one.failed = "", getattr(error, "strerror", None) or str(error), True


class _Restorer:
    """Restores the losses of one worktree. Where each goes is decided before anything is touched."""

    def __init__(self, wanted: list[Loss], is_made_again: bool) -> None:
        self._source, self._is_made_again = wanted[0].snapshot, is_made_again
        self.top, self._format = self._source.worktree, self._source.manifest.store.object_format
        self._repository = repository_now(self._source)
        self._index = index_versions(self._repository) if any(one.kind == losses.STAGED for one in wanted) else {}
        self._file_blobs = {(one.name, _oid(one.before)) for one in wanted if one.kind == losses.FILE}
        # Removals come first, since a file may be about to take the place of a folder, or a folder that of a file.
        wanted = sorted(wanted, key=lambda one: one.kind != losses.REF and bool(one.before))
        self._removed: set[str] = set()
        planners = {losses.REF: self._plan_ref, losses.FILE: self._plan_file, losses.STAGED: self._plan_staged}
        self.planned = [plan(loss) for kind, plan in planners.items() for loss in wanted if loss.kind == kind]

    def _plan_ref(self, loss: Loss) -> Restored:
        return Restored(loss, *restore_ref(loss, dry_run=True))

    def _plan_file(self, loss: Loss) -> Restored:
        now = version_on_disk(loss.path, self._format)
        if now == loss.before:
            return Restored(loss, "")
        key = _oid(loss.before)
        if key.startswith(large_files.HELD) and not os.path.exists(large_files.held_path(loss.snapshot.line, key)):
            return Restored(loss, "") if loss.restored_by else Restored(loss, "", "it has been pruned", failed=True)
        if obstacle := self._obstacle(loss, now):
            return self._aside(loss, obstacle)
        if not loss.before:
            self._removed.add(loss.path)
        return Restored(loss, loss.path)

    def _obstacle(self, loss: Loss, now: str) -> str:
        """Return the reason why a file cannot go back to its own path, or "" if it can."""
        if self._blocked(loss.name):
            return "a link or a file has taken the place of its folder"
        if lstat_or_none(loss.path) and not holds_content(lstat_or_none(loss.path)) and not self._is_emptied(loss.path):
            return "something that is not a file has taken its place"
        if now and (loss.after not in (now, ANYTHING) or now.endswith("?")):
            return "it is too large to save first" if now.endswith("?") else "it has changed since"
        entry = loss.snapshot.manifest.files.get(loss.name)
        if (sqlite_files.is_database(loss.path) or (entry and entry.is_sqlite)) and sqlite_files.is_open(loss.path):
            return "a program has the database open"
        return ""

    def _blocked(self, name: str) -> bool:
        """Say whether something that is not a folder has taken the place of one of a file's folders."""
        folders = [*map(self._source.path, parents(name)), self.top]
        return any(lstat_or_none(one) and not is_folder(one) and one not in self._removed for one in folders)

    def _is_emptied(self, path: str) -> bool:
        """Say whether a path is a folder that is empty, or will be once the removals are done."""
        inside = [f"{path}/{name}" for name in os.listdir(path)] if is_folder(path) else None
        return inside is not None and all(one in self._removed or self._is_emptied(one) for one in inside)

    def _plan_staged(self, loss: Loss) -> Restored:
        now = self._index.get(loss.name, "")
        if now == loss.before:
            return Restored(loss, "")
        is_writable = self._repository and self._repository.top and not self._repository.has("index.lock")
        if self._is_made_again or (is_writable and now == loss.after):
            return Restored(loss, INDEX)
        if (loss.name, _oid(loss.before)) in self._file_blobs:
            return Restored(loss, "")
        return self._aside(loss, "the index has changed since, or cannot be written")

    def _aside(self, loss: Loss, why: str) -> Restored:
        """Plan to write the saved version beside its path, under a name that is free."""
        if not loss.before or (lstat_or_none(self.top) and not is_folder(self.top)):
            return Restored(loss, "", why, failed=True)
        name = loss.name.replace("/", "_") if self._blocked(loss.name) else loss.name
        suffix = f"{losses.SIDE_COPY_MARK}{loss.snapshot.line}" + ("-staged" if loss.kind == losses.STAGED else "")
        folder, base = os.path.split(self._source.path(name))
        path = f"{folder}/{os.fsdecode(os.fsencode(base)[:200])}{suffix}"
        while lstat_or_none(path) and _oid(version_on_disk(path, self._format)) != _oid(loss.before):
            path += "+"
        return Restored(loss, path, why)

    def restore_refs(self, line: str) -> None:
        """Save what the undo will replace, and put the refs back."""
        due = [one for one in self.planned if one.to]
        self._before = self._save_first(line, due)
        # With these on record, it can be undone even if it is killed midway.
        self._foreseen = self._replaced(*self._before, due, is_done=False)
        with transaction():
            losses.record(line, self._foreseen)
        for one in (one for one in self.planned if one.to and one.loss.kind == losses.REF):
            with _noting_failure(one):
                self._put_back(one, self._before[0])

    def restore_files(self, line: str) -> None:
        """Put the files and staged versions back, and record the whole undo."""
        (snapshot, refs), due = self._before, [one for one in self.planned if one.to]
        self._repository = repository_now(self._source)
        for one in (one for one in due if one.loss.kind != losses.REF):
            with _noting_failure(one):
                self._put_back(one, snapshot)
        with transaction():
            delete_losses([one.n for one in self._foreseen])
            losses.record(line, self._replaced(snapshot, refs, [one for one in due if one.to]))
            losses.mark_restored([one.loss for one in self.planned if not (one.failed or one.is_side_copy)], line)
            for one in (one for one in self.planned if one.is_side_copy):
                losses.mark_copied(one.loss, one.to)

    def _save_first(self, line: str, due: list[Restored]) -> tuple[catalog.Snapshot, dict[str, str]]:
        """Save what the undo is about to replace, and return that snapshot and the refs as they are now."""
        repository = Repository(self.top, self._source.manifest.git_dir)
        policy = load_policy(self.top, repository.common_dir)
        capture = Capture(repository, policy.limits, object_format=self._format)
        names = [repository.name(one.to) for one in due if one.loss.kind != losses.REF and one.to != INDEX]
        capture.add_files({name: self._change(name) for name in names})
        capture.add_staged({one.loss.name: self._change(one.loss.name) for one in due if one.to == INDEX})
        refs = (
            refs_holding_commits(self._repository)
            if self._repository and any(one.loss.kind == losses.REF for one in due)
            else {}
        )
        if moved := {one.to: refs[one.to] for one in due if one.to in refs}:
            kept = [oid for name, oid in refs.items() if name not in moved]
            kept += self._git_repository().git.resolve_many([one.loss.before for one in due if one.to in moved])
            capture.manifest.dropped = moved
            save_commits(
                repository.git,
                capture.manifest,
                list(moved.values()),
                list(filter(None, kept)),
                policy.limits["snapshot_mb"],
            )
        if self._repository and any(one.to == "HEAD" for one in due):
            refs["HEAD"] = refs_now(self._repository)["HEAD"]
        return catalog.publish(line, catalog.STEP, time.time(), self.top, capture.manifest), refs

    def _change(self, name: str) -> Change:
        change = Change(TRACKED)
        change.index_mode, _, change.index = self._index.get(name, "").partition(" ")
        change.staged = bool(change.index)
        return change

    def _put_back(self, one: Restored, snapshot: catalog.Snapshot) -> None:
        loss = one.loss
        if loss.kind == losses.REF:
            one.to, one.note = restore_ref(loss, dry_run=False)
        elif one.to == INDEX:
            self._stage(loss)
        elif skipped := snapshot.manifest.skipped.get(loss.name):
            raise SafeexecError(f"what is there now cannot be saved first ({skipped.note})")
        elif (key := _oid(loss.before)).startswith(large_files.HELD):
            _write_file(one.to, 0, None)
            large_files.put_back(loss.snapshot.line, key, one.to, int(loss.before.split()[0], 8))
        else:
            _write_file(one.to, int(loss.before.split()[0], 8) if loss.before else 0, self._content(loss))
            if not loss.before:
                self._remove_new_folders(loss)

    def _remove_new_folders(self, loss: Loss) -> None:
        """Remove the folders that a removed file leaves empty, if they were made after the snapshot."""
        for folder in map(loss.snapshot.path, parents(loss.name)):
            if (
                _is_empty_folder(folder)
                and birth_time(folder) >= loss.snapshot.at - TICK
                and folder != working_folder()
            ):
                os.rmdir(folder)

    def _content(self, loss: Loss) -> bytes | None:
        oid = _oid(loss.before)
        if not oid.startswith(COMMITTED):
            return loss.snapshot.manifest.store.get(oid) if oid else None
        return self._git_repository().git.run("cat-file", "--filters", f"{oid.removeprefix(COMMITTED)}:{loss.name}").out

    def _git_repository(self) -> Repository:
        if not self._repository:
            raise GitError("the repository is gone")
        return self._repository

    def _stage(self, loss: Loss) -> None:
        git = self._git_repository().git
        if not self._git_repository().top:
            raise GitError("the worktree is gone")
        if (data := self._content(loss)) is not None:
            git.run("hash-object", "-w", "--stdin", "--no-filters", stdin=data)
        entry = loss.before or f"0 {'0' * len(blob_id(b'', self._format))}"
        git.run(
            "update-index", "--add", "--replace", "-z", "--index-info", stdin=os.fsencode(f"{entry}\t{loss.name}\0")
        )

    def _replaced(
        self, snapshot: catalog.Snapshot, refs: dict[str, str], done: list[Restored], is_done: bool = True
    ) -> list[Loss]:
        """Return the losses from which this undo can itself be undone."""
        found = []
        names = list(snapshot.manifest.files)
        repository = repository_now(self._source)
        committed = (
            dict(zip(names, repository.git.resolve_many([f"HEAD:{name}" for name in names]), strict=True))
            if repository
            else {}
        )
        for one in done:
            if one.to == INDEX:
                before = self._index.get(one.loss.name, "")
                found.append(Loss(snapshot, losses.STAGED, one.loss.name, before, one.loss.before, losses.KEPT))
            elif one.loss.kind != losses.REF:
                name = one.to[len(self.top) :].lstrip("/")
                entry = snapshot.manifest.files.get(name)
                fate = losses.REPLACED if entry and entry.oid != committed.get(name) else losses.KEPT
                after = version_on_disk(one.to, self._format) if is_done else one.loss.before
                found.append(Loss(snapshot, losses.FILE, name, entry.version if entry else "", after, fate))
            elif (detail := losses.REF_ALONE * (one.loss.detail == losses.REF_ALONE)) or not one.to.startswith(STASH):
                before = refs.get(one.to, "")
                found.append(Loss(snapshot, losses.REF, one.to, before, one.loss.before, losses.KEPT, detail))
        return found


def _oid(version: str) -> str:
    return version.partition(" ")[2]


def _is_empty_folder(path: str) -> bool:
    return is_folder(path) and not os.listdir(path)


def _write_file(path: str, mode: int, data: bytes | None) -> None:
    """Write or remove a file by replacing its directory entry, so that nothing is written through a link."""
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        raise SafeexecError(f"{wording.quote(folder)} now lies behind a link")
    if sqlite_files.is_database(path) or (data or b"").startswith(sqlite_files.MAGIC):
        # SQLite would replay another version's journal into the restored file.
        for side in filter(os.path.lexists, [path + side for side in sqlite_files.SIDE_FILES]):
            os.unlink(side)
    owned_like = next(filter(None, map(lstat_or_none, [path, *parents(path)])), None)
    if _is_empty_folder(path):
        os.rmdir(path)
    if (data is None or stat.S_ISLNK(mode)) and os.path.lexists(path):
        os.unlink(path)
    if data is not None:
        missing = [above for above in parents(path) if not lstat_or_none(above)]
        for above in reversed(missing):  # os.makedirs would exceed the recursion limit on a very deep path.
            os.mkdir(above)
        if stat.S_ISLNK(mode):
            os.symlink(data, os.fsencode(path))
        else:
            write_atomically(path, data, stat.S_IMODE(mode))
        if owned_like and owned_like.st_uid != os.geteuid():
            _set_owner([path, *missing], owned_like)


def _set_owner(paths: list[str], like: os.stat_result) -> None:
    """Give new files the owner of their surroundings, if this process may.

    An agent in a container is often root, in a person's checkout.
    """
    for path in paths:
        with suppress(OSError):
            os.lchown(path, like.st_uid, like.st_gid)
