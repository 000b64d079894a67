"""Work out what `git checkout` and `git switch` would overwrite."""

from safeexec.programs.affected_changes import SWITCH, AffectedChanges
from safeexec.programs.base import DROP_HISTORY, REVERT, Plan
from safeexec.programs.git import paths, trees
from safeexec.programs.git.argv import GitCall, WouldFail
from safeexec.shell.argv import Options
from safeexec.worktree.refs import head_ref

_SWITCH_OPTIONS = (
    f"guess d|detach t|track? f|force orphan= overwrite-ignore ignore-other-worktrees {paths.SHARED_OPTIONS}"
)
_OPTIONS_OF = {
    "checkout": f"b= B= l {_SWITCH_OPTIONS} {paths.PATH_OPTIONS}",
    "switch": f"c|create= C|force-create= discard-changes {_SWITCH_OPTIONS}",
}
_IN_PROGRESS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def checkout(call: GitCall) -> list[Plan]:
    options = call.options(_OPTIONS_OF[call.verb])
    revision, pathspecs = _split(call, options)
    pathspecs = call.pathspecs(options, pathspecs)
    if not pathspecs and not options.on("patch"):
        if options.on("ours", "theirs", "overlay"):
            raise WouldFail
        new_branch = options.value("b") or options.value("orphan")
        return _switch(call, options, revision, new_branch, options.value("B"), forced=options.on("force"))
    tree = revision and call.tree(revision)
    from_index_only = options.on("ours", "theirs", "merge", "conflict")
    if options.on("b", "B", "orphan", "detach", "track") or (revision and not tree) or (tree and from_index_only):
        raise WouldFail
    return paths.overwrite(call, options, pathspecs, tree, options.setting("overlay", True), stages=True)


def _split(call: GitCall, options: Options) -> tuple[str, list[str]]:
    """Split checkout's operands into the revision, if there is one, and the pathspecs."""
    operands = options.operands
    if options.dashes_at is not None:
        if options.dashes_at > 1:
            raise WouldFail
        return "".join(operands[: options.dashes_at]), operands[options.dashes_at :]
    if operands and (call.tree(operands[0]) or (len(operands) == 1 and _remote_branch(call, options, operands[0]))):
        return operands[0], operands[1:]
    return "", operands


def _remote_branch(call: GitCall, options: Options, name: str) -> str:
    """Return the commit of the remote branch from which git would make a local branch of that name, or ""."""
    if not options.setting("guess", True) or not set("*?[").isdisjoint(name):
        return ""
    return call.git.value("for-each-ref", "--count=1", "--format=%(objectname)", f"refs/remotes/*/{name}")


def switch(call: GitCall) -> list[Plan]:
    options = call.options(_OPTIONS_OF[call.verb])
    revision, forced = "".join(options.operands), options.on("force", "discard-changes")
    makes_head = options.on("create", "force-create", "orphan", "detach", "track")
    if len(options.operands) > 1 or not (revision or makes_head) or call.worktree.has(*_IN_PROGRESS):
        raise WouldFail
    is_branch = revision.startswith(("-", "@{")) or call.branch(revision)
    if not makes_head and not is_branch and not _remote_branch(call, options, revision):
        raise WouldFail
    if not revision and not options.on("orphan"):
        forced = False  # With no start point, switch does not touch the worktree.
    new_branch = options.value("create") or options.value("orphan")
    return _switch(call, options, revision, new_branch, options.value("force-create"), forced, options.on("orphan"))


def _switch(
    call: GitCall,
    options: Options,
    revision: str,
    new: str | None,
    reset: str | None,
    forced: bool,
    empties: bool = False,
) -> list[Plan]:
    """Plan a move of HEAD. `new` is a branch to create, and `reset` is one to create or overwrite."""
    repository, head = call.worktree, call.git.resolve("HEAD")
    # A branch wins over a tag of the same name here, though not for rev-parse.
    commit = (
        (call.branch(revision) or call.commit(revision) or _remote_branch(call, options, revision))
        if revision
        else head
    )
    if (revision and not commit) or (new and call.branch(new)) or (forced and options.on("merge", "conflict")):
        raise WouldFail
    stays_a_branch = not (new or options.on("detach", "ignore-other-worktrees"))
    if stays_a_branch and not reset and f"refs/heads/{revision}" in map(head_ref, repository.worktrees()[1:]):
        raise WouldFail
    if not commit:
        return []
    tree = trees.empty_tree(call.git) if empties else commit
    plans = trees.leaving_head(repository, "" if options.on("orphan") else commit)
    if reset and (old := call.branch(reset)):
        plans.append(Plan(DROP_HISTORY, repository, refs={f"refs/heads/{reset}": (old, commit)}))
    if forced:
        return plans + trees.plan_forced_checkout(call.step, repository, tree, REVERT, call.recurses(options))
    if tree != head and options.setting("overwrite-ignore", True):
        plans += trees.plan_switch(call.step, repository, head, tree, options.on("merge", "conflict"))
    return plans


def moves_head(call: GitCall) -> list[AffectedChanges]:
    """Return the switch that a checkout or a switch would make, unless HEAD would stay on its branch."""
    options = call.options(_OPTIONS_OF[call.verb])
    revision, pathspecs = _split(call, options) if call.verb == "checkout" else ("".join(options.operands), [])
    if pathspecs or options.on("patch", "pathspec-from-file"):
        return []
    new = next(filter(None, map(options.value, ("b", "B", "create", "force-create", "orphan"))), "")
    if revision == "-" or revision.startswith("@{"):
        revision = call.git.value("rev-parse", "--abbrev-ref", "@{-1}" if revision == "-" else revision) or revision
    branch = new or ("" if options.on("detach") else revision)
    if branch in ("HEAD", "@") or f"refs/heads/{branch}" == head_ref(call.worktree):
        return []
    if not (revision or new or options.on("detach")):
        return []
    target = [*(["-b", new] if new else ["--detach"] * options.on("detach")), *filter(None, [revision])]
    return [AffectedChanges(SWITCH, call.worktree, target=target)]
