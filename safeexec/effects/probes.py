"""A probe is what the running line itself wrote into a file that was clean. Taking it back loses nobody's work."""

from safeexec.audit.lines import find_line, is_running
from safeexec.effects.step import Step
from safeexec.light import Callable, cached_property
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.rivals import rivals
from safeexec.worktree import history
from safeexec.worktree.content import blob_id
from safeexec.worktree.files import TICK, born, look, parents, read_content
from safeexec.worktree.naming import Naming
from safeexec.worktree.refs import holders, unreached
from safeexec.worktree.repository import Repository

_MOST_BYTES = 64_000_000


def probes_among(step: Step, repository: Repository, names: list[str], is_held: Callable[[str, str], bool]) -> set[str]:
    """`is_held` says whether a commit or stash holds a blob for a path."""
    checkpoint = step.checkpoint(repository) if names and not step.line.persistent else None
    line = find_line(step.line.id) if checkpoint else None
    if not checkpoint or not line or not is_running(line):
        return set()
    if not (probes := set(filter(_Probes(step, repository, checkpoint, is_held).is_probe, names))):
        return probes
    others, naming = rivals(line, repository.top), Naming(line["command"], line["cwd"])

    def contested(path: str) -> bool:
        brief = any(row["ended"] or row["started"] > line["started"] for row, _ in others)
        return any(theirs.names(path) for _, theirs in others) or (brief and not naming.names(path))

    return {name for name in probes if not contested(repository.path(name))}


class _Probes:
    def __init__(
        self, step: Step, repository: Repository, checkpoint: Snapshot, is_held: Callable[[str, str], bool]
    ) -> None:
        self._repository, self._is_held, self._since = repository, is_held, checkpoint.at - TICK
        self._manifest, self._changes = checkpoint.manifest, step.scan(repository).changes
        self._earlier_blobs = self._manifest.blobs()

    def is_probe(self, name: str) -> bool:
        return self._is_fresh(name) and self._was_clean(name) and name not in self._out_of_commits

    def _was_clean(self, name: str) -> bool:
        """Or has been stashed or committed since."""
        manifest = self._manifest
        earlier = [table[name].oid for table in (manifest.files, manifest.staged) if name in table]
        return manifest.skipped.keys().isdisjoint([name, *parents(name)]) and all(
            self._is_held(name, oid) for oid in earlier
        )

    def _is_fresh(self, name: str) -> bool:
        """Written by this line, and not moved or copied from work that was already there."""
        path = self._repository.path(name)
        info, data = look(path), read_content(path, _MOST_BYTES)
        oids = {self._changes[name].index, blob_id(data, self._manifest.store.object_format) if data else ""}
        if not self._earlier_blobs.isdisjoint(oids - {""}):
            return False
        return not info or info.st_mtime >= self._since or born(path) >= self._since

    @cached_property
    def _out_of_commits(self) -> set[str]:
        """Paths in the stashes that this line has popped and the commits that it has undone."""
        now = holders(self._repository)
        dropped = [oid for name, oid in self._manifest.refs().items() if now.get(name) != oid]
        commits = unreached(self._repository, dropped, list(now.values()))
        return {
            row.name
            for row in history.logged(self._repository.git, commits, [], "--no-walk", "--diff-merges=first-parent")
        }
