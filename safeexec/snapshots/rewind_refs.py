"""Decide where a rewind puts one repository's branches, tags, stashes and HEADs."""

from __future__ import annotations

from typing import NamedTuple

from safeexec.snapshots import losses
from safeexec.snapshots.git_history import GitMove, OwnCommits
from safeexec.snapshots.git_state import REF_MOVE, SYMBOLIC, refs_now
from safeexec.snapshots.session_work import SessionWork
from safeexec.snapshots.worktree_history import WorktreeHistory
from safeexec.worktree.refs import HEADS, REMOTES, TAGS, head_ref, short_name
from safeexec.worktree.repository import Repository


class ValueChange(NamedTuple):
    """One change to a ref or an index entry."""

    at: float
    before: str
    after: str
    contested: bool = False


def value_before(changes: list[ValueChange]) -> str:
    """Return the value that came before the latest changes, going back until somebody else's comes between."""
    value = changes[-1].after
    for change in reversed(changes):
        if change.after == value and not change.contested:
            value = change.before
        elif change.before != value or change.contested:  # Two of a line's worktrees may have seen the same change.
            break
    return value


class RefPlan:
    """Where the refs go. `histories` are those of one repository's worktrees.

    `shared` maps each ref to its value after the rewind, and `heads` each worktree to its HEAD's. `left` maps what
    stays, although the session changed it, to the reason.
    """

    def __init__(self, work: SessionWork, histories: list[WorktreeHistory]) -> None:
        self._work, self._histories, self._repository = work, histories, histories[0].repository
        self.now = {one.repository.top: refs_now(one.repository) for one in histories}
        self.shared = {name: oid for name, oid in self.now[self._repository.top].items() if name != "HEAD"}
        self.left: dict[str, str] = {}
        self._built_on: set[str] = set()
        for name, changes in self._changes(histories).items():
            if name != "HEAD":
                self.shared[name] = self._target(name, self.shared.get(name, ""), changes)
        self.heads = {one.repository.top: self._head(one) for one in histories}
        self._spare_checked_out_branches()

    def _changes(self, histories: list[WorktreeHistory]) -> dict[str, list[ValueChange]]:
        found: dict[str, list[ValueChange]] = {}
        for move in (one for history in histories for one in history.moves):
            if move.kind == REF_MOVE and not _is_fetched_tag(move):
                found.setdefault(move.name, []).append(
                    ValueChange(move.line.end, move.before, move.after, move.contested)
                )
        tops = {one.repository.top for one in histories}
        for line, replaced in self._work.reversals:
            for one in (one for one in replaced if one.kind == losses.REF and one.snapshot.worktree in tops):
                found.setdefault(one.name, []).append(ValueChange(line.started, one.before, one.after))
        return {name: sorted(changes) for name, changes in found.items()}

    def _target(self, name: str, now: str, changes: list[ValueChange]) -> str:
        shown = "HEAD" if name == "HEAD" else short_name(name)
        if now == changes[0].before:
            return now
        if now != changes[-1].after:
            self.left[shown] = "someone else has moved it since"
            self._built_on.add(name)
            return now
        target = value_before(changes)
        if target != changes[0].before:
            self.left[shown] = "it goes back no further than what may be someone else's change"
        if name.startswith(HEADS) and target and now and (pulled := self._pulled_onto(target, now)):
            self.left[shown] = "it keeps the commits that were pulled"
            return pulled
        return target

    def _own_commits(self, tip: str) -> OwnCommits:
        """Return the commits that the session made in the worktree where it made this one."""
        found = [one.own_commits for one in self._histories]
        return next((own for own in found if tip in own.parents), found[0])

    def _pulled_onto(self, target: str, now: str) -> str:
        """Return the remote's commit, beyond `target`, on which the session's own commits now stand, or ""."""
        own = self._own_commits(now)
        base = own.foundation(now)
        if base == target or not own.is_ancestor(target, base) or not any(one.brought for one in self._histories):
            return ""
        is_remote = self._repository.git.value("for-each-ref", "--count=1", "--contains", base, REMOTES)
        return base if is_remote else ""

    def _head(self, history: WorktreeHistory) -> str:
        repository = history.repository
        now, changes = self.now[repository.top].get("HEAD", ""), self._changes([history]).get("HEAD")
        if not changes or (target := self._target("HEAD", now, changes)) == now:
            return now
        branch = target.removeprefix(SYMBOLIC)
        if now.removeprefix(SYMBOLIC) in self._built_on:
            self.left["HEAD"] = "someone else has worked on its branch since"
        elif branch != target and branch not in self.shared and self.now[repository.top].keys() - {"HEAD"}:
            self.left["HEAD"] = f"{short_name(branch)} is gone"
        elif any(head_ref(other) == branch for other in repository.worktrees()[1:]):
            self.left["HEAD"] = f"{short_name(branch)} is checked out in another worktree"
        else:
            return target
        return now

    def _spare_checked_out_branches(self) -> None:
        """Keep each branch that stays checked out, and move none under a worktree whose files are not rewound."""
        for worktree in self._repository.worktrees():
            name = self.heads.get(worktree.top, head_ref(worktree)).removeprefix(SYMBOLIC)
            now = self.now[self._repository.top].get(name, "")
            if name not in self.shared or self.shared[name] == now:
                continue
            if worktree.top not in self.heads:
                self.shared[name] = now
            elif not self.shared[name] and (base := self._own_commits(now).foundation(now)):
                self.shared[name] = base
            else:
                continue
            self.left[short_name(name)] = f"it is checked out in {worktree.top}"

    def after(self, repository: Repository) -> dict[str, str]:
        """Return the refs as a worktree will see them. One that will be gone is ""."""
        return self.shared | {"HEAD": self.heads[repository.top]}


def _is_fetched_tag(move: GitMove) -> bool:
    words = set(move.line.named.words)
    return move.name.startswith(TAGS) and "tag" not in words and not words.isdisjoint(("pull", "fetch"))
