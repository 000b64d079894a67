"""Work out what removing paths would take with it: files in a repository, whole checkouts, and git directories."""

import os

from safeexec.errors import GitError
from safeexec.programs.base import DELETE_REPO, DROP_HISTORY, GONE, Plan, Step
from safeexec.snapshots import catalog
from safeexec.worktree.disposable import is_cache_folder
from safeexec.worktree.files import is_folder, is_within, parents, read_text
from safeexec.worktree.refs import commits_only_in, detached_head, read_refs
from safeexec.worktree.repository import Repository, find_repository, is_git_dir, repository_at
from safeexec.worktree.scan import IGNORED, TooSlow

_MOST_FOLDERS = 20_000
_MAKES_A_COMMIT = (" commit:", " commit (", " (pick):", " cherry-pick:", " revert:", " am:", ": Merge made ")
_VITAL = ("objects", "refs", "refs/heads", "packed-refs", "HEAD", "reftable", "objects/pack", "modules")


def removal(step: Step, paths: list[str], effect: str, checkout_effect: str = DELETE_REPO) -> list[Plan]:
    """Plan the removal of absolute paths.

    `effect` is for files within a repository, and `checkout_effect` for a checkout as a whole.
    """
    plans: dict[str, Plan] = {}
    doomed: dict[str, Repository] = {}
    for path in paths:
        owner = find_repository(os.path.dirname(path))
        if owner and ".git" in owner.name(path).split("/"):
            doomed.update((one.git_dir, one) for one in _broken_by_removing(owner, path))
            continue
        if is_folder(path) and is_cache_folder(path) and not repository_at(path):
            continue
        if owner and step.workspace.guards(owner):
            owner = _readable(step, owner)
            plans.setdefault(owner.top, Plan(effect, owner)).files[owner.name(path)] = GONE
        if is_folder(path):
            doomed.update((one.git_dir, one) for one in repositories_in(step, path, owner))
    wholes = [
        _plan_whole_removal(step, one, set(paths), checkout_effect)
        for one in doomed.values()
        if step.workspace.guards(one)
    ]
    # To remove a checkout's `.git` and its files one by one is to remove the checkout.
    for top in plans.keys() & {one.top for one in doomed.values()}:
        plans[top].effect = checkout_effect
    return [*plans.values(), *(plan for whole in wholes for plan in whole)]


def _readable(step: Step, repository: Repository) -> Repository:
    """Return the repository, or if git cannot read it, a stand-in that treats it as a plain folder."""
    try:
        return step.scan(repository).repository
    except TooSlow:
        raise
    except GitError:
        from safeexec.worktree.repository import as_plain_folder

        return step.scan(as_plain_folder(repository)).repository


def _broken_by_removing(owner: Repository, path: str) -> list[Repository]:
    """Return the repositories that would not survive the removal of this part of a `.git`."""
    inner = path.partition("/.git/")[2]
    if path == owner.path(".git"):
        return [owner, *_submodule_stores(f"{path}/modules")] if is_folder(path) else []
    if inner.split("/")[0] == "modules":
        return _submodule_stores(path)
    is_object = inner.startswith("objects/") and is_folder(path) and len(inner) == len("objects/ab")
    return [owner] if inner in _VITAL or is_object or inner.endswith(".pack") else []


def _submodule_stores(folder: str) -> list[Repository]:
    found = []
    for place, subfolders, _ in os.walk(folder):
        if is_git_dir(place):
            found.append(Repository("", place))
            subfolders[:] = [name for name in subfolders if name == "modules"]
    return found


