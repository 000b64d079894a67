"""Work out whether the commits that a line left unreachable took any work with them."""

from __future__ import annotations

import os
import time
from itertools import pairwise

from safeexec import wording
from safeexec.policy.compiled import Policy
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.catalog import Snapshot, repository_now
from safeexec.snapshots.losses import Loss
from safeexec.snapshots.manifest import Manifest
from safeexec.snapshots.objects import ObjectStore, pruning_lock
from safeexec.store.log import commands_containing
from safeexec.system.git import join_lines
from safeexec.worktree import diff
from safeexec.worktree.commits import changes_in_commits
from safeexec.worktree.copies import CopiesLeftByLine, LineStart
from safeexec.worktree.files import MOST_BYTES, lstat_or_none, read_content
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.rearrangements import lost_joins
from safeexec.worktree.refs import (
    NOTES,
    ON_REMOTE,
    REMOTES,
    STASH,
    TAGS,
    commits_only_in,
    keeps_message,
    refs_holding_commits,
    unique_tags,
)
from safeexec.worktree.repository import Repository, is_git_dir
from safeexec.worktree.scan import GITLINK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.log import LineRecord

_MOST_LINES_BACK = 300


def ref_losses(line: LineRecord, snapshots: list[Snapshot], policy: Policy) -> list[Loss]:
    """Return the losses of commits and tags. `snapshots` are a line's in one worktree, oldest first."""
    first, repository = snapshots[0], repository_now(snapshots[0])
    saved = {(name, oid): one for one in snapshots for name, oid in one.manifest.dropped.items()}
    missing = _missing_from(repository, {**dict.fromkeys(first.manifest.unpushed.items(), first), **saved})
    if repository and not missing:
        return _losses_in(line, repository, first, saved, policy)
    from safeexec.snapshots.packs import unpacked_aside

    # The line went on to prune them, or destroyed the repository.
    missing = {ref: one for ref, one in missing.items() if ref in saved or not _in_another_repository(line, ref[1])}
    if repository and missing:
        with unpacked_aside(repository, [one.manifest for one in snapshots]) as with_pruned:
            if not with_pruned.git.attempt("rev-list", "--quiet", *(oid for _, oid in missing), "--").status:
                return _losses_in(line, with_pruned, first, saved | missing, policy)
    now = refs_holding_commits(repository) if repository else {}
    return [Loss(one, losses.REF, name, oid, now.get(name, ""), losses.LOST) for (name, oid), one in missing.items()]


def _missing_from(
    repository: Repository | None, refs: dict[tuple[str, str], Snapshot]
) -> dict[tuple[str, str], Snapshot]:
    """Return the refs whose objects the repository no longer has."""
    if not repository:
        return refs
    found = repository.git.resolve_many([f"{oid}^{{object}}" for _, oid in refs])
    return {ref: snapshot for (ref, snapshot), is_there in zip(refs.items(), found, strict=True) if not is_there}


def _in_another_repository(line: LineRecord, commit: str) -> bool:
    """Say whether a repository that the line names has a commit, as after it moved `.git` or removed a copy."""
    places = [line.repository or "", *NamedFiles(line.command, line.cwd).places()]
    git_dirs = [path for place in places for path in (place, f"{place}/.git") if place and is_git_dir(path)]
    return any(Repository("", path).git.resolve(f"{commit}^{{commit}}") for path in git_dirs)


def _losses_in(
    line: LineRecord, repository: Repository, first: Snapshot, saved: dict[tuple[str, str], Snapshot], policy: Policy
) -> list[Loss]:
    """Return a loss for each ref that has moved and left commits, or a tag's message, behind."""
    refs = refs_holding_commits(repository)
    kept = list(refs.values())
    at_open = first.manifest.refs().items() if first.kind == catalog.CHECKPOINT else ()
    moved = [(name, oid) for name, oid in dict.fromkeys([*saved, *at_open]) if refs.get(name) != oid]
    found = []
    tags = unique_tags(repository, moved, kept)
    drops_commits = bool(commits_only_in(repository, [oid for _, oid in moved], kept))
    for name, oid in moved:
        commits = commits_only_in(repository, [oid], kept) if drops_commits else []
        if not commits and oid not in tags:
            continue
        snapshot = saved.get((name, oid))
        named = NamedFiles(line.command, line.cwd)
        fate, files = _fate(repository, name, commits, first, named, policy) if commits else (losses.KEPT, [])
        # To amend or rebase is to edit, unless this line drops a whole file on the way.
        may_be_edit = name.startswith(ON_REMOTE) or not (snapshot or _removed_by_line(first, files))
        dropped = _not_rewritten(repository, commits, refs) if fate == losses.LOST and NOTES not in name else commits
        if fate == losses.LOST and may_be_edit and not dropped:
            fate = losses.REPLACED
        if only_message := oid in tags and fate != losses.LOST:
            fate = losses.REPLACED if keeps_message(repository, oid, refs.get(name, "")) else losses.LOST
            if fate == losses.LOST and _is_own_tag(line, repository, name, oid):
                fate = losses.OWN
        if snapshot or fate != losses.KEPT:
            snapshot = snapshot or _save_late(line, repository, first, name, oid, kept, policy)
            detail = "" if name.startswith(STASH) else wording.count(len(dropped or commits), "commit")
            detail = "its message" if only_message else detail
            after = repository.git.resolve("HEAD") if name == "HEAD" and repository.top else refs.get(name, "")
            found.append(Loss(snapshot, losses.REF, name, oid, after, fate, detail))
            kept.append(oid)  # A second name for the same commits is no second loss.
    return found


