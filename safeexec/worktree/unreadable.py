"""A worktree whose repository git will not read: it is another user's, or its index or settings are damaged."""

from safeexec.state import paths
from safeexec.worktree.repository import Repository, is_git_dir


def as_plain_folder(repository: Repository) -> Repository:
    """The same files under an empty repository of ours: all are untracked, and none of its settings is obeyed."""
    git_dir = paths.empty_repository()
    if not is_git_dir(git_dir):
        paths.make_folder(f"{git_dir}/objects")
        paths.make_folder(f"{git_dir}/refs")
        paths.write_atomically(f"{git_dir}/HEAD", b"ref: refs/heads/main\n")
    return Repository(repository.top, git_dir)
