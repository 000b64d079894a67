"""Choose the worktrees and other places that a line gets a checkpoint of, and take them. On the start-up path."""

import os

from safeexec import wording
from safeexec.errors import GitError
from safeexec.ownership.sessions import register_session
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import refuses
from safeexec.programs.git.named_commits import NAMED_COMMITS_VARIABLE, stages_only_named_files
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.checkpoint import Checkpoint
from safeexec.snapshots.loss_check import watch_for_rename
from safeexec.snapshots.sqlite_files import SIDE_FILES
from safeexec.snapshots.survey import Survey, note_slow, was_slow_lately
from safeexec.store import log
from safeexec.store.redaction import storable
from safeexec.system.caller import LineContext
from safeexec.worktree.files import is_compiled_program, is_folder
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import Repository, find_repository, repository_at
from safeexec.worktree.scan import TooSlow
from safeexec.worktree.workspace import Workspace

MOST_WORKTREES = 16
_MOST_UNSAVED_NAMES = 100
_MOST_LINKS = 100
_LINK_MODE = "12"


def take_checkpoints(
    line: LineContext,
    current: Repository | None,
    survey: Survey | None,
    text: str,
    cwd: str,
    policy: Policy,
    edit: bool,
) -> tuple[dict[str, str], list[str]]:
    """Take checkpoints of the current worktree, the repositories in it, and whatever the line names elsewhere.

    Return the variables that tell the shims what needs no judging, and notices of what is not saved.
    `survey` is of the current worktree, if one has been started. `edit` marks the line of an edit tool.
    """
    naming, workspace = NamedFiles(text, cwd), Workspace(line)
    named, outside = _sort_out(naming.reached(), naming.places(), workspace)
    queue = [current, *(one for one in named if one.top != current.top)] if current else named
    variables: dict[str, str] = {}
    warnings = []
    snapshots: list[Snapshot] = []
    skipped: list[tuple[Snapshot, list[str]]] = []
    project = "" if edit or (current and not current.is_home()) or workspace.is_temporary(cwd) else cwd

    def save_outside(paths: list[str], project: str) -> None:
        from safeexec.snapshots.outside_checkpoint import OutsideCheckpoint
        from safeexec.worktree.outside import Outside

        saved = OutsideCheckpoint(line.id, Outside(workspace.home, os.environ), policy, naming, paths, project, edit)
        snapshots.extend(saved.snapshots)
        skipped.extend(saved.newly_skipped)
        _extend(queue, saved.repositories)

    if outside or project:
        save_outside(outside, project)
    linked: list[str] = []
    for repository in queue:
        if queue.index(repository) == MOST_WORKTREES:
            warnings.append(f"only {MOST_WORKTREES} of the repositories here have a checkpoint")
            break
        try:
            checkpoint, trouble = _take(line, repository, policy, naming, survey if repository is current else None)
        except GitError as error:
            warnings.append(f"{wording.printable(repository.top)} has no checkpoint: {error}")
            continue
        if trouble:
            warnings.append(f"every file in {wording.printable(repository.top)} counts as uncommitted: {trouble}")
        _extend(queue, [repository.path(name) for name in checkpoint.scan.nested + checkpoint.scan.ignored_clones])
        snapshots.append(checkpoint.snapshot)
        skipped += [(checkpoint.snapshot, checkpoint.newly_skipped)] * bool(checkpoint.newly_skipped)
        linked += _linked_files(checkpoint.snapshot)
        if repository is current and not line.persistent and not current.is_home() and _lets_rm_run(policy):
            variables |= _for_rm_shim(line, checkpoint)
        if repository is current and stages_only_named_files(text, cwd) and not checkpoint.snapshot.manifest.staged:
            variables[NAMED_COMMITS_VARIABLE] = "1"
    if linked := [path for path in _sort_out(linked, [], workspace)[1] if path not in outside]:
        save_outside(linked, "")
    _hold_large_files(snapshots, naming)
    return variables, _notices(skipped, cwd) + _if_new(line, "; ".join(warnings))


