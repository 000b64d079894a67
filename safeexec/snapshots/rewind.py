"""Plan a rewind: what takes a session's changes back, and leaves everyone else's. restore.py carries it out."""

from __future__ import annotations

from dataclasses import dataclass, field

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.changes import runs_by_file
from safeexec.snapshots.git_state import AS_COMMITTED, STAGING, staged_in, staged_now, tip_of
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.lost_files import index_versions, version_on_disk
from safeexec.snapshots.rewind_refs import RefPlan, ValueChange, value_before
from safeexec.snapshots.session_work import SessionWork
from safeexec.snapshots.versions import UNKNOWN_BLOB, Blob, VersionPair, is_stored
from safeexec.snapshots.worktree_history import WorktreeHistory
from safeexec.store.snapshot_reports import losses_of, snapshots_of
from safeexec.worktree.refs import STASH, short_name
from safeexec.worktree.repository import Repository, repository_at

_UNDER_WAY = {
    "rebase-apply/applying": "am",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass
class RewindPlan:
    """`wanted` is what to put back. The others map each path or ref that stays as it is to the reason."""

    wanted: list[Loss] = field(default_factory=list)
    files_left: dict[str, str] = field(default_factory=dict)
    refs_left: dict[str, str] = field(default_factory=dict)


def plan_rewind(work: SessionWork) -> RewindPlan:
    """Work out a rewind, and change nothing but the snapshot store."""
    plan, runs = RewindPlan(), runs_by_file(work.changes)
    by_repository: dict[str, list[WorktreeHistory]] = {}
    for history in work.histories:
        if history.moves or any(pairs[0].worktree == history.repository.top for pairs in runs.values()):
            _require_at_rest(history.repository)
            by_repository.setdefault(history.repository.common_dir, []).append(history)
    for histories in by_repository.values():
        refs = RefPlan(work, histories)
        for history in histories:
            _WorktreeRewind(work, history, refs, runs, plan).add(with_shared_refs=history is histories[-1])
        plan.refs_left |= refs.left
    followed = {one.repository.top for one in work.histories}
    for line, pairs in work.changes.items():
        for pair in (one for one in pairs if one.worktree not in followed and one.path in runs):
            plan.files_left[pair.path] = f"it is in no worktree that is still there. Try: safeexec undo {line}"
    for top in {one.worktree for one in snapshots_of(work.filter) if one.kind == catalog.CHECKPOINT} - followed:
        if not repository_at(top):
            plan.refs_left[top] = "it is not a git worktree now"
    _link_to_recorded_losses(work, plan.wanted)
    return plan


def _require_at_rest(repository: Repository) -> None:
    where = wording.quote(repository.top)
    if verb := next((verb for name, verb in _UNDER_WAY.items() if repository.has(name)), None):
        raise SafeexecError(f"git {verb} is under way in {where}. Finish it, or first run: git {verb} --abort")
    if repository.has("index.lock"):
        raise SafeexecError(f"git's index is locked in {where}. Rewind once that git has ended")


def _link_to_recorded_losses(work: SessionWork, wanted: list[Loss]) -> None:
    """Have what a line lost count as restored if the rewind brings it back, and take saved commits from there."""
    recorded = {(one.worktree, one.kind, one.name, one.before): one for one in losses_of(work.filter)}
    for loss in wanted:
        if same := recorded.get((loss.snapshot.worktree, loss.kind, loss.name, loss.before)):
            loss.n = same.n
            loss.snapshot = next((one for one in catalog.of_line(same.line) if one.n == same.snapshot), loss.snapshot)


class _WorktreeRewind:
    """Adds one worktree's files, index and refs to a plan."""

    def __init__(
        self,
        work: SessionWork,
        history: WorktreeHistory,
        refs: RefPlan,
        runs: dict[str, list[VersionPair]],
        plan: RewindPlan,
    ) -> None:
        self._work, self._history, self._plan = work, history, plan
        self._repository, self._contents, top = history.repository, history.contents, history.repository.top
        self._runs = {pairs[0].name: pairs for pairs in runs.values() if pairs[0].worktree == top}
        self._start = catalog.Snapshot(history.first_checkpoint)
        self._refs_now, self._refs_after = refs.now[top], refs.after(self._repository)
        self._tip, self._target = tip_of(self._refs_now), tip_of(self._refs_after)
        # Without the session's changes, the files stand on this commit. A switch or a pull may have led there.
        moves_back = history.brought and self._tip != self._target
        self._foundation = history.own_commits.foundation(self._tip) if moves_back else self._target

    def add(self, with_shared_refs: bool) -> None:
        files, staged = self._files(), self._staged()
        self._contents.fetch([Blob.parse(one.before).oid for one in (*files, *staged)])
        self._plan.wanted += [one for one in (*files, *staged) if self._has_contents(one)]
        self._plan.wanted += [one for one in self._refs() if with_shared_refs or one.name == "HEAD"]

    def _loss(self, kind: str, name: str, wanted: str, now: str, detail: str = "") -> Loss:
        return Loss(self._start, kind, name, wanted, now, losses.REPLACED, detail)

    def _has_contents(self, loss: Loss) -> bool:
        if not (oid := Blob.parse(loss.before).oid) or is_stored(oid):
            return True
        if (data := self._contents.read(loss.name, oid)) is None:
            self._plan.files_left[loss.path] = "its earlier contents are no longer saved"
        return data is not None and bool(self._contents.put(data))

    def _files(self) -> list[Loss]:
        brought = set(self._contents.differing(self._foundation, self._target))
        converted, found = self._contents.converted(sorted(brought)), []
        trees = [self._contents.tree(commit) for commit in (self._foundation, self._target)]
        for name in sorted(self._runs.keys() | brought):
            path = self._repository.path(name)
            now = Blob.parse(version_on_disk(path, self._repository.object_format()))
            wanted = self._without_session(name, now)
            if wanted is not None and name in brought:
                old, new = (tree.get(name, Blob()) for tree in trees)
                if name in converted:
                    old, new = self._contents.checked_out(name, old), self._contents.checked_out(name, new)
                wanted = self._contents.merge(name, wanted, old, new)
            if wanted is None:
                self._plan.files_left[path] = self._why_left(name, now)
            elif wanted != now:
                found.append(self._loss(losses.FILE, name, wanted.version, now.version))
        return found

    def _without_session(self, name: str, version: Blob) -> Blob | None:
        """Take the session's changes out of a version, the latest first. Return None if that cannot be done safely."""
        runs = self._runs.get(name, [])
        if runs and version == runs[0].old and version.oid != UNKNOWN_BLOB and len(runs) == 1:
            return version
        for run in reversed(runs):
            if run.contested or (merged := self._contents.merge(name, version, run.new, run.old)) is None:
                return None
            version = merged
        return version

    def _why_left(self, name: str, now: Blob) -> str:
        runs = self._runs.get(name, [])
        if UNKNOWN_BLOB in (now.oid, *(oid for run in runs for oid in (run.before, run.after))):
            return "a version of it was too large to save"
        if any(run.contested for run in runs):
            return "someone else may have made the change"
        return "someone else's edits conflict with the session's"

    def _staged(self) -> list[Loss]:
        index, differs = index_versions(self._repository), staged_now(self._repository, self._tip)
        was, target = staged_in(self._start.manifest), self._contents.tree(self._target)
        changes, found = self._stagings(), []
        for name in sorted({*changes, *self._runs, *self._contents.differing(self._tip, self._target)}):
            now, entry, own = index.get(name, ""), differs.get(name, AS_COMMITTED), changes.get(name, [])
            if own and own[-1].after in (entry, now):
                entry = value_before(own)
            elif entry not in (
                AS_COMMITTED,
                was.get(name),
            ):  # Someone else has staged it, perhaps with the session's work.
                merged = self._without_session(name, Blob.parse(entry))
                entry = entry if merged is None else merged._replace(mode=merged.git_mode).version
            wanted = target.get(name, Blob()).version if entry == AS_COMMITTED else entry
            if wanted != now:
                found.append(self._loss(losses.STAGED, name, wanted, now))
        return found

    def _stagings(self) -> dict[str, list[ValueChange]]:
        """Map each index entry that the session changed to those changes, oldest first."""
        found: dict[str, list[ValueChange]] = {}
        for move in (one for one in self._history.moves if one.kind == STAGING):
            found.setdefault(move.name, []).append(ValueChange(move.line.end, move.before, move.after, move.contested))
        for line, replaced in self._work.reversals:
            for one in replaced:
                if one.kind == losses.STAGED and one.snapshot.worktree == self._repository.top:
                    # A reversal records whole entries, where a line records how they differ from HEAD.
                    changes = found.get(one.name, [])
                    earlier = [change.after for change in sorted(changes) if change.at < line.started]
                    later = [change.before for change in changes if change.at > line.started]
                    if earlier:
                        changes.append(ValueChange(line.started, earlier[-1], [*later, one.after][0]))
        return {name: sorted(changes) for name, changes in found.items()}

    def _refs(self) -> list[Loss]:
        """Return the refs that move. Stashes come oldest first, so that they are put back in order."""
        found = []
        for name in dict.fromkeys([*reversed(self._start.manifest.refs()), *reversed(self._refs_after)]):
            now, wanted = self._refs_now.get(name, ""), self._refs_after.get(name, "")
            if name.startswith(STASH) and now and not wanted and self._plan.files_left:
                self._plan.refs_left[short_name(name)] = "it may hold work of a file that is left alone"
            elif wanted != now:
                found.append(self._loss(losses.REF, name, wanted, now, losses.REF_ALONE))
        return found
