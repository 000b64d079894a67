"""Decide which repositories a line guards. On the start-up path."""

from safeexec.system.caller import LineContext
from safeexec.worktree.files import TICK, birth_time, is_within, real_path
from safeexec.worktree.repository import Repository, repository_at


class Workspace:
    """The repository that the line started in, with its linked worktrees and whatever is nested in them."""

    def __init__(self, line: LineContext) -> None:
        self._line = line
        self.repository = repository_at(line.worktree) if line.worktree else None
        self.home = real_path(line.home)

    def tops(self) -> list[str]:
        return [worktree.top for worktree in self.repository.worktrees()] if self.repository else []

    def temporary_folders(self) -> list[str]:
        return [real_path(folder) for folder in (self._line.tmpdir, "/tmp", "/var/tmp") if folder.strip("/")]

    def is_temporary(self, path: str) -> bool:
        """Say whether a path is in a temporary folder. A home that lies within one is not temporary."""
        return any(
            is_within(path, folder) and not (is_within(path, self.home) and is_within(self.home, folder))
            for folder in self.temporary_folders()
        )

    def is_scratch(self, path: str) -> bool:
        """Say whether a path is temporary, and in none of the workspace's own worktrees."""
        return self.is_temporary(path) and not any(is_within(path, top) for top in self.tops())

    def guards(self, repository: Repository) -> bool:
        """Say whether to guard a repository: not one that is temporary or that the line made.

        Test suites reset their own scratch repositories all day.
        """
        if self.repository and repository.common_dir == self.repository.common_dir:
            return True
        if self.is_scratch(repository.top or repository.git_dir):
            return False
        return not self.made_by_line(f"{repository.common_dir}/objects/info")

    def made_by_line(self, path: str) -> bool:
        return birth_time(path) >= self._line.started - TICK
