"""Put branches, tags and stashes back, without pushing or moving a ref that someone has moved since."""

import os

from safeexec.errors import GitError, SafeexecError
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot, repository_now
from safeexec.snapshots.git_state import SYMBOLIC, refs_now
from safeexec.snapshots.lfs import restore_content
from safeexec.snapshots.losses import REF_ALONE, Loss
from safeexec.snapshots.manifest import Manifest
from safeexec.snapshots.packs import unpack
from safeexec.system.git import Git, split_nul
from safeexec.system.paths import write_atomically
from safeexec.worktree.refs import ON_REMOTE, STASH, head_ref, read_refs, short_name, stashes
from safeexec.worktree.repository import Repository

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
_MESSAGE = "safeexec undo"
_FETCH_SECONDS = 120


def restore_ref(loss: Loss, dry_run: bool) -> tuple[str, str]:
    """Restore a ref. Return the one that now holds the commits ("" if nothing had to change), and a note."""
    repository = repository_now(loss.snapshot)
    if repository and loss.detail == REF_ALONE and (outcome := _restore_alone(repository, loss, dry_run)):
        return outcome
    refs = read_refs(repository) if repository else {}
    name = loss.name.removeprefix(ON_REMOTE)
    if refs.get(name, "") == loss.before and (name != "HEAD" or (repository and repository.top)):
        return "", ""
    note = ""
    if name == "HEAD":
        name = _spare_name("refs/heads/detached", loss, refs)
    elif name in refs and (loss.name.startswith(ON_REMOTE) or refs[name] != loss.after):
        note = "" if loss.name.startswith(ON_REMOTE) else f"{short_name(name)} has changed since, and was left alone"
        if not loss.before:
            return "", note
        name = _spare_name(name, loss, refs)
    if dry_run:
        return name, note
    repository = repository or _recreate_repository(loss.snapshot)
    unpack(repository, loss.snapshot.manifest)
    for manifest in (one.manifest for one in catalog.of_line(loss.snapshot.line)):
        if manifest.common_dir == repository.common_dir:
            restore_content(repository.common_dir, manifest)
    if loss.before and not _has_all_objects(repository, loss.before):
        _fetch(repository)
        if not _has_all_objects(repository, loss.before):
            raise SafeexecError(
                f"{short_name(loss.name)} builds on commits that could not be fetched. Fetch them, then undo again"
            )
    if name.startswith(STASH):
        store_stash(repository, loss.before)
    elif not _move_ref(repository, name, refs.get(name, ""), loss.before):
        note = f"{short_name(name)} could not be moved, and was left alone"
        name = _spare_name(name, loss, refs) if loss.before else ""
        if name:
            repository.git.run("update-ref", "-m", _MESSAGE, name, loss.before, refs.get(name, ""))
    _check_out_missing_files(loss.snapshot)
    if loss.name == "HEAD" and _detach_again(repository, loss):
        note = "It is checked out again"
    return name, note


def _restore_alone(repository: Repository, loss: Loss, dry_run: bool) -> tuple[str, str] | None:
    """Move a ref or HEAD, and touch neither files nor the index. Return None if the commits need a spare name."""
    git, now = repository.git, refs_now(repository).get(loss.name, "")
    if now == loss.before:
        return "", ""
    if now != loss.after:
        return ("", "it has changed since, and was left alone") if loss.before.startswith(SYMBOLIC) else None
    if dry_run:
        return loss.name, ""
    if loss.before.startswith(SYMBOLIC):
        git.run("symbolic-ref", "-m", _MESSAGE, "HEAD", loss.before.removeprefix(SYMBOLIC))
        return loss.name, ""
    if loss.before and not _has_all_objects(repository, loss.before):
        unpack(repository, loss.snapshot.manifest)
    if not loss.name.startswith(STASH):
        change = [loss.name, loss.before] if loss.before else ["-d", loss.name]
        git.run("update-ref", "--no-deref", "-m", _MESSAGE, *change, *[now] * (loss.name != "HEAD"))
    elif loss.before:
        store_stash(repository, loss.before)
    else:
        git.run("stash", "drop", "-q", f"stash@{{{stashes(repository).index(now)}}}")
    return loss.name, ""


def _has_all_objects(repository: Repository, commit: str) -> bool:
    return not repository.git.attempt("rev-list", "--quiet", "--objects", commit, "--not", "--all").status


