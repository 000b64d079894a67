"""Record how the refs, HEAD and the index changed while a line ran. On the start-up path.

By the next checkpoint, a person may have committed or staged something too. git is started only for a line during
which a ref or the index was written.
"""

from __future__ import annotations

import time

from safeexec.errors import GitError
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Manifest
from safeexec.startup import hex_digest
from safeexec.store.snapshots import GitChange, add_git_changes
from safeexec.worktree.commits import parse_raw
from safeexec.worktree.files import changed_since, lstat_or_none
from safeexec.worktree.refs import STASH, head_ref, read_refs, refs_changed_since
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import GITLINK

# The kinds of change, and their values. A ref's is its object, or "" if there is no such ref. An index entry's is
# `MODE OID`, "" if the index lacks a file that HEAD has, or AS_COMMITTED. A worktree's tip is the commit checked out.
REF_MOVE, STAGING, TIP = "ref", "staged", "tip"
AS_COMMITTED = "="
# While a branch is checked out, the value of the ref HEAD is this and the branch's full name.
SYMBOLIC = "ref: "
_refs_at_close: dict[int, dict[str, str]] = {}


def note_git_changes(line_id: str) -> None:
    """Compare each of a closing line's checkpoints with its repository, and store the differences."""
    for checkpoint in (one for one in catalog.of_line(line_id) if one.kind == catalog.CHECKPOINT):
        repository = catalog.repository_now(checkpoint)
        if repository and repository.top and checkpoint.manifest.branch:
            try:
                add_git_changes(_changes_since(checkpoint, repository))
            except GitError:
                continue  # The line has broken the repository.


def _changes_since(checkpoint: Snapshot, repository: Repository) -> list[GitChange]:
    manifest, index = checkpoint.manifest, lstat_or_none(f"{repository.git_dir}/index")
    found, tip = [], manifest.head
    if refs_changed_since(repository, checkpoint.at):
        was, now = refs_in(manifest), _with_head(refs_at_close(checkpoint, repository), head_ref(repository))
        found += [
            GitChange(checkpoint.n, REF_MOVE, name, before, after, _moved_at(repository, name, checkpoint.at))
            for name, before, after in _differences(was, now, "")
        ]
        if (tip := tip_of(now)) != manifest.head:
            moment = max(_moved_at(repository, name, checkpoint.at) for name in ("HEAD", head_ref(repository)))
            found.append(GitChange(checkpoint.n, TIP, "HEAD", manifest.head, tip, moment))
    if index and (tip != manifest.head or changed_since(index, checkpoint.at)):
        staged = _differences(staged_in(manifest), staged_now(repository, tip), AS_COMMITTED)
        found += [GitChange(checkpoint.n, STAGING, *row, max(index.st_ctime, checkpoint.at)) for row in staged]
    return found


def _differences(was: dict[str, str], now: dict[str, str], absent: str) -> list[tuple[str, str, str]]:
    rows = ((name, was.get(name, absent), now.get(name, absent)) for name in was | now)
    return [row for row in rows if row[1] != row[2]]


def _moved_at(repository: Repository, name: str, since: float) -> float:
    """Return when a ref was last written. For one that was deleted, that is when its folder was."""
    folder = repository.git_dir if name == "HEAD" else repository.common_dir
    path = f"{folder}/{'refs/stash' if name.startswith(STASH) else name}"
    places = (path, f"{folder}/reftable", path.rpartition("/")[0])
    info = next(filter(None, map(lstat_or_none, places)), None)
    return max(info.st_ctime, since) if info else time.time()


def refs_in(checkpoint: Manifest) -> dict[str, str]:
    """Return the local refs, the stashes and HEAD, as a checkpoint saw them."""
    return _with_head(checkpoint.refs(), checkpoint.branch)


def refs_at_close(checkpoint: Snapshot, repository: Repository) -> dict[str, str]:
    """Return the refs as a checkpoint's line left them. The search for losses asks too, and git is started once."""
    if checkpoint.n not in _refs_at_close:
        _refs_at_close[checkpoint.n] = read_refs(repository)
    return _refs_at_close[checkpoint.n]


def refs_now(repository: Repository) -> dict[str, str]:
    return _with_head(read_refs(repository), head_ref(repository))


def _with_head(refs: dict[str, str], branch: str) -> dict[str, str]:
    return refs if branch == "HEAD" else refs | {"HEAD": SYMBOLIC + branch}


def tip_of(refs: dict[str, str]) -> str:
    """Return the commit that HEAD stands for among some refs, or "" on a branch with no commit."""
    head = refs.get("HEAD", "")
    return refs.get(head.removeprefix(SYMBOLIC), "") if head.startswith(SYMBOLIC) else head


def staged_in(checkpoint: Manifest) -> dict[str, str]:
    """Return the index entries that differed from HEAD at a checkpoint."""
    return {name: entry.version for name, entry in checkpoint.staged.items()} | checkpoint.index_only


def staged_now(repository: Repository, tip: str) -> dict[str, str]:
    """Return the index entries that differ from a commit, apart from conflicts and submodules."""
    tree = tip or empty_tree(repository)
    listed = repository.git.run("diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", tree, "--")
    return {
        row.name: row.new and f"{row.new_mode} {row.new}"
        for row in parse_raw(listed.out)
        if row.state != "U" and GITLINK not in (row.old_mode, row.new_mode)
    }


def empty_tree(repository: Repository) -> str:
    return hex_digest(b"tree 0\0", repository.object_format())
