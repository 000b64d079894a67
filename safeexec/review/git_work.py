"""Find where some lines started from, and the commits, branches and worktrees that they made.

The evidence is git's reflogs, whose entries are matched by time with the lines that were running.
"""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from safeexec.errors import GitError, StateError
from safeexec.review.facts import LineFacts
from safeexec.review.views import BranchView, CommitView, StartView, WorktreeView
from safeexec.snapshots import catalog
from safeexec.snapshots.history import Timeline, Writer
from safeexec.snapshots.manifest import Manifest
from safeexec.snapshots.versions import manifest_or_none
from safeexec.store.redaction import redact
from safeexec.store.snapshot_reports import snapshots_of
from safeexec.store.snapshots import SnapshotRecord
from safeexec.worktree.files import TICK, lstat_or_none
from safeexec.worktree.refs import HEADS, REMOTES, commits_only_in, head_ref, refs_holding_commits
from safeexec.worktree.repository import Repository, repository_at
from safeexec.worktree.scan import IGNORED

_MOST_ENTRIES = 20_000
_MAKES_A_COMMIT = re.compile(
    r"(commit|cherry-pick|revert|am)\b(?!: fast-forward)"
    r"|[^:]*(\((pick|reword|edit|squash|fixup|continue|merge)\):|: Merge made)"
)


@dataclass
class GitWork:
    started_from: list[StartView]
    commits: list[CommitView]
    branches: list[BranchView]
    worktrees_left: list[WorktreeView]


@dataclass
class _ReflogEntry:
    oid: str
    ref: str
    at: float
    action: str
    authored: str
    subject: str
    slack: float = 0.5


def git_work(facts: LineFacts) -> GitWork:
    """Return what the lines did to their repositories. One that is gone or unreadable is left out."""
    checkpoints = [one for one in snapshots_of(facts.lines) if one.kind == catalog.CHECKPOINT]
    by_repository: dict[str, list[Repository]] = {}
    for repository in filter(None, map(repository_at, dict.fromkeys(one.worktree for one in checkpoints))):
        by_repository.setdefault(repository.common_dir, []).append(repository)
    work = GitWork([], [], [], [])
    for worktrees in by_repository.values():
        tops = {one.top for one in worktrees}
        reader = _RepositoryWork(worktrees[0], [one for one in checkpoints if one.worktree in tops], facts)
        try:
            work.started_from += reader.start()
            work.commits += reader.commits()
            work.branches += reader.branches()
            work.worktrees_left += reader.worktrees_left()
        except (GitError, StateError):
            continue
    return work


def _branch_name(ref: str) -> str | None:
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None