def _detach_again(repository: Repository, loss: Loss) -> bool:
    """Check out a lost detached HEAD again if HEAD has not moved since, and say whether that worked.

    git gives up rather than touch an uncommitted file.
    """
    top, manifest = loss.snapshot.worktree, loss.snapshot.manifest
    if repository.top and repository.git.resolve("HEAD") == loss.after:
        return not repository.git.attempt(*NO_HOOKS, "switch", "-qd", "--no-overwrite-ignore", loss.before).status
    if manifest.git_dir != manifest.common_dir and not os.path.lexists(top):
        return not repository.git.attempt(*NO_HOOKS, "worktree", "add", "-qfd", top, loss.before).status
    return False


def _spare_name(name: str, loss: Loss, refs: dict[str, str]) -> str:
    """Return a free name for a ref whose own name cannot be used."""
    spare = f"{'/'.join(name.split('/')[:2])}/{'-'.join(name.split('/')[2:])}-safeexec-{loss.snapshot.line}"
    while refs.get(spare, loss.before) != loss.before:
        spare += "+"
    return spare


def _move_ref(repository: Repository, name: str, current: str, wanted: str) -> bool:
    """Move or delete a ref, with the worktree that has it checked out, and say whether that worked."""
    checkout = next((worktree for worktree in repository.worktrees() if head_ref(worktree) == name), None)
    if checkout and not wanted:
        return False
    if checkout and current:
        # --keep gives up rather than touch an uncommitted change.
        return not checkout.git.attempt("reset", "-q", "--keep", wanted).status
    change = [name, wanted, current] if wanted else ["-d", name, current]
    return not repository.git.attempt("update-ref", "-m", _MESSAGE, *change).status


def store_stash(repository: Repository, commit: str) -> None:
    """Put a commit on the stash list, unless it is there already."""
    if commit not in stashes(repository):
        subject = repository.git.value("log", "-1", "--no-show-signature", "--format=%s", commit)
        repository.git.run("update-ref", "--create-reflog", "-m", subject or _MESSAGE, "refs/stash", commit)


def _recreate_repository(snapshot: Snapshot) -> Repository:
    """Make a new repository in the place of one that a line destroyed."""
    git_dir = snapshot.manifest.common_dir
    os.makedirs(git_dir, exist_ok=True)
    layout = [os.path.dirname(git_dir)] if git_dir.endswith("/.git") else ["--bare", git_dir]
    manifests = [one.manifest for one in catalog.of_line(snapshot.line) if one.manifest.git_dir == git_dir]
    checkpoints = [manifest for manifest in manifests if manifest.config_blob]
    # The saved settings say how refs are stored, so the new repository must store them in that way.
    settings = b"".join(one.store.get(one.config_blob) for one in checkpoints).lower().replace(b" ", b"")
    git = Git([]).with_env(GIT_DEFAULT_REF_FORMAT="reftable" if b"refstorage=reftable" in settings else "files")
    git.run("init", "-q", f"--object-format={snapshot.manifest.store.object_format}", *layout)
    if not repository_now(snapshot):
        raise GitError(f"could not make a repository at {git_dir}")
    repository = Repository("", git_dir)
    for manifest in checkpoints:
        _restore_settings_and_branches(repository, manifest)
    return repository


def _restore_settings_and_branches(repository: Repository, checkpoint: Manifest) -> None:
    """Give a recreated repository its settings, and the branches that its remotes still have."""
    write_atomically(f"{repository.git_dir}/config", checkpoint.store.get(checkpoint.config_blob), 0o644)
    repository.git.attempt("symbolic-ref", "HEAD", checkpoint.branch)
    _fetch(repository)
    for name, oid in checkpoint.refs().items():
        if name.startswith("refs/heads/") and name not in checkpoint.unpushed:
            repository.git.attempt("update-ref", name, oid, "")


def _fetch(repository: Repository) -> None:
    repository.git.attempt("fetch", "-q", "--all", timeout=_FETCH_SECONDS)


def _check_out_missing_files(snapshot: Snapshot) -> None:
    """Fill in a recreated repository's index and missing files, once it has a HEAD. No other file is touched."""
    repository = repository_now(snapshot)
    if repository and repository.top and not repository.has("index") and repository.git.resolve("HEAD"):
        repository.git.run("read-tree", "HEAD")
        check_out_deleted_files(repository, snapshot.manifest)


def check_out_deleted_files(repository: Repository, manifest: Manifest) -> None:
    """Write the files that the index has and the worktree lacks, except those that were deleted before the line."""
    missing = set(split_nul(repository.git.run("ls-files", "-z", "--deleted").out)) - set(manifest.deleted)
    listed = os.fsencode("".join(f"{name}\0" for name in missing))
    repository.git.attempt("checkout-index", "-quz", "--stdin", stdin=listed)
