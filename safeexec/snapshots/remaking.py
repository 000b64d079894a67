"""Make a repository again whose `.git` is gone, so that its saved commits have somewhere to go."""

import os

from safeexec.errors import GitError
from safeexec.git import Git, split_nul
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Manifest
from safeexec.snapshots.remains import repository_now
from safeexec.state.paths import write_atomically
from safeexec.worktree.repository import Repository

_FETCH_SECONDS = 120


def make_again(snapshot: Snapshot) -> Repository:
    git_dir = snapshot.manifest.common_dir
    os.makedirs(git_dir, exist_ok=True)
    layout = [os.path.dirname(git_dir)] if git_dir.endswith("/.git") else ["--bare", git_dir]
    Git([]).run("init", "-q", f"--object-format={snapshot.manifest.store.object_format}", *layout)
    if not repository_now(snapshot):
        raise GitError(f"could not make a repository at {git_dir}")
    repository = Repository("", git_dir)
    for manifest in (one.manifest for one in catalog.of_line(snapshot.line)):
        if manifest.config_blob and manifest.git_dir == git_dir:
            _set_up(repository, manifest)
    return repository


def _set_up(repository: Repository, checkpoint: Manifest) -> None:
    """Its settings, and the branches that its remotes still have."""
    write_atomically(f"{repository.git_dir}/config", checkpoint.store.get(checkpoint.config_blob), 0o644)
    repository.git.attempt("symbolic-ref", "HEAD", checkpoint.branch)
    fetch(repository)
    for name, oid in checkpoint.refs().items():
        if name.startswith("refs/heads/") and name not in checkpoint.unpushed:
            repository.git.attempt("update-ref", name, oid, "")


def fetch(repository: Repository) -> None:
    repository.git.attempt("fetch", "-q", "--all", timeout=_FETCH_SECONDS)


def check_out_what_is_missing(snapshot: Snapshot) -> None:
    """Once a new repository has a HEAD. No file that is there is touched."""
    repository = repository_now(snapshot)
    if repository and repository.top and not repository.has("index") and repository.git.resolve("HEAD"):
        repository.git.run("read-tree", "HEAD")
        missing = set(split_nul(repository.git.run("ls-files", "-z", "--deleted").out)) - set(snapshot.manifest.deleted)
        listed = os.fsencode("".join(f"{name}\0" for name in missing))
        repository.git.attempt("checkout-index", "-quz", "--stdin", stdin=listed)
