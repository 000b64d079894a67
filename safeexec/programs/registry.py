"""Which family of effects a step belongs to."""

from safeexec.programs import rm
from safeexec.programs.base import Plan, Risk, Step
from safeexec.programs.git import checkout, clean, fetch, paths, push, refs, reset, sparse_checkout
from safeexec.programs.git.argv import GitCall, WouldFail
from safeexec.programs.risk import risks_of
from safeexec.shell.argv import parse
from safeexec.startup import Callable
from safeexec.system.git import split_nul

_PLANNERS: dict[str, Callable[[GitCall], list[Plan]]] = {
    "checkout": checkout.checkout,
    "switch": checkout.switch,
    "restore": paths.restore,
    "checkout-index": paths.checkout_index,
    "rm": paths.git_rm,
    "mv": paths.git_mv,
    "reset": reset.reset,
    "read-tree": reset.read_tree,
    **dict.fromkeys(("merge", "rebase", "am", "cherry-pick", "revert"), reset.operation),
    "clean": clean.clean,
    "worktree": clean.worktree,
    "submodule": clean.submodule,
    "sparse-checkout": sparse_checkout.sparse_checkout,
    **dict.fromkeys(("fetch", "pull"), fetch.fetch),
    "history": refs.rewrite,
    "refs": refs.refs_verb,
    "branch": refs.branch,
    "tag": refs.tag,
    "update-ref": refs.update_ref,
    "stash": refs.stash,
    "reflog": refs.reflog,
    **dict.fromkeys(("gc", "prune", "repack", "maintenance"), refs.collect_garbage),
}
_PUSHES = ("push", "send-pack")
# In an older git, `history` and `refs` are free to be aliases.
JUDGED_GIT_VERBS = frozenset((*_PLANNERS, *_PUSHES)) - {"history", "refs"}


def git_call(step: Step) -> GitCall:
    return GitCall(step, JUDGED_GIT_VERBS)


def calls_made_by(call: GitCall) -> list[GitCall]:
    """The call itself, or for `for-each-repo` those that it would make, which meet no shim."""
    if call.verb != "for-each-repo":
        return [call]
    options = parse("config= keep-going", call.args, stop_at_operand=True)
    if options.invalid or options.unknown or not (key := options.value("config")):
        return [call]
    step, calls = call.step, []
    for folder in split_nul(call.git.attempt("config", "-z", "--type=path", "--get-all", "--", key).out):
        args = [*call.globals, "-C", folder, *options.operands]
        inner = Step("git", args, step.cwd, step.env, step.line, step.policy, step.read_input, step.scans)
        calls += calls_made_by(git_call(inner))
    return calls


def git_plans(call: GitCall) -> list[Plan]:
    """Raises WouldFail."""
    return _PLANNERS[call.verb](call) if call.verb in _PLANNERS else []


def git_risks(call: GitCall) -> list[Risk]:
    try:
        if call.verb not in (*_PLANNERS, *_PUSHES) or not call.step.workspace.guards(call.repository):
            return []
        return push.push_risks(call) if call.verb in _PUSHES else risks_of(call.step, git_plans(call))
    except WouldFail:
        return []


def rm_risks(step: Step) -> list[Risk]:
    targets = rm.targets(step)
    return rm.forbidden(step, targets) or risks_of(step, rm.inside(step, targets)) + rm.outside(step, targets)
