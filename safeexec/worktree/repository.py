"""Find the repository that a path is in, without starting git. On the start-up path."""

import os

from safeexec.policy.compiled import Policy, load_policy
from safeexec.startup import hex_digest
from safeexec.system import paths
from safeexec.system.git import Git
from safeexec.worktree.files import lstat_or_none, read_text


class Repository:
    """One worktree of a repository. All paths are real and absolute. A bare repository has no `top`."""

    def __init__(self, top: str, git_dir: str, discovered: bool = False) -> None:
        self.top, self.git_dir = top, git_dir
        common = read_text(f"{git_dir}/commondir")
        self.common_dir = os.path.realpath(os.path.join(git_dir, common)) if common else git_dir
        # Naming the git directory skips git's safe.directory check, so do that only where git itself chose it.
        if discovered:
            self.git = Git(["-C", top])
        elif top:
            self.git = Git(["-C", top, f"--git-dir={git_dir}", f"--work-tree={top}"])
        else:
            self.git = Git(["-C", git_dir, f"--git-dir={git_dir}"])

    def path(self, name: str) -> str:
        return f"{self.top.rstrip('/')}/{name}"

    def name(self, path: str) -> str:
        """Return an absolute path's name within the worktree, which is "" for the top itself."""
        return path[len(self.top) :].lstrip("/")

    def is_home(self) -> bool:
        """Say whether this is a repository of dotfiles, whose top is the user's home. The rest of a home is not its."""
        return self.top == os.path.realpath(paths.user_home())

    def loose_object(self, oid: str) -> str:
        """Return the path of the file that holds an object until git packs it."""
        return f"{self.common_dir}/objects/{oid[:2]}/{oid[2:]}"

    def has(self, *git_files: str) -> bool:
        """Say whether the git directory has any of these files."""
        return any(os.path.exists(f"{self.git_dir}/{name}") for name in git_files)

    def object_format(self) -> str:
        settings = read_text(f"{self.common_dir}/config").lower().replace(" ", "")
        return "sha256" if "objectformat=sha256" in settings else "sha1"

    def worktrees(self) -> "list[Repository]":
        """Return every worktree of this repository that still exists, this one first."""
        linked = f"{self.common_dir}/worktrees"
        links = [f"{linked}/{name}" for name in (os.listdir(linked) if os.path.isdir(linked) else ())]
        tops = [os.path.dirname(os.path.join(link, read_text(f"{link}/gitdir"))) for link in links]
        found = [repository_at(os.path.realpath(top)) for top in [os.path.dirname(self.common_dir), *tops]]
        others = [one for one in found if one and one.common_dir == self.common_dir and one.top != self.top]
        return [self, *others] if self.top else others


def blob_id(data: bytes, object_format: str) -> str:
    """Return the id that git gives to a blob with this content."""
    return hex_digest(b"blob %d\0" % len(data) + data, object_format)


def object_format_of(oid: str) -> str:
    return "sha256" if len(oid) == 64 else "sha1"


def is_git_dir(path: str) -> bool:
    has_objects = os.path.isdir(f"{path}/objects") and os.path.isdir(f"{path}/refs")
    return os.path.isfile(f"{path}/HEAD") and (has_objects or os.path.isfile(f"{path}/commondir"))


def identity_of(common_dir: str) -> str:
    """Return `INODE:MTIME` of a file that git writes once, by which a repository is known wherever it moves."""
    info = lstat_or_none(f"{common_dir}/description") or lstat_or_none(f"{common_dir}/objects/info")
    return f"{info.st_ino}:{info.st_mtime_ns}" if info else ""


def repository_at(top: str) -> Repository | None:
    """Return the worktree whose top is exactly this folder, if there is one."""
    git_dir = os.path.join(top, ".git")
    if os.path.isfile(git_dir):
        git_dir = os.path.join(top, read_text(git_dir).removeprefix("gitdir: "))
    return Repository(top, os.path.realpath(git_dir), discovered=True) if is_git_dir(git_dir) else None


def find_repository(folder: str) -> Repository | None:
    """Return the innermost worktree that holds a real, absolute path."""
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(":")
    while folder:
        if found := repository_at(folder):
            return found
        parent = os.path.dirname(folder)
        if parent == folder or parent in ceilings:
            break
        folder = parent
    return None


def policy_for(repository: Repository | None) -> Policy:
    """Load the policy in force in a worktree. Outside any repository, that is the user's own."""
    return load_policy(repository.top, repository.common_dir) if repository else load_policy()


def policy_at(folder: str) -> Policy:
    """Load the policy in force in a folder, which is given by its real, absolute path."""
    return policy_for(find_repository(folder))


def as_plain_folder(repository: Repository) -> Repository:
    """Return the same files under an empty repository of ours, so that all are untracked and no setting applies."""
    git_dir = paths.empty_repository()
    if not is_git_dir(git_dir):
        paths.make_folder(f"{git_dir}/objects")
        paths.make_folder(f"{git_dir}/refs")
        paths.write_atomically(f"{git_dir}/HEAD", b"ref: refs/heads/main\n")
    return Repository(repository.top, git_dir)
