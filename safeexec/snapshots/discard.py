"""Save files and then drop or rewrite their changes, for `safeexec discard` and the verbs that edit files."""

import os

from safeexec import wording
from safeexec.errors import REFUSED, SafeexecError, UsageError
from safeexec.snapshots import catalog, losses, sqlite_files
from safeexec.snapshots.capture import Capture
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.lost_files import index_versions, version_on_disk
from safeexec.snapshots.objects import pruning_lock
from safeexec.snapshots.own_operations import logged_operation
from safeexec.snapshots.packs import save_stash
from safeexec.store.database import transaction
from safeexec.store.log import DISCARD
from safeexec.system.paths import write_atomically
from safeexec.worktree.files import is_folder, real_location
from safeexec.worktree.repository import Repository, find_repository, policy_for
from safeexec.worktree.scan import IGNORED, TRACKED, Change, Scan


class DiscardRefused(SafeexecError):
    """Raised when a discard is refused, or a file cannot be saved first. Nothing has been changed."""

    status = REFUSED


ChangesToDiscard = list[tuple[Repository, dict[str, Change]]]


def changes_named(words: list[str]) -> ChangesToDiscard:
    """Return the uncommitted changes in the files that these words name, by worktree."""
    repositories: dict[str, Repository] = {}
    named: dict[str, list[str]] = {}
    for word in words:
        repository, name = _locate(word)
        repositories[repository.top] = repository
        named.setdefault(repository.top, []).append(name)
    found = [(repositories[top], _changes(repositories[top], names)) for top, names in named.items()]
    return [(repository, changes) for repository, changes in found if changes]


def discard(words: list[str], work: ChangesToDiscard, owners: dict[str, str]) -> tuple[str, list[str]]:
    """Put each file back as HEAD has it, or remove it if HEAD has none. Return the line's id and the files.

    `owners` says, by path, whose work a file holds if that is not the caller's.
    """
    if not work:
        return "", []
    with logged_operation(DISCARD, wording.command(["safeexec", "discard", *words]), work[0][0].top) as line:
        snapshots = [_save(line, repository, changes) for repository, changes in work]
        for (repository, changes), snapshot in zip(work, snapshots, strict=True):
            try:
                _drop(repository, changes)
            finally:
                _record_losses(line, repository, snapshot, losses.DISCARDED, owners)
    return line, [repository.path(name) for repository, changes in work for name in changes]


def rewrite(
    kind: str, command: str, repository: Repository, files: dict[str, tuple[bytes | None, bool | None]], fate: str
) -> str:
    """Save plain files, give each its new content (None removes it) and executable bit, and return the line's id."""
    known = Scan(repository, []).changes
    with logged_operation(kind, command, repository.top) as line:
        snapshot = _save(line, repository, {name: known.get(name) or Change(TRACKED) for name in files})
        try:
            for name, (data, executable) in files.items():
                _write(repository.path(name), data, executable)
        except OSError as error:
            raise SafeexecError(
                f"cannot write {wording.quote(name)}: {error.strerror}. To take back the rest: safeexec undo {line}"
            ) from error
        finally:
            _record_losses(line, repository, snapshot, fate, {})
    return line


def _write(path: str, data: bytes | None, executable: bool | None) -> None:
    if data is None:
        os.unlink(path)
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666))
    mode = os.stat(path).st_mode & 0o7777
    if executable is not None:
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    write_atomically(path, data, mode)


def _locate(word: str) -> tuple[Repository, str]:
    """Return the worktree that a file is in, and its name there."""
    path = real_location(word)
    if is_folder(path):
        raise UsageError(
            f"{wording.quote(word)} is a folder. discard takes files, named one by one. Nothing was changed"
        )
    repository = find_repository(os.path.dirname(path))
    if not repository or ".git" in repository.name(path).split("/"):
        raise UsageError(f"{wording.quote(word)} is not in a git worktree. Nothing was changed")
    return repository, repository.name(path)


def _changes(repository: Repository, names: list[str]) -> dict[str, Change]:
    scan = Scan(repository, [])
    found = {}
    for name in names:
        if name in scan.changes:
            found[name] = scan.changes[name]
        elif not repository.git.resolve(f":0:{name}"):
            if not os.path.lexists(repository.path(name)):
                raise UsageError(f"there is no file {wording.quote(repository.path(name))}. Nothing was changed")
            found[name] = Change(IGNORED)
    return found


def _save(line: str, repository: Repository, changes: dict[str, Change]) -> catalog.Snapshot:
    limits = policy_for(repository).limits
    with pruning_lock():
        capture = Capture(repository, limits)
        capture.add_files(changes)
        capture.add_staged(changes)
        for name, entry in capture.manifest.skipped.items():
            raise DiscardRefused(f"{wording.quote(name)} cannot be saved ({entry.note}), so nothing was changed")
        capture.manifest.head = repository.git.resolve("HEAD")
        save_stash(repository, capture.manifest, limits["snapshot_mb"])
        return catalog.publish(line, catalog.STEP, capture.started, repository.top, capture.manifest)


def _drop(repository: Repository, changes: dict[str, Change]) -> None:
    def run(names: list[str], *args: str) -> None:
        if names:
            listed = os.fsencode("".join(f":(literal){name}\0" for name in names))
            repository.git.run(*args, "-q", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed)

    committed = [name for name, change in changes.items() if change.head]
    new = [name for name in changes if name not in committed]
    run(committed, "checkout", "--ignore-skip-worktree-bits", "HEAD")
    run([name for name in new if changes[name].index_mode or changes[name].sides], "rm", "--cached", "-f")
    for path in map(repository.path, new):
        sides = sqlite_files.SIDE_FILES if sqlite_files.is_database(path) else ()
        for doomed in filter(os.path.lexists, [path, *(path + side for side in sides)]):
            os.unlink(doomed)


def _record_losses(
    line: str, repository: Repository, snapshot: catalog.Snapshot, fate: str, owners: dict[str, str]
) -> None:
    """Record each saved version beside what has replaced it, so that `undo` can put it back."""
    manifest, index = snapshot.manifest, index_versions(repository)
    files = {name: entry.version for name, entry in manifest.files.items()} | dict.fromkeys(manifest.deleted, "")
    found = [
        Loss(
            snapshot,
            losses.FILE,
            name,
            before,
            version_on_disk(snapshot.path(name), manifest.store.object_format),
            fate,
        )
        for name, before in files.items()
    ]
    found += [
        Loss(snapshot, losses.STAGED, name, entry.version, index.get(name, ""), fate)
        for name, entry in manifest.staged.items()
        if index.get(name) != entry.version
    ]
    for loss in found:
        loss.detail = owners.get(loss.path, "")
    with transaction():
        losses.record(line, found)
