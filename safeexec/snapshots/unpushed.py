"""A checkpoint also holds the commits that no remote has, in case a program that no shim sees destroys `.git`.

On the start-up path. It costs something only when a ref has moved, and then packs only what is new.
"""

import os
import time

from safeexec.snapshots import catalog
from safeexec.snapshots.manifest import Manifest
from safeexec.worktree.content import digest
from safeexec.worktree.files import read_text
from safeexec.worktree.refs import REMOTES, head_ref, range_input
from safeexec.worktree.repository import Repository

_SECONDS = 2
_MOST_PACKS = 200
_REST_SECONDS = 86400


def add_unpushed(
    repository: Repository, refs: dict[str, str], manifest: Manifest, previous: Manifest | None, most_bytes: float
) -> None:
    """`refs` include the remote branches. A linked worktree leaves this to the main one."""
    if repository.git_dir != repository.common_dir:
        return
    manifest.refs_digest = digest(os.fsencode(repr(refs)))
    too_much = f"too much unpushed in {repository.top}"
    if previous and previous.refs_digest == manifest.refs_digest:
        manifest.unpushed, manifest.packs = previous.unpushed, previous.packs
    elif time.time() - catalog.counter(too_much) < _REST_SECONDS:
        return
    elif not _pack(repository, refs, manifest, previous, int(most_bytes)):
        catalog.set_counter(too_much, time.time())
    if manifest.unpushed:
        manifest.branch = head_ref(repository)
        manifest.config_blob = manifest.store.put(os.fsencode(read_text(f"{repository.git_dir}/config") + "\n"))


def _pack(
    repository: Repository, refs: dict[str, str], manifest: Manifest, previous: Manifest | None, most_bytes: int
) -> bool:
    """False if it is over the limits. Tags are left out: nothing says which of them were fetched."""
    pushed = [oid for name, oid in refs.items() if name.startswith(REMOTES)]
    own = {
        name: oid for name, oid in refs.items() if not name.startswith((REMOTES, "refs/tags/")) and oid not in pushed
    }
    if not own:
        return True
    listed = repository.git.attempt("rev-list", "--stdin", stdin=range_input([*own.values()], pushed), timeout=_SECONDS)
    commits = set(listed.text.split())
    unpushed = {name: oid for name, oid in own.items() if oid in commits}
    if listed.status or not unpushed:
        return not listed.cut
    saved = list(previous.unpushed.values()) if previous and len(previous.packs) < _MOST_PACKS else []
    # One whose commits have since been pruned can no longer be built on.
    saved = saved if all(repository.git.resolve_many([f"{oid}^{{commit}}" for oid in saved])) else []
    packs = previous.packs if previous and saved else []
    if not set(unpushed.values()) <= set(saved):
        asked = range_input([*unpushed.values()], pushed + saved)
        packing = repository.git.start("pack-objects", "-q", "--revs", "--stdout", "--window=0", stdin=asked)
        packed = packing.finish(_SECONDS, most_bytes)
        if packed.status or len(packed.out) > most_bytes:
            return False
        packs = [*packs, manifest.store.put_pack(packed.out)]
    manifest.unpushed, manifest.packs = unpushed, packs
    return True
