"""Snapshot what a step puts at risk. A destructive step does not run unless that succeeds."""

from safeexec import wording
from safeexec.errors import SafeexecError, StateError
from safeexec.programs.base import Risk, Step
from safeexec.snapshots import catalog, lfs
from safeexec.snapshots.capture import Capture
from safeexec.snapshots.checkpoint import Checkpoint
from safeexec.snapshots.objects import pruning_lock
from safeexec.store.log import find_line
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.refs import ON_REMOTE
from safeexec.worktree.repository import Repository, find_repository
from safeexec.worktree.scan import IGNORED, Change, Scan


class CannotSave(SafeexecError):
    """Raised when something at risk cannot be saved. `path` is the file or folder in the way, if there is one."""

    def __init__(self, reason: str, path: str = "") -> None:
        super().__init__(reason)
        self.path = path


def save(step: Step, line_id: str, risks: list[Risk], required: bool) -> None:
    """Save the risks, and raise CannotSave on failure if that is `required`.

    Risks with no effect are saved too where that is possible, since the line may not have been the only writer.
    """
    groups: dict[tuple[str, bool], list[Risk]] = {}
    for risk in (
        risk for risk in risks if not (risk.protected or risk.forbidden or risk.is_only_remote or risk.listed)
    ):
        place = risk.repository.git_dir if risk.repository else risk.place
        groups.setdefault((place, bool(risk.effect)), []).append(risk)
    for (_, has_effect), group in groups.items():
        try:
            if not line_id or not find_line(line_id):
                raise StateError("the state home was deleted" if line_id else "the state home cannot be written")
            _save_group(step, line_id, group, catalog.STEP if has_effect else catalog.PROBE)
        except (SafeexecError, OSError) as error:
            if required and has_effect:
                raise error if isinstance(error, CannotSave) else CannotSave(str(error)) from None


def save_worktree(step: Step, line_id: str) -> None:
    """Save all that the limits allow before a step that a rule names, since what it will touch is not known."""
    repository = find_repository(step.cwd) if step.cwd else None
    if not repository or not repository.top or repository.is_home() or not line_id:
        return
    try:
        checkpoint = catalog.checkpoint_of(line_id, repository.top)
        if not checkpoint:
            Checkpoint(line_id, repository, step.policy, NamedFiles("", step.cwd))
            return
        scan = Scan(repository, step.policy.files["disposable"]) if step.scope else step.scan(repository)
        changes = {name: change for name, change in scan.changes.items() if change.origin != IGNORED}
        with pruning_lock():
            capture = Capture(repository, step.policy.limits, checkpoint.manifest.files)
            capture.add_files(changes)
            capture.add_staged(changes)
            if changes:
                catalog.publish(line_id, catalog.STEP, capture.started, repository.top, capture.manifest)
    except (SafeexecError, OSError):
        pass


def _save_group(step: Step, line_id: str, risks: list[Risk], kind: str) -> None:
    from safeexec.snapshots.packs import save_stash

    limits = step.policy.limits
    repository = risks[0].repository or Repository(risks[0].place, "")
    names = [name for risk in risks for name in risk.files]
    staged = [name for risk in risks for name in risk.staged]
    if risks[0].repository:
        changes = step.scan(repository).changes if names or staged else {}
    else:
        changes = dict.fromkeys(names, Change(IGNORED))
    checkpoint = catalog.checkpoint_of(line_id, repository.top)
    if not checkpoint and changes and risks[0].repository:
        checkpoint = Checkpoint(line_id, repository, step.policy, NamedFiles("", step.cwd)).snapshot
    with pruning_lock():
        capture = Capture(repository, limits, checkpoint.manifest.files if checkpoint else None)
        capture.add_files({name: changes[name] for name in names})
        capture.add_staged({name: changes[name] for name in [*staged, *names]})
        _require_all(step, repository, capture, [folder for risk in risks for folder in risk.unlisted])
        for risk in risks:
            _add_commits(risk, repository, capture, limits["snapshot_mb"])
        lfs.save_content(repository.git, capture.manifest, list(capture.manifest.dropped.values()), limits, {})
        if kind == catalog.STEP and any(changes[name].index for name in [*names, *staged]):
            save_stash(repository, capture.manifest, limits["snapshot_mb"])
        catalog.publish(line_id, kind, capture.started, repository.top or repository.git_dir, capture.manifest)


def _require_all(step: Step, repository: Repository, capture: Capture, unlisted: list[str]) -> None:
    """Raise CannotSave if anything was left out, apart from what the session made, such as a build's output."""
    too_many = f"more files than limits.snapshot_files = {step.policy.limits['snapshot_files']:g}"
    skipped = {name: entry.note for name, entry in capture.manifest.skipped.items()} | dict.fromkeys(unlisted, too_many)
    for name, why in skipped.items():
        entry = capture.manifest.skipped.get(name)
        if (entry and entry.base) or not step.made_by_session(repository.path(name)):
            raise CannotSave(f"{wording.printable(name)}: {why}" if name else why, repository.path(name).rstrip("/"))


def _add_commits(risk: Risk, repository: Repository, capture: Capture, most_mb: float) -> None:
    from safeexec.snapshots.packs import save_commits

    if not risk.refs:
        return
    for name, oid in risk.refs.items():
        if name.startswith(ON_REMOTE) and not repository.git.resolve(f"{oid}^{{object}}"):
            repository.git.run(
                "fetch",
                "-q",
                "--no-tags",
                "--no-write-fetch-head",
                "--refmap=",
                risk.place,
                name.removeprefix(ON_REMOTE),
            )
    # Where the repository itself goes, nothing can be counted on to stay.
    save_commits(
        repository.git, capture.manifest, list(risk.refs.values()), [] if risk.destroys else risk.kept, most_mb
    )
    capture.manifest.dropped |= risk.refs
