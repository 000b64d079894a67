"""Guard `rm`: work out what it would remove inside repositories, and outside them."""

import os

from safeexec.policy.verdicts import refuses
from safeexec.programs.affected_changes import AffectedChanges, of_plans
from safeexec.programs.base import DELETE, DELETE_OUTSIDE, Plan, Risk, Step
from safeexec.programs.program import Program
from safeexec.programs.removal import removal
from safeexec.programs.risk import risks_of
from safeexec.shell.argv import parse
from safeexec.system.paths import package_file
from safeexec.worktree.disposable import Disposable
from safeexec.worktree.files import is_folder, is_within, lstat_or_none, read_text, real_location
from safeexec.worktree.outside import Outside
from safeexec.worktree.repository import Repository, find_repository, is_git_dir

_OPTIONS = (
    "f|force i I interactive? one-file-system no-preserve-root preserve-root? r|R|recursive d|dir v|verbose"
    " help version P W x"
)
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
        return forbidden_risks(step, paths) or risks_of(step, plan_removal(step, paths)) + _risks_outside_repositories(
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


def forbidden_risks(step: Step, paths: list[str]) -> list[Risk]:
    """Return a risk if a path may never be removed: a home, root or system folder, or safeexec's own state."""
    outside = Outside(step.workspace.home, step.env)
    state = outside.state
    for path in paths:
        if outside.is_vast(path):
            return [Risk(DELETE_OUTSIDE, None, place=path, forbidden="is a home, root or system folder")]
        if is_within(state, path) or is_within(path, state):
            return [Risk(DELETE_OUTSIDE, None, place=path, forbidden="safeexec needs for its log and snapshots")]
    return []


def plan_removal(step: Step, paths: list[str]) -> list[Plan]:
    """Plan the removal of the paths as far as it touches repositories."""
    outside = Outside(step.workspace.home, step.env)
    return removal(step, [path for path in paths if not outside.is_cache(path) or find_repository(path)], DELETE)


def _risks_outside_repositories(step: Step, paths: list[str]) -> list[Risk]:
    """Return a risk for each folder outside any repository that holds files from before this session."""
    risks, outside = [], Outside(step.workspace.home, step.env)
    for path in filter(is_folder, paths):
        if step.workspace.is_temporary(path) or outside.is_cache(path) or _is_in_a_worktree(path):
            continue
        if older := _older_files(step, path):
            risks.append(
                Risk(DELETE_OUTSIDE, None, files=older, place=path, unlisted=[""] * (len(older) >= _MOST_LISTED))
            )
    return risks


def _is_in_a_worktree(folder: str) -> bool:
    """Say whether a folder belongs to a repository. To one at home, only a folder with tracked files does."""
    owner = find_repository(folder)
    if not owner or not owner.is_home():
        return bool(owner)
    return "/.git/" in f"{folder}/" or bool(owner.git.value("ls-files", "--", f":(literal){owner.name(folder)}"))


def _older_files(step: Step, folder: str) -> list[str]:
    """Return the files that this session did not make, apart from disposable ones and those in repositories."""
    disposable = Disposable("/", step.policy.files["disposable"])
    found = []
    for place, subfolders, files in os.walk(folder):
        name = place[1:]
        if (
            ".git" in (*subfolders, *files)
            or ("HEAD" in files and is_git_dir(place))
            or disposable.if_outside(name, True)
        ):
            subfolders.clear()
            continue
        for file in files:
            if not disposable.if_outside(f"{name}/{file}") and not step.made_by_session(f"{place}/{file}"):
                found.append(os.path.relpath(f"{place}/{file}", folder))
            if len(found) >= _MOST_LISTED:
                return found
    return found
