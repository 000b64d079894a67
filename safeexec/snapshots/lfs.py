"""Save and restore the Git LFS content of commits that no remote has. A commit itself holds only pointers to it."""

import os

from safeexec import wording
from safeexec.snapshots.manifest import Entry, Manifest, stamp_of
from safeexec.system.git import Git, join_lines
from safeexec.system.paths import write_atomically
from safeexec.worktree.files import lstat_or_none, read_content
from safeexec.worktree.scan import IGNORED

_POINTER_BYTES = 1024
_LISTING_SECONDS = 2
_FOLDER = "lfs/objects"


def _content_path(common_dir: str, digest: str) -> str:
    return f"{common_dir}/{_FOLDER}/{digest[:2]}/{digest[2:4]}/{digest}"


def _unpushed_digests(git: Git, tips: list[str]) -> list[str]:
    """Return the SHA-256 in each pointer that `tips` reach and no remote branch does, newest first."""
    options = ("--objects", "--no-object-names", f"--filter=blob:limit={_POINTER_BYTES}", "--stdin")
    listed = git.attempt("rev-list", *options, "--not", "--remotes", stdin=join_lines(tips), timeout=_LISTING_SECONDS)
    objects = git.blobs(listed.text.split()).values() if not listed.status else ()
    digests = [data.partition(b"\noid sha256:")[2][:64] for data in objects if data.startswith(b"version https://")]
    return [digest.decode() for digest in digests if len(digest) == 64 and digest.isalnum()]


def save_content(
    git: Git, manifest: Manifest, tips: list[str], limits: dict[str, float], known: dict[str, str]
) -> None:
    """Add the LFS content of unpushed commits to a manifest. `known` is the `lfs` of an earlier manifest."""
    if not tips or not os.path.isdir(f"{manifest.common_dir}/{_FOLDER}"):
        return
    room = limits["snapshot_mb"] * 1_000_000
    for digest in _unpushed_digests(git, tips):
        path = _content_path(manifest.common_dir, digest)
        if not (info := lstat_or_none(path)):
            continue
        if info.st_size > min(room, limits["file_mb"] * 1_000_000):
            note = f"unpushed LFS content of {wording.size(info.st_size)}, over limits.file_mb or limits.snapshot_mb"
            if manifest.git_dir.endswith("/.git"):
                manifest.skipped[_content_path(".git", digest)] = Entry("100644", "", "", IGNORED, stamp_of(info), note)
            continue
        room -= info.st_size
        if digest in known and manifest.store.has(known[digest]):
            manifest.lfs[digest] = known[digest]
        elif (data := read_content(path, info.st_size)) is not None:
            manifest.lfs[digest] = manifest.store.put(data)


def add_to_checkpoint(git: Git, manifest: Manifest, previous: Manifest | None, limits: dict[str, float]) -> None:
    """Add the LFS content of a checkpoint's unpushed commits. git is asked only if a ref has moved."""
    # A manifest with no identity is of format 1, which held no LFS content.
    if previous and previous.identity and previous.refs_digest == manifest.refs_digest:
        manifest.lfs = previous.lfs
        manifest.skipped.update(one for one in previous.skipped.items() if one[0].startswith(f".git/{_FOLDER}/"))
    else:
        save_content(git, manifest, list(manifest.unpushed.values()), limits, previous.lfs if previous else {})


def restore_content(common_dir: str, manifest: Manifest) -> None:
    """Put a manifest's LFS content back into a repository that lacks it."""
    for digest, oid in manifest.lfs.items():
        if not os.path.exists(path := _content_path(common_dir, digest)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, manifest.store.get(oid), 0o644)
