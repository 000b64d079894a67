"""Find the merged work that the next commit would undo after a soft or mixed reset onto a branch that has moved on."""

from safeexec import wording
from safeexec.programs.base import UNDO_MERGED, Risk
from safeexec.programs.git import trees
from safeexec.programs.git.argv import GitCall
from safeexec.programs.git.reset import RESET_OPTIONS
from safeexec.system.git import split_nul
from safeexec.worktree.refs import HEADS, REMOTES, head_ref

_MOST_SHOWN = 10


def undoes_merged_work(call: GitCall) -> list[Risk]:
    options = call.options(RESET_OPTIONS)
    mode = options.last_of("mixed", "soft", "hard", "merge", "keep") or "mixed"
    if mode not in ("soft", "mixed") or len(options.operands) != 1 or options.dashes_at == 0 or options.on("patch"):
        return []
    branch, git = options.operands[0], call.git
    is_branch = git.value("rev-parse", "--symbolic-full-name", branch).startswith((HEADS, REMOTES))
    if not (target := call.commit(branch) if is_branch or branch == "FETCH_HEAD" else ""):
        return []
    base = git.value("merge-base", "HEAD", target)
    # If this branch has been there, the commits are its own, from before an amendment or a rebase.
    if base in ("", target) or target in git.value("rev-list", "-g", head_ref(call.worktree), "--").split():
        return []
    merged = split_nul(git.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", base, target).out)
    differing = {row.name for row in trees.against_index(git, target)}
    if not (names := [name for name in merged if name in differing]):
        return []
    more = len(names) - _MOST_SHOWN
    summary = [
        f"{wording.printable(branch)} has moved on, so a commit after this reset undoes what was merged there in:",
        *(f"  {wording.printable(name)}" for name in names[:_MOST_SHOWN]),
        *[f"  and {more:,} more"] * (more > 0),
    ]
    right = ["git", "reset", f"--{mode}", base[:12]]
    way = f"To squash only your own work, even if you have committed since: {wording.command(right)}"
    remark = "\n".join([*summary, way, f"Then commit, and run: {wording.command(['git', 'rebase', branch])}"])
    advice = [("To squash only your own work", right)]
    risk = Risk(UNDO_MERGED, call.worktree, listed=names, reason="\n".join(summary), advice=advice)
    return [risk.replace(remark=lambda _: f"safeexec: {remark}")]
