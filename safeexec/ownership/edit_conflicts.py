"""Refuse an edit tool's change to lines that another session holds."""

import time

from safeexec import wording
from safeexec.ownership import describe
from safeexec.ownership.blame import Blame, Region
from safeexec.ownership.holds import Holds
from safeexec.policy.compiled import Policy
from safeexec.store.approvals import latest_pause_end
from safeexec.store.handoffs import HandoffFile, save_draft
from safeexec.store.ownership import add_announced_edit
from safeexec.worktree import diff
from safeexec.worktree.diff import Hunk
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import Repository


def edit_refusal(
    session: str, repository: Repository, name: str, new: bytes | None, policy: Policy, cwd: str
) -> str | None:
    """Return the refusal of an edit, and keep the edit as a draft hand-off. If it may go on, return None."""
    holds = Holds(repository, policy, session)
    held = held_regions(holds, name, new)
    current = read_content(repository.path(name), diff.MOST_TEXT_BYTES)
    if not held or latest_pause_end() > time.time():
        _announce_edit(holds, name, current, new)
        return None
    shown = describe.path(repository.path(name), cwd)
    rows = [f"safeexec: refused the edit of {wording.printable(shown)} (foreign). The file was not changed."]
    if claim := holds.claim_on(name):
        rows.append(f"It is claimed by {describe.holder(holds, claim.session)}.")
    else:
        rows.append("It overlaps uncommitted work of another session:")
        rows += [f"  {describe.lines(regions)}: {describe.holder(holds, owner)}" for owner, regions in held.items()]
        rows.append("An edit that leaves those lines as they are goes through. Read the file again first.")
    rows.append(describe.when_holds_end(holds))
    if new is not None and len(new) <= diff.MOST_TEXT_BYTES:
        draft = save_draft(repository.top, session, [HandoffFile(name, current, new)])
        rows.append(f"To send this edit to its owner, who can apply it:  safeexec handoff {draft}")
    return "\n".join([*rows, "To see who holds what:  safeexec status"])


def held_regions(holds: Holds, name: str, new: bytes | None) -> dict[str, list[Region]]:
    """Map each other session to its regions that a file's new content would change.

    A session that has claimed the file is listed with no regions.
    """
    if claim := holds.claim_on(name):
        return {} if holds.is_own(claim.session) else {claim.session: []}
    blame = holds.blames.of(name)
    theirs = [
        (owner, region)
        for region in (blame.regions() if blame.hunks else ())
        if (owner := holds.against(name, region.author)) and not holds.was_handed_down(region.author)
    ]
    # Every session's tests write to the same ignored files.
    if not theirs or not holds.repository.git.attempt("check-ignore", "-q", "--", f"./{name}").status:
        return {}
    lines = diff.split_lines(new)
    edits = diff.hunks_between(blame.lines, lines)
    found: dict[str, list[Region]] = {}
    for owner, region in theirs:
        if any(_touches(edit, region, blame, lines) for edit in edits):
            found.setdefault(owner, []).append(region)
    return found


def _touches(edit: Hunk, region: Region, blame: Blame, lines: list[bytes]) -> bool:
    """Say whether an edit changes a region.

    Lines next to a region are free. A region that only removed lines is touched by an edit that brings them back.
    """
    if not region.new:
        removed = {blame.base[at].strip() for at in region.old} - {b""}
        at_the_gap = edit.old.start <= region.new.start <= edit.old.stop
        return at_the_gap and any(lines[at].strip() in removed for at in edit.new)
    if edit.old:
        return edit.old.start < region.new.stop and region.new.start < edit.old.stop
    return all(region.new.start < at < region.new.stop for at in _insertion_range(edit, blame.lines, lines))


def _insertion_range(insertion: Hunk, old: list[bytes], new: list[bytes]) -> list[int]:
    """Return the first and last place at which an insertion could be said to go in.

    They differ when, for example, a function is added before a similar one.
    """
    up = down = 0
    while up < insertion.old.start and old[insertion.old.start - up - 1] == new[insertion.new.stop - up - 1]:
        up += 1
    while insertion.old.start + down < len(old) and old[insertion.old.start + down] == new[insertion.new.start + down]:
        down += 1
    return [insertion.old.start - up, insertion.old.start + down]


def _announce_edit(holds: Holds, name: str, current: bytes | None, new: bytes | None) -> None:
    """Record which lines an edit will change, so that simultaneous edits of one file can be told apart."""
    old, lines = diff.split_lines(current), diff.split_lines(new)
    changed = {checksum for hunk in diff.hunks_between(old, lines) for checksum in diff.checksums(hunk, old, lines)}
    add_announced_edit(holds.repository.top, name, holds.session, changed)
