"""Describe the uncommitted changes and commits that a step would affect, so that their owners can be looked up."""

import os

from safeexec.programs.base import DELETE, DROP_HISTORY, GONE, OTHER, Plan, Step
from safeexec.records import Record, field
from safeexec.shell.argv import Options
from safeexec.worktree.files import parents
from safeexec.worktree.refs import STASH, head_ref
from safeexec.worktree.repository import Repository

DISCARD, STASH_AWAY, STAGE, COMMIT, MOVE = "discard", "stash", "stage", "commit", "move"
AMEND, POP, DROP, UNTRACK = "amend", "pop", "drop", "untrack"


class Part(Record, frozen=True):
    """Some of the changes to one file: those in the file, or in the blob `version`, that the blob `spared` lacks.

    A blob id of "" stands for a file that does not exist.
    """

    name: str
    version: str | None = None
    spared: str | None = None


class AffectedChanges(Record):
    """The work that one action of a step (`act`) would discard, stage, commit or move, whoever made it.

    `removed` are paths that would go whether changed or not. `refs` are commits and stashes, by the ref's name.
    """

    act: str
    repository: Repository
    parts: list[Part] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    refs: dict[str, str] = field(default_factory=dict)
    options: Options | None = None
    plan: Plan | None = None


def of_plans(step: Step, plans: list[Plan]) -> list[AffectedChanges]:
    """Return the uncommitted changes that the plans would discard, and the commits that they would drop."""
    found = []
    for plan in plans:
        if plan.files or plan.index:
            removed = [name for name, oid in plan.files.items() if oid == GONE and plan.effect == DELETE]
            found.append(AffectedChanges(DISCARD, plan.repository, _overwritten(step, plan), removed, plan=plan))
        if plan.effect == DROP_HISTORY:
            found.append(AffectedChanges(DROP, plan.repository, refs=_left_behind(plan), plan=plan))
    return found


def _overwritten(step: Step, plan: Plan) -> list[Part]:
    parts = []
    for name, change in step.scan(plan.repository).changes.items():
        oid = next((plan.files[spot] for spot in (name, *parents(name), "") if spot in plan.files), None)
        if oid or (oid == GONE and os.path.lexists(plan.repository.path(name))):
            parts.append(Part(name, spared=oid if oid and oid != OTHER and name in plan.files else None))
        if change.staged and plan.index.get(name, change.index) != change.index:
            parts.append(Part(name, change.index))
    return parts


def _left_behind(plan: Plan) -> dict[str, str]:
    """Return the stashes that a plan drops, and the commits that the current branch would lose."""
    found = {name: old for name, (old, _) in plan.refs.items() if name.startswith(STASH)}
    branch = head_ref(plan.repository)
    if branch in plan.refs and branch != "HEAD":
        old, new = plan.refs[branch]
        commits = plan.repository.git.value("rev-list", "-50", old, *([f"^{new}"] if new else []), "--").split()
        found |= {commit: commit for commit in commits}
    return found
