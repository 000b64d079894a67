"""Save commits as packs, and bring them back into a repository."""

import copy
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from safeexec.errors import SafeexecError
from safeexec.snapshots.manifest import Manifest
from safeexec.system import paths
from safeexec.system.git import Git, checked
from safeexec.worktree.refs import range_input
from safeexec.worktree.repository import Repository

_STASH_SECONDS = 20
_LOOSE_UP_TO = 1_000_000
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "safeexec"), ("EMAIL", "safeexec@localhost"))
}


class TooLarge(SafeexecError):
    """The commits to save are over the size limit."""

    pass


def save_commits(git: Git, manifest: Manifest, tips: list[str], kept: list[str], most_mb: float) -> None:
    """Add to a manifest a pack of the commits that `tips` reach and `kept` do not."""
    running = git.start("pack-objects", "-q", "--revs", "--stdout", "--window=2", stdin=range_input(tips, kept))
    result = running.finish(most=int(most_mb * 1_000_000))
    if result.cut or len(result.out) > most_mb * 1_000_000:
        raise TooLarge(f"the commits are over limits.snapshot_mb = {most_mb:g}")
    manifest.packs.append(manifest.store.put_pack(checked(result, "pack-objects").out))


def save_stash(repository: Repository, manifest: Manifest, most_mb: float) -> None:
    """Add a `git stash create` commit to a manifest. It is made in a scratch folder, so .git is untouched.

    git makes none with no commit yet, in a conflict, or with a `git add -N` entry. The saved files cover those cases.
    """
    if not repository.top or not repository.has("index"):
        return
    with _scratch_objects(repository) as folder:
        # The copy keeps its mtime, without which git could miss an edit of the same size.
        shutil.copy2(f"{repository.git_dir}/index", f"{folder}/index")
        aside = Git([*repository.git.options, "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"])
        aside = aside.with_env(GIT_INDEX_FILE=f"{folder}/index", GIT_OBJECT_DIRECTORY=folder, **IDENTITY)
        made = aside.attempt("stash", "create", "saved by safeexec", timeout=_STASH_SECONDS)
        if made.status or not made.text:
            return
        try:
            save_commits(aside, manifest, [made.text], [f"{made.text}^"], most_mb)
        except TooLarge:
            return
        manifest.stash = made.text


def unpack(repository: Repository, manifest: Manifest) -> None:
    """Copy a manifest's saved commits into a repository."""
    for name in manifest.packs:
        pack = manifest.store.get_pack(name)
        repository.git.run(
            *(("index-pack", "--stdin") if len(pack) > _LOOSE_UP_TO else ("unpack-objects", "-q")), stdin=pack
        )


@contextmanager
def unpacked_aside(repository: Repository, manifests: list[Manifest]) -> Iterator[Repository]:
    """Yield a view of the repository that also has the saved commits, and leave the repository as it is."""
    with _scratch_objects(repository) as folder:
        view = copy.copy(repository)
        view.git = repository.git.with_env(GIT_OBJECT_DIRECTORY=folder)
        for manifest in manifests:
            unpack(view, manifest)
        yield view


@contextmanager
def _scratch_objects(repository: Repository) -> Iterator[str]:
    """Yield a temporary object directory that can also read all of the repository's objects."""
    with tempfile.TemporaryDirectory(dir=paths.make_folder(paths.cache())) as folder:
        os.mkdir(f"{folder}/info")
        with open(f"{folder}/info/alternates", "wb") as alternates:
            alternates.write(os.fsencode(f"{repository.common_dir}/objects\n"))
        yield folder
