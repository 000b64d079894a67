"""Have git write a session's changes as a patch. Nothing in it is redacted, so that it applies."""

import os
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from safeexec.review.diffs import Privacy
from safeexec.snapshots.changes import net_changes
from safeexec.snapshots.session_work import SessionWork
from safeexec.snapshots.versions import Blob, Contents, VersionPair
from safeexec.worktree.files import is_within
from safeexec.worktree.merging import git_outside_repository
from safeexec.worktree.repository import find_repository, repository_at

_SIDES = ("refs/heads/before", "refs/heads/after")


def session_patch(work: SessionWork, cwd: str, paths: list[str], stat: bool) -> tuple[bytes, dict[str, str]]:
    """Return the patch of one worktree, and a map of each path that it leaves out to the reason.

    That is the worktree at `cwd` or, if the session changed nothing there, the first that it did change. `paths` are
    absolute, and may hold globs.
    """
    net = [one for one in net_changes(work.changes) if not one.old.is_like(one.new) and _is_among(one.path, paths)]
    tops, here = list(dict.fromkeys(one.worktree for one in net)), find_repository(cwd)
    top = here.top if here and here.top in tops else next(filter(repository_at, tops), "")
    left = {other: "it is another worktree, or in none" for other in tops if other != top}
    if not top or not (repository := repository_at(top)):
        return b"", left
    pairs, contents = [one for one in net if one.worktree == top], Contents(repository)
    privacy = Privacy(top, pairs, work.current)
    left |= {one.path: "git ignores it, or it is a copy of such a file" for one in pairs if privacy.is_ignored(one)}
    pairs = [one for one in pairs if one.path not in left]
    contents.fetch([oid for one in pairs for oid in (one.before, one.after) if oid])
    sides: list[list[bytes]] = [[], []]
    for one in pairs:
        entries = [_import_entry(contents, one, blob) for blob in (one.old, one.new)]
        if None in entries:
            left[one.path] = "a version of it was too large to save, or has been pruned"
            continue
        for side, entry in zip(sides, entries, strict=True):
            side.append(entry or b"")
    return _git_diff(sides, repository.object_format(), stat), left


def _is_among(path: str, paths: list[str]) -> bool:
    return not paths or any(is_within(path, one) or fnmatchcase(path, one) for one in paths)


def _import_entry(contents: Contents, pair: VersionPair, blob: Blob) -> bytes | None:
    """Return a file as `git fast-import` takes it, b"" for no file, or None if its contents are not to be had."""
    if not blob.oid or (data := contents.read(pair.name, blob.oid)) is None:
        return None if blob.oid else b""
    name = b"".join(b"\\%03o" % byte for byte in os.fsencode(pair.name))
    return b'M %s inline "%s"\ndata %d\n%s\n' % (blob.git_mode.encode(), name, len(data), data)


def _git_diff(sides: list[list[bytes]], object_format: str, stat: bool) -> bytes:
    """Make a commit of each side in a scratch repository, and compare the two."""
    commits = (
        b"commit %s\ncommitter safeexec <> 0 +0000\ndata 0\n%s\n" % (ref.encode(), b"".join(entries))
        for ref, entries in zip(_SIDES, sides, strict=True)
    )
    with tempfile.TemporaryDirectory() as scratch:
        git = git_outside_repository(Path(scratch))
        git.run("init", "-q", "--template=", f"--object-format={object_format}")
        git.run("fast-import", "--quiet", stdin=b"".join(commits))
        return git.run("diff-tree", "-r", "-M", *(["--stat"] if stat else ["-p", "--binary"]), *_SIDES, "--").out
