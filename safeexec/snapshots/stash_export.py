"""Put a snapshot on the stash list, where plain git can show and apply it."""

import os
import stat
import tempfile

from safeexec.errors import SafeexecError
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import repository_now
from safeexec.snapshots.manifest import Entry, Manifest
from safeexec.snapshots.packs import IDENTITY, unpack
from safeexec.snapshots.restore_refs import store_stash
from safeexec.snapshots.undo import require_line, require_snapshots
from safeexec.system import paths
from safeexec.system.git import Git
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import IGNORED, UNTRACKED


def put_on_stash_list(line_id: str) -> list[tuple[str, str]]:
    """Stash what a line saved, and return each worktree with its stash commit.

    The commit is a step's `git stash create`, or else one that is made from the checkpoint.
    """
    stashed = {}
    for snapshot in sorted(require_snapshots(require_line(line_id)), key=lambda one: not one.manifest.stash):
        repository, manifest = repository_now(snapshot), snapshot.manifest
        if not repository or not repository.top or snapshot.worktree in stashed:
            continue
        if manifest.stash:
            unpack(repository, manifest)
        commit = manifest.stash or (snapshot.kind == catalog.CHECKPOINT and _from_checkpoint(repository, manifest))
        if commit:
            store_stash(repository, commit)
            stashed[snapshot.worktree] = commit
    if not stashed:
        raise SafeexecError(
            f"line {line_id} saved nothing that a stash can hold. Files come back with: safeexec undo {line_id} PATH"
        )
    return list(stashed.items())


def _from_checkpoint(repository: Repository, manifest: Manifest) -> str:
    """Make a commit laid out as `git stash -u` does. Ignored files stay out, so no `.env` enters the repository."""
    files = {name: entry for name, entry in manifest.files.items() if entry.origin != IGNORED}
    untracked = {name: entry for name, entry in files.items() if entry.origin == UNTRACKED}
    tracked = {name: entry for name, entry in files.items() if name not in untracked}
    if not (files or manifest.staged) or not repository.git.resolve(f"{manifest.head}^{{commit}}"):
        return ""
    with tempfile.TemporaryDirectory(dir=paths.make_folder(paths.cache())) as folder:
        git = Git([*repository.git.options, "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"])
        git = git.with_env(GIT_INDEX_FILE=f"{folder}/index", **IDENTITY)
        others = [_commit(git, _index_rows(git, manifest, untracked), [])] if untracked else []
        git.run("read-tree", manifest.head)
        index = _commit(git, _index_rows(git, manifest, manifest.staged, filtered=True), [manifest.head])
        deletions = [f"0 {'0' * len(manifest.head)}\t{name}" for name in manifest.deleted]
        return _commit(git, deletions + _index_rows(git, manifest, tracked), [manifest.head, index, *others])


def _index_rows(git: Git, manifest: Manifest, entries: dict[str, Entry], filtered: bool = False) -> list[str]:
    """Write the blobs, and return their rows for `update-index`. Only staged content is `filtered` by git already."""
    rows = []
    for name, entry in entries.items():
        mode = int(entry.mode, 8)
        how = "--no-filters" if filtered or stat.S_ISLNK(mode) else f"--path={name}"
        oid = git.run("hash-object", "-w", "--stdin", how, stdin=manifest.store.get(entry.oid)).text
        rows.append(f"{entry.mode} {oid}\t{name}")
    return rows


def _commit(git: Git, rows: list[str], parents: list[str]) -> str:
    git.run("update-index", "--add", "--replace", "-z", "--index-info", stdin=os.fsencode("\0".join([*rows, ""])))
    options = [word for parent in parents for word in ("-p", parent)]
    return git.run("commit-tree", "--no-gpg-sign", "-m", "saved by safeexec", *options, git.run("write-tree").text).text
