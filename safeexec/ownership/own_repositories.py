"""Recognise the removal of a repository that the session made on the side, with nobody else's work in it."""

from safeexec.programs.base import DELETE, DELETE_REPO, DROP_HISTORY, Risk, Step
from safeexec.worktree.refs import commits_only_in

_MOST_CHECKED = 200


def as_own_removal(step: Step, risks: list[Risk]) -> list[Risk]:
    """Judge the removal of such a repository as that of its files and branches, which are saved and reported."""
    removals = [risk for risk in risks if risk.effect == DELETE_REPO]
    if all(_is_own(step, risk) for risk in removals):
        for risk in removals:
            risk.effect = DELETE if risk.files or risk.staged else DROP_HISTORY
    return risks


def _is_own(step: Step, risk: Risk) -> bool:
    repository, here = risk.repository, step.workspace.repository
    if not repository or not repository.top or risk.unlisted or risk.forbidden:
        return False
    if not here or here.common_dir == repository.common_dir:
        return False
    if not step.made_by_session(f"{repository.common_dir}/objects/info"):
        return False
    # A commit that was made here is a loose object, whose file says when.
    commits = commits_only_in(repository, list(risk.refs.values()), risk.kept)
    paths = [*map(repository.loose_object, commits), *map(repository.path, {*risk.files, *risk.staged})]
    return len(paths) <= _MOST_CHECKED and all(map(step.written_only_by_session, paths))
