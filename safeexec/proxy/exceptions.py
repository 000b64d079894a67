"""Tell whether the policy's standing exceptions cover a rule, or all that an effect puts at risk."""

import os

from safeexec.policy.compiled import Policy
from safeexec.programs.base import Risk, Step
from safeexec.worktree.files import is_within
from safeexec.worktree.gitignore import Patterns
from safeexec.worktree.repository import Repository, find_repository


def repository_name(repository: Repository) -> str:
    """Return the folder by which an exception names a repository. Linked worktrees share it."""
    return repository.common_dir.removesuffix("/.git")


class StandingExceptions:
    """The exceptions that hold where a step runs. `policy` is that of the repository that it runs in."""

    def __init__(self, step: Step, policy: Policy) -> None:
        self._here = find_repository(step.cwd) if step.cwd else None
        name = _resolved(repository_name(self._here)) if self._here else None
        self._entries = [
            one for one in policy.exceptions if not one["repository"] or _resolved(one["repository"]) == name
        ]

    def rule_ids(self) -> list[str]:
        return [one["rule"] for one in self._entries if one["rule"]]

    def cover(self, risk: Risk) -> bool:
        """Tell whether the exceptions for a risk's effect name every path and ref that it has."""
        entries = [one for one in self._entries if one["effect"] == risk.effect]
        top = risk.repository.top if risk.repository else risk.place
        names = [*risk.files, *risk.staged, *risk.protected, *risk.listed, *risk.unlisted]
        if not entries or not (names or risk.refs):
            return False
        is_here = self._here and risk.repository and risk.repository.common_dir == self._here.common_dir
        refs = {ref for one in entries for ref in one["refs"]} if is_here else set()
        patterns = [Patterns(one["paths"]) for one in entries]
        outside = [_resolved(path) for one in entries for path in one["outside"]]
        return refs.issuperset(risk.refs) and all(
            self._covers_path(f"{top}/{name}".rstrip("/"), name in risk.unlisted, patterns, outside) for name in names
        )

    def _covers_path(self, path: str, is_folder: bool, patterns: list[Patterns], outside: list[str]) -> bool:
        if self._here and self._here.top and is_within(path, self._here.top):
            return any(one.matches_unless_negated(self._here.name(path), is_folder) for one in patterns)
        return any(is_within(path, place) for place in outside)


def _resolved(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
