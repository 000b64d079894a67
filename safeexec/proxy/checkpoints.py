"""Choose the worktrees that a line gets a checkpoint of, and take them. On the start-up path."""

import os
import time

from safeexec import wording
from safeexec.errors import GitError
from safeexec.ownership.sessions import register_session
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import refuses
from safeexec.programs.git.named_commits import NAMED_COMMITS_VARIABLE, stages_only_named_files
from safeexec.snapshots.checkpoint import Checkpoint
from safeexec.snapshots.loss_check import watch_for_rename
from safeexec.snapshots.sqlite_files import SIDE_FILES
from safeexec.store import counters, log
from safeexec.store.redaction import storable
from safeexec.system.caller import LineContext
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import Repository, find_repository, repository_at
from safeexec.worktree.scan import TooSlow
from safeexec.worktree.workspace import Workspace

MOST_WORKTREES = 16
_MOST_UNSAVED_NAMES = 100
_REST_SECONDS = 600


def take_checkpoints(
    line: LineContext, current: Repository | None, text: str, cwd: str, policy: Policy
) -> tuple[dict[str, str], list[str]]:
    """Take checkpoints of the current worktree, the repositories in it, and those that the line names a path in.

    Return the variables that tell the shims what needs no judging, and notices of what is not saved.
    """
    naming = NamedFiles(text, cwd)
    queue = ([current] if current else []) + _named(line, current, naming)
    variables: dict[str, str] = {}
    warnings, notices = [], []
    for repository in queue:
        if queue.index(repository) == MOST_WORKTREES:
            warnings.append(f"only {MOST_WORKTREES} of the repositories here have a checkpoint")
            break
        try:
            checkpoint, trouble = _take(line, repository, policy, naming)
        except GitError as error:
            warnings.append(f"{wording.printable(repository.top)} has no checkpoint: {error}")
            continue
        if trouble:
            warnings.append(f"every file in {wording.printable(repository.top)} counts as uncommitted: {trouble}")
        nested = filter(None, (repository_at(repository.path(name)) for name in checkpoint.scan.nested))
        # Another agent may be at work in a linked worktree.
        queue += [one for one in nested if one.git_dir == one.common_dir and all(one.top != seen.top for seen in queue)]
        if checkpoint.newly_skipped:
            from safeexec.proxy.loss_messages import unprotected_notice

            notices.append(unprotected_notice(checkpoint.snapshot, checkpoint.newly_skipped, cwd))
        if repository is current and not line.persistent and _lets_rm_run(policy):
            variables |= _for_rm_shim(line, checkpoint)
        if repository is current and stages_only_named_files(text, cwd) and not checkpoint.snapshot.manifest.staged:
            variables[NAMED_COMMITS_VARIABLE] = "1"
    return variables, notices + _if_new(line, "; ".join(warnings))


def _lets_rm_run(policy: Policy) -> bool:
    """Say whether a plain file that is saved may be removed without being judged."""
    return not refuses(policy.effects["delete"]) and not policy.files["protected"]


def _take(line: LineContext, repository: Repository, policy: Policy, naming: NamedFiles) -> tuple[Checkpoint, str]:
    """Take a checkpoint. Return it, and why git could not read the repository if it could not."""
    register_session(line.session, repository, policy)
    watch_for_rename(repository.top)
    try:
        return _unless_slow(line, repository, policy, naming), ""
    except TooSlow:
        raise
    except GitError as error:
        from safeexec.worktree.repository import as_plain_folder

        return _unless_slow(line, as_plain_folder(repository), policy, naming), str(error)


def _unless_slow(line: LineContext, repository: Repository, policy: Policy, naming: NamedFiles) -> Checkpoint:
    """Take a checkpoint, unless git was too slow here lately. A huge worktree must not hold up every line."""
    slow = f"slow {repository.top}"
    if time.time() - counters.counter(slow) < _REST_SECONDS:
        raise TooSlow
    try:
        return Checkpoint(line.id, repository, policy, naming)
    except TooSlow:
        counters.set_counter(slow, time.time())
        raise


def _named(line: LineContext, current: Repository | None, naming: NamedFiles) -> list[Repository]:
    folders = {os.path.realpath(place if os.path.isdir(place) else os.path.dirname(place)) for place in naming.places()}
    found = {one.top: one for one in map(find_repository, sorted(folders)) if one}
    others = [one for top, one in found.items() if not current or top != current.top]
    workspace = Workspace(line) if others else None
    return [one for one in others if workspace and one.top != workspace.home and workspace.guards(one)]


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
