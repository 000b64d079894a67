"""Save all of a worktree's uncommitted work before a line runs. On the start-up path.

A checkpoint also holds the commits that no remote has, in case a program that no shim sees destroys `.git`. That costs
something only when a ref has moved, and then packs only what is new.
"""

import os
import time

from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog
from safeexec.snapshots.capture import MB, Capture, current_stamp
from safeexec.snapshots.manifest import Entry, Manifest
from safeexec.snapshots.objects import pruning_lock
from safeexec.snapshots.sqlite_files import database_of
from safeexec.snapshots.survey import Survey
from safeexec.startup import hex_digest
from safeexec.store import counters
from safeexec.worktree.files import folder_changed, is_within, parents, read_text
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.refs import REMOTES, head_ref, range_input
from safeexec.worktree.repository import Repository, blob_id
from safeexec.worktree.scan import CONFLICTED, IGNORED, TRACKED, Scan

# A server writes to its database all day. Unless the line names it, a copy this young is good enough.
_DATABASE_SECONDS = 30
_PACKING_SECONDS = 2
_MOST_PACKS = 200
# After unpushed commits proved too large to pack, do not try again for this long.
_RETRY_SECONDS = 86400


class Checkpoint:
    """Takes a checkpoint of a worktree, and publishes it as `snapshot`.

    `unsaved` are the paths that it may not hold as they are now, and `newly_skipped` those that it left out and the
    previous checkpoint did not. A caller that has started a `survey` already passes it in.
    """

    def __init__(
        self, line: str, repository: Repository, policy: Policy, named: NamedFiles, survey: Survey | None = None
    ) -> None:
        survey = survey or Survey(repository)
        started = survey.started
        with pruning_lock():
            catalog.manifest_before(repository.top, started)  # It stays loaded, and git is still at work.
        scan, refs = survey.finish(policy.files["disposable"])
        cut = scan.walk_ignored(scan.ignored_folders, policy.limits["ignored_files"])
        reached = {repository.name(path) for path in named.reached() if is_within(path, repository.top)}
        if cut:
            scan.add_ignored(
                [name for name in reached if not set(cut).isdisjoint(parents(name))], policy.limits["ignored_files"]
            )
        self.repository, self.scan = repository, scan
        with pruning_lock():
            previous = catalog.manifest_before(repository.top, started)
            known = previous.files if previous else {}
            recent = {name: entry for name, entry in known.items() if self._is_recent(name, entry, scan, named)}
            capture = Capture(repository, policy.limits, known)
            capture.add_files(
                {name: change for name, change in scan.changes.items() if not _is_part_of(name, recent)},
                "ignored_file_mb",
                reached,
            )
            capture.add_staged(scan.changes)
            manifest = capture.manifest
            manifest.files.update(recent)
            manifest.head, manifest.branch = scan.head, head_ref(repository)
            removed = previous.removed_by if previous else {}
            manifest.removed_by = {n: removed.get(n) or folder_changed(repository.top, n) for n in manifest.deleted}
            manifest.index_only = _index_only(scan, manifest.store.object_format)
            manifest.set_refs({name: oid for name, oid in refs.items() if not name.startswith(REMOTES)})
            _add_unpushed(repository, refs, manifest, previous, policy.limits["file_mb"] * MB)
            if manifest.unpushed and repository.has("lfs/objects"):
                from safeexec.snapshots.lfs import add_to_checkpoint

                add_to_checkpoint(repository.git, manifest, previous, policy.limits)
            reason = f"more ignored files than limits.ignored_files = {policy.limits['ignored_files']:g}"
            manifest.skipped.update((folder, Entry("40000", "", "", IGNORED, "", reason)) for folder in cut)
            self.snapshot = catalog.publish(line, catalog.CHECKPOINT, started, repository.top, manifest)
        self.unsaved = [*manifest.skipped, *(name for name, entry in manifest.files.items() if entry.is_sqlite)]
        self.newly_skipped = capture.newly_skipped(previous)

    def _is_recent(self, name: str, entry: Entry, scan: Scan, named: NamedFiles) -> bool:
        """Say whether an entry is a copy of a SQLite database that is young enough to use again."""
        if not entry.is_sqlite or name not in scan.changes:
            return False
        path = self.repository.path(name)
        same_file = current_stamp(path, entry).split(":")[3:4] == [str(entry.inode)]
        return same_file and time.time() - float(entry.note.split()[1]) < _DATABASE_SECONDS and not named.names(path)


