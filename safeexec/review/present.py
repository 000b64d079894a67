"""A worktree as it is now. Lines are checkpointed before they run, so this is all there is to see after the last."""

from safeexec.errors import GitError
from safeexec.policy.compiled import Policy, load_policy
from safeexec.worktree.repository import repository_at
from safeexec.worktree.scan import Scan


class Present:
    """Looks at each worktree once."""

    def __init__(self) -> None:
        self._scans: dict[str, Scan | None] = {}
        self._policies: dict[str, Policy] = {}

    def policy(self, worktree: str) -> Policy:
        if worktree not in self._policies:
            repository = repository_at(worktree) if worktree else None
            self._policies[worktree] = load_policy(worktree, repository.common_dir) if repository else load_policy()
        return self._policies[worktree]

    def scan(self, worktree: str) -> Scan | None:
        """None if it is gone, or git cannot read it."""
        if worktree not in self._scans:
            self._scans[worktree] = None
            if repository := repository_at(worktree):
                policy = self.policy(worktree)
                try:
                    scan = Scan(repository, policy.files["disposable"])
                except GitError:
                    return None
                scan.walk_ignored(scan.ignored_folders, policy.limits["ignored_files"])
                self._scans[worktree] = scan
        return self._scans[worktree]
