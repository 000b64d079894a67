"""Work out what `git checkout -- PATH`, `restore`, `checkout-index`, `rm` and `mv` would overwrite."""

import os

from safeexec.programs.base import DELETE, GONE, OTHER, REVERT, REVERT_FILE, Plan
from safeexec.programs.git import trees
from safeexec.programs.git.argv import PATHSPEC_OPTIONS, GitCall, WouldFail
from safeexec.programs.removal import removal
from safeexec.shell.argv import Options
from safeexec.system.git import split_nul
from safeexec.worktree.files import is_folder, stored_case
from safeexec.worktree.scan import CONFLICTED, GITLINK

SHARED_OPTIONS = "q|quiet recurse-submodules? progress m|merge conflict= U|unified= inter-hunk-context="
PATH_OPTIONS = f"overlay 2|ours 3|theirs p|patch ignore-skip-worktree-bits {PATHSPEC_OPTIONS}"


def matching_paths(call: GitCall, pathspecs: list[str], tree: str = "", must_match: bool = True) -> list[str]:
    """Return the paths in the index, and in `tree`, that git's own pathspec rules pick."""
    options = ["--error-unmatch"] * must_match + ([f"--with-tree={tree}"] if tree else [])
    return call.list_files(options, pathspecs)


def _effect(call: GitCall, pathspecs: list[str], matched: list[str]) -> str:
    """Return `revert-file` if every pathspec names one file, or else `revert`."""
    named = {call.name_of(word) if not word.startswith(":/") else word[2:] for word in pathspecs}
    return REVERT_FILE if named <= set(matched) else REVERT


def overwrite(
    call: GitCall, options: Options, pathspecs: list[str], tree: str, overlay: bool, stages: bool
) -> list[Plan]:
    """Plan overwriting paths from `tree`, or from the index if it is "".

    With `overlay`, paths that the tree lacks are left alone. With `stages`, the index is overwritten too.
    """
    if not pathspecs and not options.on("patch"):
        raise WouldFail
    repository, pathspecs = call.worktree, pathspecs or [":/"]
    call.step.start_scan(repository)
    matched = matching_paths(call, pathspecs, tree)
    effect = _effect(call, pathspecs, matched)  # This takes a moment, and git is still scanning.
    scan = call.step.scan(repository)
    changes = {name: scan.changes[name] for name in matched if name in scan.changes}
    if tree:
        differing = {row.name: row for row in trees.against_index(repository.git, tree)}
        wanted = {name: change.index for name, change in changes.items()}
        wanted |= {
            name: differing[name].old for name in matched if name in differing and differing[name].old_mode != GITLINK
        }
        absent = {name for name, oid in wanted.items() if not oid}
        if overlay and absent:
            _require_in_tree(call, pathspecs, absent)
            wanted = {name: oid for name, oid in wanted.items() if oid}
    else:
        wanted = {name: change.index or OTHER for name, change in changes.items() if change.edited}
    if not stages or not tree:
        _settle_conflicts(call, options, wanted, from_tree=bool(tree))
    if not options.on("ignore-skip-worktree-bits"):
        wanted = {name: oid for name, oid in wanted.items() if not (name in changes and changes[name].skip_worktree)}
    index = wanted if stages and tree else {}
    if not tree and options.on("merge", "conflict"):
        index = dict.fromkeys(_resolved(call).intersection(changes), OTHER)
        wanted |= index
    plans = [Plan(effect, repository, trees.spare_folders(repository, wanted), index, asks=options.on("patch"))]
    for name in set(scan.nested).intersection(matched) if call.recurses(options) else ():
        plans += trees.into_submodule(call.step, repository, name, repository.git.resolve(f"{tree}:{name}"), REVERT)
    return plans


def _resolved(call: GitCall) -> set[str]:
    """Return the paths whose conflict `--merge` would make again, in place of the staged resolution."""
    rows = split_nul(call.worktree.git.run("ls-files", "-z", "--resolve-undo").out)
    return {row.partition("\t")[2] for row in rows}


def _require_in_tree(call: GitCall, pathspecs: list[str], absent: set[str]) -> None:
    """Raise WouldFail if a pathspec matches nothing in the tree, as git would stop there."""
    if any(
        call.name_of(word) in absent and not is_folder(call.worktree.path(call.name_of(word))) for word in pathspecs
    ):
        raise WouldFail