def _is_own_tag(line: LineRecord, repository: Repository, ref: str, oid: str) -> bool:
    """Say whether a line names a tag whose message its own session typed in an earlier `git tag`."""
    name = ref.removeprefix(ON_REMOTE).removeprefix(TAGS)
    if name not in line.command:
        return False
    message = os.fsdecode(repository.git.blobs([oid]).get(oid, b"").partition(b"\n\n")[2]).strip()
    earlier = [one for one in commands_containing(line.session, name, _MOST_LINES_BACK) if one != line.command]
    typed = (NamedFiles(one, line.cwd).words for one in earlier)
    return any({"git", "tag", name, message} <= set(words) for words in typed)


def _removed_by_line(checkpoint: Snapshot, names: list[str]) -> bool:
    return any(name not in checkpoint.manifest.deleted and not lstat_or_none(checkpoint.path(name)) for name in names)


def _fate(
    repository: Repository, ref: str, commits: list[str], first: Snapshot, named: NamedFiles, policy: Policy
) -> tuple[str, list[str]]:
    """Return the fate of some commits, and the files whose work is lost.

    A squash, a rebase, a soft reset or a popped stash loses none, since the content is still somewhere.
    """
    is_stash = ref.startswith(STASH)
    merges = "--diff-merges=first-parent" if is_stash else "--diff-merges=off"
    rows = changes_in_commits(repository.git, commits, [], "--no-walk=unsorted", merges)
    rows = [row for row in rows if row.new_mode != GITLINK]
    bases = {row.name: row.old for row in rows}
    latest = {row.name: row.new for row in reversed(rows)}
    blobs = repository.git.blobs([*latest.values(), *bases.values(), *(row.new for row in rows)], MOST_BYTES)
    start = LineStart(first.worktree, first.at, list(first.manifest.refs().values()), named.places())
    copies = CopiesLeftByLine(repository_now(first), start, list(bases), policy)
    fate = losses.KEPT
    lost: list[str] = []
    for row in rows:
        data, base = blobs.get(row.new), blobs.get(bases[row.name], b"")
        if row.new and data is None:
            return losses.LOST, lost
        if not data or copies.has_whole(row.name, row.new, data):
            continue
        work = diff.new_lines(data, base)
        is_last_version = is_stash or row.new == latest[row.name]
        if not work and is_last_version:
            joins = lost_joins(base, data, read_content(first.path(row.name), MOST_BYTES) or b"")
            if joins and not copies.has_joins(row.name, joins):
                lost.append(row.name)
        elif missing := copies.not_found(row.name, work):
            fate = losses.REPLACED
            written = copies.lines_at(row.name) - diff.distinct_lines(data) - diff.distinct_lines(base)
            if is_last_version and diff.is_mostly_gone(work, missing, written):
                lost.append(row.name)
    return losses.LOST if lost else fate, lost


def _not_rewritten(repository: Repository, commits: list[str], refs: dict[str, str]) -> list[str]:
    """Return the commits that were not amended, and have no twin with their date and subject, as a rebase leaves."""
    local = [oid for name, oid in refs.items() if not name.startswith(REMOTES)]

    def described(tips: list[str], option: str) -> dict[str, str]:
        asked = ("log", "--stdin", "--no-show-signature", "--format=%H %at %s", option)
        rows = repository.git.run(*asked, stdin=join_lines(tips)).text.split("\n") if tips else []
        return {oid: description for oid, _, description in (row.partition(" ") for row in rows if row)}

    reflog = repository.git.value("log", "-g", "-200", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    amended = {old.split()[0] for new, old in pairwise(reflog.split("\n")) if " commit (amend)" in new}
    remaining = set(described(local, "-500").values())
    unamended = described([oid for oid in commits if oid not in amended], "--no-walk")
    return [oid for oid, description in unamended.items() if description not in remaining]


def _save_late(
    line: LineRecord, repository: Repository, first: Snapshot, name: str, oid: str, kept: list[str], policy: Policy
) -> Snapshot:
    """Save commits that were dropped by no guarded step. git keeps unreachable commits until its next gc."""
    from safeexec.snapshots.packs import save_commits

    manifest = Manifest(ObjectStore(repository.object_format()))
    manifest.git_dir, manifest.common_dir = first.manifest.git_dir, first.manifest.common_dir
    manifest.dropped[name] = oid
    with pruning_lock():
        save_commits(repository.git, manifest, [oid], kept, policy.limits["snapshot_mb"])
        return catalog.publish(line.id, catalog.LATE, time.time(), first.worktree, manifest)