class _RepositoryWork:
    """Reads one repository. `checkpoints` are those of the reviewed lines there, oldest first."""

    def __init__(self, repository: Repository, checkpoints: list[SnapshotRecord], facts: LineFacts) -> None:
        self._repository, self._checkpoints, self._present = repository, checkpoints, facts.present
        self._ours = {one.line for one in checkpoints}
        self._worktrees = repository.worktrees()
        self._timeline = Timeline([*{one.top for one in self._worktrees}])

    @cached_property
    def _first(self) -> Manifest | None:
        return manifest_or_none(self._checkpoints[0].manifest)

    @cached_property
    def _refs(self) -> dict[str, str]:
        return refs_holding_commits(self._repository)

    @cached_property
    def _reflog(self) -> list[_ReflogEntry]:
        """Return the entries of every branch and HEAD since the first line began, each ref's oldest first."""
        options = ("-g", f"-{_MOST_ENTRIES}", "--no-show-signature", "--date=unix", "--exclude=refs/remotes/*", "--all")
        listed = self._repository.git.attempt("log", *options, "--format=%H%x00%gD%x00%gs%x00%at%x00%s", "--").text
        found = []
        for oid, selector, action, authored, subject in (
            row.split("\0") for row in reversed(listed.split("\n")) if row.count("\0") == 4
        ):
            ref, _, at = selector.removesuffix("}").rpartition("@{")
            entry = _ReflogEntry(oid, ref, int(at) + 0.5, action, authored, subject)
            # The reflog has whole seconds, and follows GIT_COMMITTER_DATE. Until git packs a commit, its file is exact.
            file = f"{self._repository.common_dir}/objects/{oid[:2]}/{oid[2:]}"
            if _MAKES_A_COMMIT.match(entry.action) and (info := lstat_or_none(file)):
                entry.at, entry.slack = info.st_mtime, 0
            if entry.at + entry.slack + TICK >= self._checkpoints[0].at:
                found.append(entry)
        return found

    def _our_line(self, earliest: float, latest: float, *signs: str) -> Writer | None:
        """Return the line that best explains what happened in a span of time, if it is one of ours.

        Of the lines then running, that is the last whose text has the first of `signs` that any has.
        """
        running = self._timeline.running_between(earliest, latest)
        line = next((one for sign in signs for one in running if sign in one.command), None)
        return line if line and line.id in self._ours else None

    def _committer(self, entry: _ReflogEntry) -> Writer | None:
        return self._our_line(entry.at - entry.slack, entry.at + entry.slack, entry.subject, "commit", "git", "")

    @cached_property
    def _made(self) -> dict[str, tuple[_ReflogEntry, Writer]]:
        entries = {one.oid: one for one in self._reflog if _MAKES_A_COMMIT.match(one.action)}
        return {oid: (entry, line) for oid, entry in entries.items() if (line := self._committer(entry))}

    def _redacted(self, subject: str) -> str:
        return redact(subject, self._present.policy(self._repository.top).log.get("redact", []))

    def start(self) -> list[StartView]:
        if not (first := self._first):
            return []
        subject = first.head and self._repository.git.value(
            "log", "-1", "--no-show-signature", "--format=%s", first.head, "--"
        )
        dirty = {name for name, entry in (first.skipped | first.files).items() if entry.origin != IGNORED}
        uncommitted = len(dirty | {*first.staged, *first.deleted})
        branch = self._first_branch(first)
        return [StartView(self._repository.top, branch, first.head or None, self._redacted(subject), uncommitted)]

    def _first_branch(self, first: Manifest) -> str | None:
        """Return the branch that was checked out, which a checkpoint records only if there is unpushed work."""
        refs = first.refs()
        if "HEAD" in refs or first.branch:
            return _branch_name(first.branch)
        left = [
            one.action.split()[3]
            for one in self._reflog
            if one.ref == "HEAD" and one.action.startswith("checkout: moving from ")
        ]
        candidates = [*(HEADS + name for name in left), head_ref(self._repository), *refs]
        return next((_branch_name(ref) for ref in candidates if refs.get(ref, "") == first.head), None)

    def commits(self) -> list[CommitView]:
        """Return the commits, without those that a later amend or rebase of ours replaced."""
        if not (oids := list(self._made)):
            return []
        dropped = set(commits_only_in(self._repository, oids, list(self._refs.values())))
        pushed = [oid for name, oid in self._refs.items() if name.startswith(REMOTES)]
        local = set(commits_only_in(self._repository, oids, pushed))
        rewritten = {entry.authored for oid, (entry, _) in self._made.items() if oid not in dropped}
        return [
            CommitView(
                worktree=self._repository.top,
                commit=oid,
                subject=self._redacted(entry.subject),
                line=line.id,
                state="dropped" if oid in dropped else "local" if oid in local else "pushed",
                guessed="git" not in line.command,
            )
            for oid, (entry, line) in sorted(self._made.items(), key=lambda item: item[1][1].start)
            if oid not in dropped or entry.authored not in rewritten
        ]

    def branches(self) -> list[BranchView]:
        if not self._first:
            return []
        before, by = self._first.refs(), {}
        for entry in self._reflog:
            if name := _branch_name(entry.ref):
                signs = [name] if entry.action.startswith("branch:") else [entry.action.split(":")[0].split(" ")[0]]
                made = self._made.get(entry.oid) if _MAKES_A_COMMIT.match(entry.action) else None
                if line := made[1] if made else self._our_line(entry.at - entry.slack, entry.at + entry.slack, *signs):
                    by[entry.ref] = line.id
        for ref in (ref for ref, oid in self._refs.items() if ref.startswith(HEADS) and before.get(ref) != oid):
            info = lstat_or_none(f"{self._repository.common_dir}/{ref}")
            if info and (line := self._our_line(info.st_mtime, info.st_mtime, ref.removeprefix(HEADS), "git")):
                by[ref] = line.id
        lines = self._timeline.running_between(self._checkpoints[0].at, self._checkpoints[-1].at)
        for ref in before.keys() - self._refs.keys():
            if name := _branch_name(ref):
                naming = [one.id for one in lines if one.id in self._ours and {name, "branch"} <= set(one.named.words)]
                by.update((ref, line) for line in naming[:1])
        return [
            BranchView(self._repository.top, ref.removeprefix(HEADS), change, self._refs.get(ref), line)
            for ref, line in sorted(by.items())
            if before.get(ref) != self._refs.get(ref)
            for change in ["deleted" if ref not in self._refs else "moved" if ref in before else "created"]
        ]

    def worktrees_left(self) -> list[WorktreeView]:
        found = []
        for worktree in self._worktrees:
            # git writes this file once, when it adds a linked worktree.
            info = lstat_or_none(f"{worktree.git_dir}/commondir")
            if info and (line := self._our_line(info.st_mtime, info.st_mtime, os.path.basename(worktree.top), "")):
                scan = self._present.scan(worktree.top)
                uncommitted = sum(one.origin != IGNORED for one in scan.changes.values()) if scan else 0
                found.append(WorktreeView(worktree.top, _branch_name(head_ref(worktree)), uncommitted, line.id))
        return found