def _settle_conflicts(call: GitCall, options: Options, wanted: dict[str, str], from_tree: bool) -> None:
    """Change `wanted` to what git would write for each path that is in conflict."""
    changes = call.step.scan(call.worktree).changes
    side = options.last_of("ours", "theirs")
    for name in [name for name in wanted if name in changes and changes[name].origin == CONFLICTED]:
        if from_tree and wanted[name]:
            continue
        if options.on("force", "ignore-unmerged", "patch"):
            del wanted[name]
        elif side:
            wanted[name] = changes[name].sides[1 if side == "ours" else 2]
        elif not options.on("merge", "conflict"):
            raise WouldFail


def restore(call: GitCall) -> list[Plan]:
    options = call.options(f"s|source= S|staged W|worktree ignore-unmerged {SHARED_OPTIONS} {PATH_OPTIONS}")
    staged = options.on("staged")
    if not options.setting("worktree", not options.has("staged")):
        return []
    source = options.value("source") or ("HEAD" if staged else "")
    tree = source and call.tree(source)
    if source and not tree:
        raise WouldFail
    return overwrite(call, options, call.pathspecs(options, options.operands), tree, options.on("overlay"), staged)


def checkout_index(call: GitCall) -> list[Plan]:
    options = call.options(
        "a|all ignore-skip-worktree-bits f|force q|quiet n|no-create u|index z stdin temp prefix= stage="
    )
    if not options.on("force") or options.on("temp") or options.value("prefix") or options.value("stage") == "all":
        return []
    named = call.listed("-", options.on("z")) if options.on("stdin") else options.operands
    if options.on("all") and named:
        raise WouldFail
    names = (
        matching_paths(call, ["."], must_match=False)
        if options.on("all") or named == [":/"]
        else list(map(call.name_of, named))
    )
    changes = call.step.scan(call.worktree).changes
    stage = options.value("stage") or "0"
    wanted = {}
    for name, change in ((name, changes[name]) for name in names if name in changes):
        if change.skip_worktree and not options.on("ignore-skip-worktree-bits"):
            continue
        if stage in ("1", "2", "3"):
            wanted[name] = change.sides[int(stage) - 1] if change.sides else ""
        elif change.in_index and change.edited:
            wanted[name] = change.index or OTHER
    wanted = {name: oid for name, oid in wanted.items() if oid}
    return [Plan(REVERT if options.on("all") else REVERT_FILE, call.worktree, wanted)]


def git_rm(call: GitCall) -> list[Plan]:
    options = call.options(f"n|dry-run q|quiet cached f|force r ignore-unmatch sparse {PATHSPEC_OPTIONS}")
    if options.on("dry-run", "cached"):
        return []
    repository, pathspecs = call.worktree, call.pathspecs(options, options.operands)
    names = matching_paths(call, pathspecs, must_match=not options.on("ignore-unmatch"))
    if not options.on("r") and any(
        is_folder(repository.path(name)) and name not in names for name in map(call.name_of, pathspecs)
    ):
        raise WouldFail
    changes = call.step.scan(repository).changes
    # Unforced, git protects every change itself, except a conflict's resolution and a submodule's ignored files.
    if not options.on("force") and any(
        name in changes
        and changes[name].origin != CONFLICTED
        and not changes[name].hidden
        and os.path.lexists(repository.path(name))
        for name in names
    ):
        raise WouldFail
    gone = {name: GONE for name in names if not (name in changes and changes[name].skip_worktree)}
    submodules = [repository.path(name) for name in gone if os.path.exists(repository.path(f"{name}/.git"))]
    return [
        Plan(DELETE, repository, trees.spare_folders(repository, gone), gone),
        *removal(call.step, submodules, DELETE, DELETE),
    ]


def git_mv(call: GitCall) -> list[Plan]:
    options = call.options("v|verbose n|dry-run f|force k sparse")
    if options.on("dry-run") or not options.on("force") or len(options.operands) < 2:
        return []
    *sources, target = map(call.name_of, options.operands)
    matching_paths(call, [f":(top,literal){name}" for name in sources], must_match=not options.on("k"))
    target = stored_case(target, call.worktree.top)
    into_folder = is_folder(call.worktree.path(target))
    targets = [os.path.join(target, os.path.basename(name)) for name in sources] if into_folder else [target]
    replaced = {name: OTHER for name in targets if name not in sources and not is_folder(call.worktree.path(name))}
    return [Plan(DELETE, call.worktree, replaced, replaced)]
