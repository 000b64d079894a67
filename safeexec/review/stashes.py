"""Find the stashes in which some lines left the person's work behind."""

from collections.abc import Iterator
from dataclasses import dataclass

from safeexec.ownership.authors import PERSON, SESSION, UNKNOWN, Authors
from safeexec.ownership.blame import Blame
from safeexec.ownership.replay import WorktreeBlame
from safeexec.review.facts import LineFacts
from safeexec.store.review import writing_line_during
from safeexec.system.git import split_nul
from safeexec.worktree import diff
from safeexec.worktree.files import TICK, read_content
from safeexec.worktree.refs import stashes
from safeexec.worktree.repository import Repository, repository_at

_MOST_STASHES, _MOST_FILES = 20, 200


@dataclass
class LeftStash:
    """A stash that `line` made. `label` is git's name for it now, and `files` hold work that is not back."""

    line: str
    worktree: str
    oid: str
    label: str
    files: list[str]


def stashes_left(facts: LineFacts) -> Iterator[LeftStash]:
    for repository in filter(None, map(repository_at, facts.worktrees)):
        policy = facts.present.policy(repository.top)
        for number, oid in enumerate(stashes(repository)[:_MOST_STASHES]):
            maker = Authors(repository, policy).of_commit(oid)
            here = facts.lines.replace(snapshot_in=repository.top)
            line = writing_line_during(here, maker.at, maker.at + TICK) if maker.kind == SESSION else None
            if line and (files := _persons_files(repository, WorktreeBlame(repository, policy), oid)):
                yield LeftStash(line, repository.top, oid, f"stash@{{{number}}}", files)


def _persons_files(repository: Repository, blames: WorktreeBlame, stash: str) -> list[str]:
    """Return the files of a stash with changes of the person's that the worktree lacks."""
    tracked = repository.git.attempt("diff-tree", "-r", "-z", "--name-only", f"{stash}^", stash).out
    untracked = repository.git.attempt("ls-tree", "-r", "-z", "--name-only", f"{stash}^3").out
    found = {name: blames.of_stash(name, stash) for name in split_nul(tracked + untracked)[:_MOST_FILES]}
    # As for a commit, a change between two lines is taken for the person's only if the agent's own can be seen.
    is_seen = any(region.author.kind == SESSION for blame in found.values() for region in blame.regions())
    kinds = (PERSON, UNKNOWN) if is_seen else (PERSON,)
    return [name for name, blame in found.items() if _is_missing(blame, kinds, repository.path(name))]


def _is_missing(blame: Blame, kinds: tuple[str, ...], path: str) -> bool:
    now = set(diff.split_lines(read_content(path, diff.MOST_TEXT_BYTES)))
    for region in (one for one in blame.regions() if one.author.kind in kinds and one.author.at):
        added, removed = blame.lines[region.new.start : region.new.stop], blame.base[region.old.start : region.old.stop]
        if not now.issuperset(added) or (removed and not added and now.issuperset(removed)):
            return True
    return False