def _extend(queue: list[Repository], tops: list[str]) -> None:
    """Add the repositories at these paths, but no linked worktree, since another agent may be at work in it."""
    for one in filter(None, map(repository_at, tops)):
        if one.git_dir == one.common_dir and all(one.top != seen.top for seen in queue):
            queue.append(one)


def _linked_files(snapshot: Snapshot) -> list[str]:
    """Return the files that a checkpoint's links lead to, such as a shared `.env`."""
    links = [name for name, entry in snapshot.manifest.files.items() if entry.mode.startswith(_LINK_MODE)]
    files = filter(os.path.isfile, map(snapshot.path, links[:_MOST_LINKS]))
    return [os.path.realpath(path) for path in files if not is_compiled_program(path)]


def _hold_large_files(snapshots: list[Snapshot], naming: NamedFiles) -> None:
    for snapshot in (one for one in snapshots if one.manifest.too_large()):
        from safeexec.snapshots.large_files import hold

        hold(snapshot, naming, set(naming.reached()))


def _notices(skipped: list[tuple[Snapshot, list[str]]], cwd: str) -> list[str]:
    if not skipped:
        return []
    from safeexec.proxy.loss_messages import unprotected_notice

    return [unprotected_notice(snapshot, names, cwd) for snapshot, names in skipped]


def _lets_rm_run(policy: Policy) -> bool:
    """Say whether a plain file that is saved may be removed without being judged."""
    return not refuses(policy.effects["delete"]) and not policy.files["protected"]


def _take(
    line: LineContext, repository: Repository, policy: Policy, naming: NamedFiles, survey: Survey | None
) -> tuple[Checkpoint, str]:
    """Take a checkpoint. Return it, and why git could not read the repository if it could not."""
    register_session(line.session, repository, policy)
    watch_for_rename(repository.top)
    try:
        return _unless_slow(line, repository, policy, naming, survey), ""
    except TooSlow:
        raise
    except GitError as error:
        from safeexec.worktree.repository import as_plain_folder

        return _unless_slow(line, as_plain_folder(repository), policy, naming), str(error)


def _unless_slow(
    line: LineContext, repository: Repository, policy: Policy, naming: NamedFiles, survey: Survey | None = None
) -> Checkpoint:
    """Take a checkpoint, unless git was too slow here lately. A huge worktree must not hold up every line."""
    if not survey and was_slow_lately(repository):
        raise TooSlow
    try:
        return Checkpoint(line.id, repository, policy, naming, survey)
    except TooSlow:
        note_slow(repository)
        raise


def _sort_out(paths: list[str], places: list[str], workspace: Workspace) -> tuple[list[Repository], list[str]]:
    """Return the worktrees that real `paths` and other `places` are in, and those paths that are in none.

    A repository at home does not count as a worktree here, and what is temporary counts only in a repository.
    """
    folders = {path: path if is_folder(path) else os.path.dirname(path) for path in paths}
    others = map(os.path.realpath, {os.path.dirname(place) for place in places if not os.path.lexists(place)})
    found = {folder: find_repository(folder) for folder in sorted({*folders.values(), *others})}
    owners = {folder: one for folder, one in found.items() if one and one.top != workspace.home}
    outside = [path for path in paths if folders[path] not in owners]
    if outside:
        temporary = {folder for folder in {folders[path] for path in outside} if workspace.is_temporary(folder)}
        outside = [path for path in outside if folders[path] not in temporary]
    return list({one.top: one for one in owners.values()}.values()), outside


def _for_rm_shim(line: LineContext, checkpoint: Checkpoint) -> dict[str, str]:
    if len(checkpoint.unsaved) > _MOST_UNSAVED_NAMES:
        return {}
    variables = {"SAFEEXEC_SAVED": f"{line.pid}:{checkpoint.repository.top}"}
    if names := [os.path.basename(name) + side for name in checkpoint.unsaved for side in ("", *SIDE_FILES)]:
        variables["SAFEEXEC_UNSAVED"] = f"/{'/'.join(names)}/"
    return variables


def _if_new(line: LineContext, warning: str) -> list[str]:
    """Store a warning with the line, and return it as a remark unless the session has heard it before."""
    if not warning:
        return []
    warning = storable(warning)
    return [f"safeexec: {warning}"] if log.set_warning(line, warning) else []
