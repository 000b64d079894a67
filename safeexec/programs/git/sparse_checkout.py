"""Work out what `git sparse-checkout` would delete: in cone mode, the ignored files in folders outside the cone."""

import os

from safeexec.programs.base import CLEAN, Plan
from safeexec.programs.git.argv import GitCall, unquote
from safeexec.programs.removal import removal
from safeexec.shell.argv import Options
from safeexec.system.git import split_nul
from safeexec.worktree.files import is_within, parents
from safeexec.worktree.scan import GITLINK

_WOULD_REMOVE = b"Would remove "


def sparse_checkout(call: GitCall) -> list[Plan]:
    action, args = call.args[0] if call.args else "", call.args[1:]
    if action == "clean":
        names = _cleaned(call, call.options("n|dry-run f|force v|verbose", args))
    elif action in ("set", "add", "init", "reapply"):
        cone = _cone_after(call, action, call.options("cone sparse-index skip-checks stdin", args))
        names = [] if cone is None else _ignored_outside(call, cone)
    else:
        return []
    return removal(call.step, [call.worktree.path(name.rstrip("/")) for name in names], CLEAN)


def _cleaned(call: GitCall, options: Options) -> list[str]:
    if options.on("dry-run") or (not options.on("force") and call.enabled("clean.requireForce", default=True)):
        return []
    rows = call.git.attempt("sparse-checkout", "clean", "--dry-run").out.split(b"\n")
    return [os.fsdecode(row.removeprefix(_WOULD_REMOVE)) for row in rows if row.startswith(_WOULD_REMOVE)]


def _cone_after(call: GitCall, action: str, options: Options) -> list[str] | None:
    """Return the folders that would stay checked out, or None if git would fail or not be in cone mode."""
    is_sparse = call.enabled("core.sparseCheckout")
    if not is_sparse and action in ("add", "reapply"):
        return None
    if not options.setting("cone", not is_sparse or call.enabled("core.sparseCheckoutCone")):
        return None
    if options.on("stdin"):
        named = [os.path.normpath(name).strip("/") for name in call.listed("-", nul=False)]
    else:
        named = [call.name_of(word) for word in options.operands]
        is_a_slip = any(word.startswith(("/", "!")) or set(word) & set("*?[]") for word in options.operands)
        if not options.on("skip-checks") and (is_a_slip or any(os.path.isfile(call.worktree.path(n)) for n in named)):
            return None
    if action == "set":
        return named
    listing = ("-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=true", "sparse-checkout", "list")
    return named + [unquote(row) for row in call.git.attempt(*listing).out.split(b"\n") if row]


def _ignored_outside(call: GitCall, cone: list[str]) -> list[str]:
    """Return the ignored paths that would go. The verb has no dry run, so this follows git's rule.

    git takes each outermost tracked folder that is outside the cone and has no edited file or submodule. It deletes
    that folder unless an untracked file is in it.
    """
    git = call.worktree.git

    def folders_of(*options: str) -> set[str]:
        return {folder for name in split_nul(git.run("ls-files", "-z", *options).out) for folder in parents(name)}

    ignored = split_nul(git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").out)
    if not ignored:
        return []
    needed = {folder for name in [*_never_removed(call), *cone] for folder in parents(name)}
    candidates, with_untracked = folders_of() - needed, folders_of("--others", "--exclude-standard")
    doomed = []
    for name in ignored:
        folder = next((one for one in reversed(parents(name)) if one in candidates), "")
        if folder and folder not in with_untracked and not any(is_within(folder, kept) for kept in cone):
            doomed.append(name)
    return doomed


def _never_removed(call: GitCall) -> list[str]:
    """Return the submodules, and the files that are edited or in conflict."""
    repository = call.worktree
    rows = split_nul(repository.git.run("ls-files", "-z", "--stage").out)
    return [row.partition("\t")[2] for row in rows if row.startswith(GITLINK)] + [
        name
        for name, change in call.step.scan(repository).changes.items()
        if change.sides or (change.in_index and change.edited and os.path.lexists(repository.path(name)))
    ]
