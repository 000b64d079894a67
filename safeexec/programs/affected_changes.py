"""Describe the uncommitted changes and commits that a step would affect, so that their owners can be looked up."""

import os

from safeexec.errors import StateError
from safeexec.programs.base import DELETE, DROP_HISTORY, GONE, OTHER, Plan, Step
from safeexec.records import Record, field
from safeexec.shell.argv import Options
from safeexec.shell.lexer import rough_commands
from safeexec.store.log import commands_containing
from safeexec.wording import quote
from safeexec.worktree.files import parents
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.refs import STASH, head_ref
from safeexec.worktree.repository import Repository

DISCARD, STASH_AWAY, STAGE, COMMIT, MOVE = "discard", "stash", "stage", "commit", "move"
AMEND, POP, DROP, UNTRACK = "amend", "pop", "drop", "untrack"
# These act on a whole worktree, and so on every session that works there.
SWITCH, REMOVE_WORKTREE = "switch", "remove"
_MOST_LINES_BACK = 20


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
    `target` holds the arguments with which `git worktree add` would check out what a switch does.
    """

    act: str
    repository: Repository
    parts: list[Part] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    refs: dict[str, str] = field(default_factory=dict)
    options: Options | None = None
    plan: Plan | None = None
    target: list[str] = field(default_factory=list)


def of_plans(step: Step, plans: list[Plan]) -> list[AffectedChanges]:
    """Return the uncommitted changes that the plans would discard, and the commits that they would drop."""
    found = []
    for plan in plans:
        if plan.files or plan.index:
            removed = [name for name, oid in plan.files.items() if oid == GONE and plan.effect == DELETE]
            found.append(AffectedChanges(DISCARD, plan.repository, _overwritten(step, plan), removed, plan=plan))
        if plan.files.get("") == GONE:
            found.append(AffectedChanges(REMOVE_WORKTREE, plan.repository))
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


def not_named(step: Step, taking: AffectedChanges, names: list[str]) -> list[str]:
    """Return the files that the step does not name. For a commit, a recent `git add` of the session counts too."""
    is_commit = bool(names) and taking.act == COMMIT
    try:
        texts = commands_containing(step.line.session, "git", _MOST_LINES_BACK) if is_commit else []
    except StateError:
        texts = []
    commands = [one for text in texts for one in rough_commands(text) if _is_staging(one)]
    operands = taking.options.operands if taking.options else []
    named = NamedFiles(
        " ".join([*(quote(word) for word in operands if not word.startswith(":(")), *commands]), step.cwd
    )
    return [name for name in names if not named.names(taking.repository.path(name))]


def _is_staging(command: str) -> bool:
    """Say whether a command's text stages what it names. With `:(exclude)`, it names what it leaves out."""
    words = command.split()
    verb = next((word for word in words if word in ("add", "stage", "mv", "rm", "commit")), "commit")
    return "git" in words and verb != "commit" and ":(" not in command
