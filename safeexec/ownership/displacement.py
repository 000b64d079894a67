"""Find the live sessions that a step would leave on another branch, or without their worktree."""

import os

from safeexec import wording
from safeexec.ownership import describe, sessions
from safeexec.ownership.holds import Holds
from safeexec.programs.affected_changes import REMOVE_WORKTREE, SWITCH, AffectedChanges
from safeexec.programs.base import FOREIGN, Risk, Step
from safeexec.startup import Iterator
from safeexec.worktree.refs import head_ref, short_name


def displacements(step: Step, takings: list[AffectedChanges]) -> Iterator[Risk]:
    """Yield a `foreign` risk for each switch or removal of a worktree in which another session works.

    A parent that waits for the caller does not count.
    """
    for taking in (one for one in takings if one.act in (SWITCH, REMOVE_WORKTREE)):
        repository = taking.repository
        holds = Holds(repository, step.policy, step.line.session)
        others = sorted(holds.others_here.difference(sessions.ancestors(step.line.session)))
        if not others or holds.is_alone:
            continue
        if taking.act == SWITCH:
            opening = f"It would move HEAD off {wording.printable(short_name(head_ref(repository)))}, where these work:"
        else:
            opening = f"It would remove the worktree {wording.printable(repository.top)}, where these work:"
        rows = [f"  {describe.holder(holds, session)}" for session in others]
        advice = [
            ("To work in a worktree of your own", _new_worktree(step, taking)),
            ("To see who holds what", ["safeexec", "status"]),
        ]
        yield Risk(FOREIGN, repository, listed=[""], reason="\n".join([opening, *rows]), advice=advice)


def _new_worktree(step: Step, taking: AffectedChanges) -> list[str]:
    """Return the command that checks out, in a new folder beside the worktree, what the step wanted."""
    top, target = taking.repository.top, taking.target or ["--detach"]
    options = target[:2] if target[0] == "-b" else target[:1] if target[0] == "--detach" else []
    label = next((word for word in target if not word.startswith("-")), "own")
    folder = f"{top}-{''.join(char if char.isalnum() else '-' for char in label)}"
    while os.path.lexists(folder):
        folder += "+"
    git = ["git"] if top == step.line.worktree else ["git", "-C", top]
    return [*git, "worktree", "add", *options, folder, *target[len(options) :]]
