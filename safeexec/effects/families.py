"""Which family of effects a step belongs to."""

from safeexec.effects import checkout, clean, history, paths, push, reset, rm
from safeexec.effects.git_call import GitCall, WouldFail
from safeexec.effects.risk import risks_of
from safeexec.effects.step import Plan, Risk, Step
from safeexec.light import Callable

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
    "branch": history.branch,
    "tag": history.tag,
    "update-ref": history.update_ref,
    "stash": history.stash,
    "reflog": history.reflog,
    **dict.fromkeys(("gc", "prune", "repack", "maintenance"), history.collect_garbage),
}
JUDGED_GIT_VERBS = frozenset((*_PLANNERS, "push"))


def git_call(step: Step) -> GitCall:
    return GitCall(step, JUDGED_GIT_VERBS)


def git_plans(call: GitCall) -> list[Plan]:
    """Raises WouldFail."""
    return _PLANNERS[call.verb](call) if call.verb in _PLANNERS else []


def git_risks(call: GitCall) -> list[Risk]:
    try:
        if call.verb not in JUDGED_GIT_VERBS or not call.step.workspace.guards(call.repository):
            return []
        return push.push_risks(call) if call.verb == "push" else risks_of(call.step, git_plans(call))
    except WouldFail:
        return []


def rm_risks(step: Step) -> list[Risk]:
    targets = rm.targets(step)
    return rm.forbidden(step, targets) or risks_of(step, rm.inside(step, targets)) + rm.outside(step, targets)