def repositories_in(step: Step, folder: str, owner: Repository | None) -> list[Repository]:
    """Return the repositories at or under a folder, except those that a tool keeps in a disposable one."""
    workspace = step.workspace
    known = [found for top in workspace.tops() if is_within(top, folder) and (found := repository_at(top))]
    holds_history = workspace.repository and is_within(workspace.repository.common_dir, folder)
    if workspace.is_temporary(folder) and not (known or holds_history or (owner and workspace.guards(owner))):
        return []
    queue = [folder]
    for place in queue:
        try:
            names = [
                entry.name
                for entry in os.scandir(place)
                if entry.name in (".git", "HEAD") or entry.is_dir(follow_symlinks=False)
            ]
        except OSError:
            continue
        if "HEAD" in names and is_git_dir(place):
            known.append(Repository("", place))
        elif not is_cache_folder(place):
            if ".git" in names and (found := repository_at(place)) and not _is_dependency(step, found, owner):
                known.append(found)
            queue += [f"{place}/{name}" for name in names if name != ".git"][: max(0, _MOST_FOLDERS - len(queue))]
    return known


def _is_dependency(step: Step, found: Repository, owner: Repository | None) -> bool:
    if not owner or not step.scan(owner).disposable.if_ignored(name := owner.name(found.top), is_folder=True):
        return False
    is_ignored = not owner.git.attempt("check-ignore", "-q", "--", f"./{name}").status
    return found.common_dir != owner.common_dir and is_ignored and not _was_worked_in(step, found)


def _was_worked_in(step: Step, clone: Repository) -> bool:
    """Say whether a clone has commits or stashes of its own, or changes other than those of a build tool.

    Such a tool patches its clones during the session's lines, and leaves marks in dotfiles.
    """
    if _made_here(clone) or clone.git.resolve("refs/stash"):
        return True
    changed = [name for name, one in step.scan(clone).changes.items() if one.origin != IGNORED and name[0] != "."]
    paths = [path for path in map(clone.path, changed) if os.path.lexists(path)]
    was_entered = catalog.checkpoints_before(clone.top, step.line.started, 1)
    return any(was_entered or not step.made_by_session(path) for path in paths)


def _made_here(repository: Repository) -> set[str]:
    """Return the commits that the reflog shows to have been made in this repository."""
    moves = repository.git.value("log", "-g", "--all", "--no-show-signature", "--format=%H %gs")
    return {row.split()[0] for row in moves.split("\n") if any(sign in row for sign in _MAKES_A_COMMIT)}


def _plan_whole_removal(step: Step, repository: Repository, paths: set[str], effect: str) -> list[Plan]:
    """Plan the removal of a whole checkout or git directory."""

    def goes(path: str) -> bool:
        return bool(path) and not paths.isdisjoint([path, *parents(path)])

    plan = Plan(effect, repository, {"": GONE} if goes(repository.top) else {})
    if repository.top:
        plan.index = dict.fromkeys(step.scan(repository).changes, GONE)
    if goes(repository.top) and not goes(repository.common_dir):
        # A linked worktree or a submodule: its branches live on elsewhere.
        head = detached_head(repository) if repository.git_dir != repository.common_dir else ""
        return [plan, Plan(DROP_HISTORY, repository, refs={"HEAD": (head, "")} if head else {})]
    refs = read_refs(repository)
    fetched = _fetched_tags(repository, refs)
    plan.refs = {name: (oid, oid if name in fetched else "") for name, oid in refs.items()}
    plan.effect, plan.destroys = DELETE_REPO, True
    return [plan]


def _fetched_tags(repository: Repository, refs: dict[str, str]) -> set[str]:
    """Return the tags that came from a remote.

    A clone packs the tags that it fetches. gc packs all tags, so those on commits that were made here do not count.
    """
    packed = set(read_text(f"{repository.common_dir}/packed-refs").split())
    tags = [name for name in refs if name.startswith("refs/tags/") and name in packed]
    if not tags or "[remote " not in read_text(f"{repository.common_dir}/config"):
        return set()
    made_here = _made_here(repository)
    branches = [oid for name, oid in refs.items() if name.startswith("refs/heads/")]
    made_here.update(commits_only_in(repository, branches, repository.git.value("rev-parse", "--remotes").split()))
    commits = repository.git.resolve_many([f"{name}^{{commit}}" for name in tags])
    return {name for name, commit in zip(tags, commits, strict=True) if commit not in made_here}
