"""Find the files in `files.protected` that a step would delete or revert, committed or not."""

import os

from safeexec.programs.base import ABORT, PROTECTED, Plan, Risk, Step
from safeexec.system.git import split_nul
from safeexec.worktree.files import TICK, birth_time, is_folder, parents, read_content
from safeexec.worktree.gitignore import Patterns
from safeexec.worktree.repository import Repository, blob_id, object_format_of, policy_for

_MOST_BYTES = 64_000_000


def protected_risks(step: Step, plan: Plan, uncommitted: list[str]) -> list[Risk]:
    """Return a risk if a plan reaches protected files.

    `uncommitted` are the changed, untracked and precious ignored files that the plan overwrites.
    """
    repository = plan.repository
    # Giving up a merge, or removing a whole other checkout, takes nothing from this branch.
    if plan.effect == ABORT or ("" in plan.files and repository.top != step.line.worktree):
        return []
    is_own = repository.top == step.line.worktree
    patterns = (step.policy if is_own else policy_for(repository)).files["protected"]
    if not patterns or not plan.files:
        return []
    protected, tracked = Patterns(patterns), _tracked(plan)
    names = [name for name in dict.fromkeys([*tracked, *uncommitted]) if protected.matches(name)]
    names += [name for name in plan.files if name not in names and _is_protected_output(step, plan, protected, name)]
    hit = [
        name for name in names if _would_change(plan, name) and (name in tracked or not _is_new(step, repository, name))
    ]
    return [Risk(PROTECTED, repository, protected=sorted(hit), asks=plan.asks, cause=plan.effect)] if hit else []


def _tracked(plan: Plan) -> set[str]:
    names = split_nul(plan.repository.git.run("ls-files", "-z").out)
    return {name for name in names if not plan.files.keys().isdisjoint([name, *parents(name), ""])}


def _is_protected_output(step: Step, plan: Plan, protected: Patterns, name: str) -> bool:
    """Return whether a disposable path is protected all the same.

    Protecting `dist/` outweighs its being disposable, but protecting `migrations/` spares no `__pycache__` in it.
    """
    disposable = step.scan(plan.repository).disposable
    for spot in sorted(filter(None, [name, *parents(name)]), key=len):
        folder = is_folder(plan.repository.path(spot))
        if protected.matches(spot, folder):
            return disposable.if_ignored(spot, folder) and protected.matches(
                name, is_folder(plan.repository.path(name))
            )
    return False


def _would_change(plan: Plan, name: str) -> bool:
    path, wanted = plan.repository.path(name), plan.files.get(name, "")
    data = read_content(path, _MOST_BYTES) if wanted else None
    return os.path.lexists(path) and (data is None or blob_id(data, object_format_of(wanted)) != wanted)


def _is_new(step: Step, repository: Repository, name: str) -> bool:
    """Return whether this line made the file, in which case it may tidy it away."""
    return birth_time(repository.path(name)) >= step.line.started - TICK