def _index_only(scan: Scan, object_format: str) -> dict[str, str]:
    """Return the staged removals, the staged changes of mode, and the entries that `git add -N` made."""
    found = {}
    for name, change in scan.changes.items():
        if change.head and not change.index and change.origin != CONFLICTED:
            found[name] = ""
        elif change.origin == TRACKED and not change.staged and not change.index:
            found[name] = f"100644 {blob_id(b'', object_format)}"
        elif not change.staged and change.index_mode != change.head_mode:
            found[name] = f"{change.index_mode} {change.index}"
    return found


def _is_part_of(name: str, databases: dict[str, Entry]) -> bool:
    """Say whether a file is one of these databases, or a journal of one."""
    return bool(databases) and (name in databases or database_of(name) in databases)


def _add_unpushed(
    repository: Repository, refs: dict[str, str], manifest: Manifest, previous: Manifest | None, most_bytes: float
) -> None:
    """Add the commits that no remote has. `refs` must include the remote branches.

    A linked worktree leaves this to the main one.
    """
    if repository.git_dir != repository.common_dir:
        return
    manifest.refs_digest = hex_digest(os.fsencode(repr(refs)))
    too_much = f"too much unpushed in {repository.top}"
    if previous and previous.refs_digest == manifest.refs_digest:
        manifest.unpushed, manifest.packs = previous.unpushed, previous.packs
    elif time.time() - counters.counter(too_much) < _RETRY_SECONDS:
        return
    elif not _pack_unpushed(repository, refs, manifest, previous, int(most_bytes)):
        counters.set_counter(too_much, time.time())
    if manifest.unpushed:
        manifest.config_blob = manifest.store.put(os.fsencode(read_text(f"{repository.git_dir}/config") + "\n"))


def _pack_unpushed(
    repository: Repository, refs: dict[str, str], manifest: Manifest, previous: Manifest | None, most_bytes: int
) -> bool:
    """Pack the unpushed commits that earlier packs lack, and return False if they are over the limits.

    Tags are left out, since nothing says which of them were fetched.
    """
    pushed = [oid for name, oid in refs.items() if name.startswith(REMOTES)]
    own = {
        name: oid for name, oid in refs.items() if not name.startswith((REMOTES, "refs/tags/")) and oid not in pushed
    }
    if not own:
        return True
    listed = repository.git.attempt(
        "rev-list", "--stdin", stdin=range_input([*own.values()], pushed), timeout=_PACKING_SECONDS
    )
    commits = set(listed.text.split())
    unpushed = {name: oid for name, oid in own.items() if oid in commits}
    if listed.status or not unpushed:
        return not listed.cut
    saved = list(previous.unpushed.values()) if previous and len(previous.packs) < _MOST_PACKS else []
    # The earlier packs cannot be built on if git has since pruned their commits.
    saved = saved if all(repository.git.resolve_many([f"{oid}^{{commit}}" for oid in saved])) else []
    packs = previous.packs if previous and saved else []
    if not set(unpushed.values()) <= set(saved):
        asked = range_input([*unpushed.values()], pushed + saved)
        packing = repository.git.start("pack-objects", "-q", "--revs", "--stdout", "--window=0", stdin=asked)
        packed = packing.finish(_PACKING_SECONDS, most_bytes)
        if packed.status or len(packed.out) > most_bytes:
            return False
        packs = [*packs, manifest.store.put_pack(packed.out)]
    manifest.unpushed, manifest.packs = unpushed, packs
    return True
