"""Guard `rm`: work out what it would remove inside repositories, and outside them."""

import os

from safeexec.policy.verdicts import refuses
from safeexec.programs.affected_changes import AffectedChanges, of_plans
from safeexec.programs.base import DELETE, DELETE_OUTSIDE, Plan, Risk, Step
from safeexec.programs.program import Program
from safeexec.programs.removal import removal
from safeexec.programs.risk import risks_of
from safeexec.shell.argv import parse
from safeexec.system.paths import package_file, state_home
from safeexec.worktree.files import is_folder, is_within, lstat_or_none, parents, read_text, real_location, real_path
from safeexec.worktree.gitignore import Disposable
from safeexec.worktree.repository import Repository, find_repository, is_git_dir

_OPTIONS = (
    "f|force i I interactive? one-file-system no-preserve-root preserve-root? r|R|recursive d|dir v|verbose"
    " help version P W x"
)
_SYSTEM_FOLDERS = """
/bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /opt /proc /root /run /sbin /srv /sys /tmp /usr /var
/usr/bin /usr/include /usr/lib /usr/lib64 /usr/libexec /usr/local /usr/sbin /usr/share /var/lib /var/log /var/tmp
/Applications /Library /System /Users /Volumes /private /private/etc /private/tmp /private/var /opt/homebrew
""".split()  # noqa: SIM905
_CACHES_IN_HOME = """
.cache .npm .pnpm-store .yarn/berry/cache .bun/install/cache .cargo/registry .cargo/git .m2/repository .gradle/caches
.ivy2/cache .nuget/packages go/pkg/mod .local/share/pnpm/store Library/Caches Library/Developer/Xcode/DerivedData
""".split()  # noqa: SIM905
_SYSTEM_CACHES = ("/var/cache", "/var/lib/apt/lists", "/dev/shm")
_MOST_LISTED = 1000
# git compares every file with every path that it is given.
_MOST_SCOPED = 50


class RmProgram(Program):
    shim_needs_bash = False  # Scripts call rm too often to pay for bash.

    @classmethod
    def shim_test(cls) -> str:
        return read_text(package_file("programs/rm.sh"))

    def risks(self) -> list[Risk]:
        step, paths = self.step, targets(self.step)
        # A copy in some other uncommitted file could avert a refusal, and only a scan of the whole worktree finds one.
        may_refuse = any(refuses(policy.effects[DELETE]) for policy in step.policies())
        if not may_refuse and len(paths) <= _MOST_SCOPED and any(map(is_folder, paths)):
            step.scope = paths
        return _forbidden_risks(step, paths) or risks_of(step, plan_removal(step, paths)) + _risks_outside_repositories(
            step, paths
        )

    def repositories(self) -> list[Repository]:
        folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in targets(self.step)}
        return list({one.top: one for one in map(find_repository, folders) if one}.values())

    def affected_changes(self) -> list[AffectedChanges]:
        return of_plans(self.step, plan_removal(self.step, targets(self.step)))


def targets(step: Step) -> list[str]:
    """Return the absolute paths that rm would remove."""
    options = parse(_OPTIONS, step.args)
    if options.invalid or options.unknown or options.on("help", "version"):
        return []
    # rm itself refuses `.` and `..`, and a relative path means nothing once the directory is deleted.
    words = [word for word in options.operands if word and os.path.basename(word.rstrip("/")) not in (".", "..")]
    paths = [real_location(word, step.cwd) for word in words if step.cwd or os.path.isabs(word)]
    return [
        path
        for path in dict.fromkeys(paths)
        if lstat_or_none(path) and (options.on("recursive") or not is_folder(path))
    ]


def _forbidden_risks(step: Step, paths: list[str]) -> list[Risk]:
    """Return a risk if a path may never be removed: a home, root or system folder, or safeexec's own state."""
    system = {"/", *_SYSTEM_FOLDERS, *map(os.path.realpath, _SYSTEM_FOLDERS)}
    state = real_path(state_home())
    for path in paths:
        if path in system or is_within(step.workspace.home, path):
            return [Risk(DELETE_OUTSIDE, None, place=path, forbidden="is a home, root or system folder")]
        if is_within(state, path) or is_within(path, state):
            return [Risk(DELETE_OUTSIDE, None, place=path, forbidden="safeexec needs for its log and snapshots")]
    return []


def plan_removal(step: Step, paths: list[str]) -> list[Plan]:
    """Plan the removal of the paths as far as it touches repositories."""
    return removal(step, [path for path in paths if not _is_cache(step, path) or find_repository(path)], DELETE)


def _risks_outside_repositories(step: Step, paths: list[str]) -> list[Risk]:
    """Return a risk for each folder outside any repository that holds files from before this session."""
    risks = []
    for path in filter(is_folder, paths):
        if step.workspace.is_temporary(path) or _is_cache(step, path) or find_repository(path):
            continue
        if older := _older_files(step, path):
            risks.append(
                Risk(DELETE_OUTSIDE, None, files=older, place=path, unlisted=[""] * (len(older) >= _MOST_LISTED))
            )
    return risks


def _is_cache(step: Step, path: str) -> bool:
    home = step.workspace.home
    caches = [*_SYSTEM_CACHES, *(f"{home}/{name}" for name in _CACHES_IN_HOME)]
    # Only a folder that is plainly a cache: a variable must not be a way round the guard.
    if "cache" in os.path.basename(chosen := step.env.get("XDG_CACHE_HOME", "").rstrip("/")).lower():
        caches.append(chosen)
    tagged = any(os.path.exists(f"{folder}/CACHEDIR.TAG") for folder in parents(path) if not is_within(home, folder))
    return tagged or any(is_within(path, os.path.realpath(cache)) for cache in caches)


def _older_files(step: Step, folder: str) -> list[str]:
    """Return the files that this session did not make, apart from disposable ones and those in repositories."""
    top = os.path.dirname(folder)
    disposable = Disposable(top, step.policy.files["disposable"])
    found = []
    for place, subfolders, files in os.walk(folder):
        name = os.path.relpath(place, top)
        if (
            ".git" in (*subfolders, *files)
            or ("HEAD" in files and is_git_dir(place))
            or disposable.if_ignored(name, True)
        ):
            subfolders.clear()
            continue
        for file in files:
            if not disposable.if_ignored(f"{name}/{file}") and not step.made_by_session(f"{place}/{file}"):
                found.append(os.path.relpath(f"{place}/{file}", folder))
            if len(found) >= _MOST_LISTED:
                return found
    return found
