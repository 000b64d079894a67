"""Work out what `git clean`, `git worktree` and `git submodule` would remove or reset."""

import os

from safeexec.programs.base import CLEAN, DROP_HISTORY, REVERT, Plan
from safeexec.programs.git import trees
from safeexec.programs.git.argv import GitCall, WouldFail, unquote
from safeexec.programs.git.paths import matching_paths
from safeexec.programs.removal import removal
from safeexec.system.git import split_nul
from safeexec.worktree.files import is_within, real_path
from safeexec.worktree.repository import Repository, repository_at
from safeexec.worktree.scan import GITLINK

_WOULD_REMOVE = b"Would remove "


def clean(call: GitCall) -> list[Plan]:
    options = call.options("q|quiet n|dry-run f|force i|interactive d e|exclude= x X")
    allowed = options.on("force", "interactive") or not call.enabled("clean.requireForce", default=True)
    if options.on("dry-run") or not allowed:
        return []
    same = [f"-{name}" for name in "dxX" if options.on(name)] + ["-f"] * len(options.values("force"))
    same += [f"--exclude={pattern}" for pattern in options.values("exclude")]
    rows = call.git.attempt("clean", "-n", *same, "--", *options.operands).out.split(b"\n")
    names = [call.name_of(unquote(row.removeprefix(_WOULD_REMOVE))) for row in rows if row.startswith(_WOULD_REMOVE)]
    plans = removal(call.step, [call.worktree.path(name) for name in names], CLEAN)
    for plan in plans:
        plan.asks, plan.by_name = options.on("interactive"), _names_paths(call, options.operands)
    return plans


def _names_paths(call: GitCall, pathspecs: list[str]) -> bool:
    """Say whether each pathspec is a plain path, other than the folder that git runs in and those above it."""
    here = call.worktree.path(call.prefix).rstrip("/")
    paths = [call.worktree.path(call.name_of(word)).rstrip("/") for word in pathspecs]
    is_plain = all(os.path.lexists(path) or set("*?[:").isdisjoint(call.worktree.name(path)) for path in paths)
    return bool(paths) and is_plain and not any(is_within(here, path) for path in paths)


def worktree(call: GitCall) -> list[Plan]:
    action, args = call.args[0] if call.args else "", call.args[1:]
    if action == "add":
        options = call.options(
            "f|force b= B= orphan d|detach checkout lock reason= q|quiet track guess-remote relative-paths", args
        )
        branch = f"refs/heads/{options.value('B')}"
        old = call.git.resolve(branch) if options.on("B") else ""
        new = old and call.commit([*options.operands[1:], "HEAD"][0])
        return [Plan(DROP_HISTORY, call.repository, refs={branch: (old, new)})] if new else []
    if action != "remove":
        return []
    options = call.options("f|force", args)
    target, force = _find_worktree(call, "".join(options.operands)), len(options.values("force"))
    if target.git_dir == target.common_dir or (target.has("locked") and force < 2) or (not force and _is_dirty(target)):
        raise WouldFail
    plans = removal(call.step, [target.top], CLEAN, CLEAN)
    for plan in plans:
        plan.by_name = call.step.made_by_session(f"{target.git_dir}/commondir")
    return plans


def _find_worktree(call: GitCall, word: str) -> Repository:
    """Find a worktree as git does: by a unique ending of its path, or else by its whole path."""
    known = call.repository.worktrees()
    by_ending = [one for one in known if one.top.endswith("/" + word.strip("/"))]
    path = real_path(os.path.join(call.repository.top or call.step.cwd, call.prefix, word))
    found = by_ending if len(by_ending) == 1 else [one for one in known if one.top == path]
    if not found:
        raise WouldFail
    return found[0]


def _is_dirty(repository: Repository) -> bool:
    """Return whether git itself sees changes, which it may not if `status.showUntrackedFiles` is off."""
    return bool(repository.git.value("status", "--porcelain", "--ignore-submodules=none"))


def submodule(call: GitCall) -> list[Plan]:
    words = [word for word in call.args if word not in ("-q", "--quiet")]
    action, args = words[0] if words else "", words[1:]
    if action == "deinit":
        options = call.options("f|force all", args)
        found = _submodules(call, options.operands) if options.operands or options.on("all") else []
        doomed = [one.top for one, _ in found if options.on("force") or not _is_dirty(one)]
        effect = REVERT if options.on("force") else CLEAN
        return removal(call.step, doomed, effect, effect)
    if action != "update":
        return []
    options = call.options(
        "i|init remote N|no-fetch f|force checkout r|rebase m|merge recommend-shallow reference= depth= recursive"
        " j|jobs= single-branch filter= progress dissociate require-init ref-format= v",
        args,
    )
    plans = []
    for one, commit in [] if options.on("rebase", "merge") else _submodules(call, options.operands):
        if options.on("force"):
            tree = one.git.resolve(f"{commit}^{{tree}}") or one.git.resolve("HEAD^{tree}")
            plans += trees.plan_forced_checkout(call.step, one, tree, REVERT, options.on("recursive")) if tree else []
        plans += trees.leaving_head(one, commit)
    return plans


def _submodules(call: GitCall, pathspecs: list[str]) -> list[tuple[Repository, str]]:
    """Return the submodules that are checked out, each with the commit that the index records."""
    repository = call.worktree
    chosen = set(matching_paths(call, pathspecs)) if pathspecs else None
    found = []
    for row in split_nul(repository.git.run("ls-files", "-s", "-z").out):
        name = row.partition("\t")[2]
        if (
            row.startswith(GITLINK)
            and (chosen is None or name in chosen)
            and (one := repository_at(repository.path(name)))
        ):
            found.append((one, row.split()[1]))
    return found
