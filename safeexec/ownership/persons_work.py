"""Find the person's work that a commit would sweep up, and anyone else's that a discard would drop."""

import os

from safeexec import wording
from safeexec.ownership.authors import SESSION, UNKNOWN, Author
from safeexec.ownership.owners import Owners
from safeexec.programs.affected_changes import COMMIT, not_named
from safeexec.programs.base import COMMIT_UNNAMED, Risk, Step
from safeexec.programs.program import Program
from safeexec.store import log
from safeexec.worktree.repository import Repository

_MOST_FILES, _MOST_SHOWN, _MOST_LINES = 200, 10, 300
# While one of these is under way, the index holds what other commits brought.
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG", "rebase-merge", "rebase-apply")


def swept_up(program: Program) -> list[Risk]:
    """Return the risk that a commit takes changes of the person's in files that the session did not name."""
    step = program.step
    for taking in (one for one in program.affected_changes() if one.act == COMMIT):
        repository = taking.repository
        if not step.workspace.guards(repository) or repository.has(*_UNDER_WAY):
            continue
        unnamed = not_named(step, taking, [part.name for part in taking.parts])[:_MOST_FILES]
        owners = Owners.for_step(step, repository)
        parts = [part for part in taking.parts if part.name in unnamed]
        owners.holds.blames.prepare_parts(parts)
        theirs = {one.name: found for one in parts if (found := list(filter(owners.is_persons, owners.authors(one))))}
        if names := _not_by_an_unseen_tool(step, theirs, is_whole_commit=len(theirs) == len(taking.parts)):
            return [_sweep(repository, names)]
    return []


def _not_by_an_unseen_tool(step: Step, changes: dict[str, list[Author]], is_whole_commit: bool) -> list[str]:
    """Return these files, apart from those that the session may have changed itself with a tool that no hook reports.

    Those were changed only between its lines, and either its lines mention them or the commit has nothing else.
    """
    lines = log.latest_lines(step.line.session, _MOST_LINES) if changes else []
    if not lines or any(line.kind == log.EDIT for line in lines):
        return list(changes)

    def may_be_own(name: str, author: Author) -> bool:
        is_between_lines = author.kind == UNKNOWN and author.at > lines[-1].started
        return is_between_lines and (is_whole_commit or any(os.path.basename(name) in line.command for line in lines))

    return [name for name, authors in changes.items() if not all(may_be_own(name, author) for author in authors)]


def _sweep(repository: Repository, names: list[str]) -> Risk:
    more = len(names) - _MOST_SHOWN
    listed = ", ".join(map(wording.printable, names[:_MOST_SHOWN])) + f" and {more:,} more" * (more > 0)
    remark = (
        f"safeexec: that commit takes in changes that are not yours, and seem to be the person's: {listed}\n"
        "Tell them, unless they asked for it. `safeexec mine commit` commits only your own lines."
    )
    return Risk(
        COMMIT_UNNAMED,
        repository,
        listed=names,
        reason=f"It would commit changes of the person's, in files that you did not name: {listed}",
        advice=[("To commit only your own lines, add your message to", ["safeexec", "mine", "commit"])],
        remark=lambda _: remark,
    )


def others_work(step: Step, repository: Repository, names: list[str]) -> dict[str, str]:
    """Map the path of each file that holds work of the person or of another session to whose that is."""
    owners, found = Owners.for_step(step, repository), {}
    owners.holds.blames.prepare(names)
    for name in names:
        others = [one for one in owners.of_file(name) if owners.is_persons(one) or one.kind == SESSION]
        if words := dict.fromkeys(owners.whose(one) for one in others if not owners.is_own(one)):
            found[repository.path(name)] = " and ".join(words)
    return found
