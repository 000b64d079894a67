"""Report a line that has changed held work. A write by the shell cannot be refused, so both sessions are told."""

from safeexec import events, wording
from safeexec.ownership import describe
from safeexec.ownership.holds import Holds
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import refuses
from safeexec.snapshots.catalog import Snapshot
from safeexec.store.log import LineRecord
from safeexec.store.ownership import was_allowed_to_change_held_work
from safeexec.worktree import diff
from safeexec.worktree.diff import distinct_lines
from safeexec.worktree.files import TICK, read_content
from safeexec.worktree.repository import Repository

_EVENT = "work.overwritten"
_MOST_NAMES = 10


def report_overwrites(
    line: LineRecord, checkpoint: Snapshot, repository: Repository, policy: Policy, names: list[str]
) -> None:
    """Post an event to each session whose held work a line changed in these files, and one to the writer.

    The writer is not told if a step or a verb of its line was judged, and allowed to make the change.
    """
    if not refuses(policy.effects["foreign"]):
        return
    holds, by_holder = Holds(repository, policy, line.session), dict[str, list[str]]()
    shortened = _with_new_lines_gone(checkpoint, holds, names)
    names = [name for name in dict.fromkeys(names) if holds.claim_on(name) or name in shortened]
    holds.blames.prepare(names)
    for name in names:
        for holder in _overwritten_holders(holds, checkpoint, name):
            by_holder.setdefault(holder, []).append(repository.path(name))
    on_purpose = was_allowed_to_change_held_work(line)
    for holder, paths in by_holder.items():
        shown = [describe.path(path, line.cwd) for path in paths[:_MOST_NAMES]]
        files = wording.printable(", ".join(shown)) + f" and {len(paths) - len(shown):,} more" * (
            len(paths) > len(shown)
        )
        undo, key = ["safeexec", "undo", line.id], f"{line.id} {repository.top} {holder}"
        text = f"{describe.session(holds.session)} changed work that you hold in {files}. To put back what was there: "
        events.post(holder, _EVENT, key, text + wording.command(undo + paths[:_MOST_NAMES]))
        if not on_purpose:
            text = f"this line changed work that {describe.session(holder)} holds in {files}. To take that back: "
            events.post(holds.session, _EVENT, key, text + wording.command(undo + shown))


def _with_new_lines_gone(checkpoint: Snapshot, holds: Holds, names: list[str]) -> set[str]:
    """Return those files that have lost any uncommitted line. The history of the others need not be read."""
    manifest, gone = checkpoint.manifest, {}
    for name in manifest.files.keys() & names:
        now = read_content(checkpoint.path(name), diff.MOST_TEXT_BYTES) or b""
        if lines := distinct_lines(manifest.store.get(manifest.files[name].oid)) - distinct_lines(now):
            gone[name] = lines
    holds.blames.read([f"HEAD:{name}" for name in gone])
    return {name for name, lines in gone.items() if lines - distinct_lines(holds.blames.blob(f"HEAD:{name}") or b"")}


def _overwritten_holders(holds: Holds, checkpoint: Snapshot, name: str) -> set[str]:
    """Return the sessions that held what the caller has changed in a file since the checkpoint.

    A change of spacing alone does not count.
    """
    now, entry = holds.blames.of(name), checkpoint.manifest.files.get(name)
    if now.latest.session != holds.session or now.latest.at < checkpoint.at - TICK:
        return set()
    before = holds.blames.seen(name, entry.oid) if entry else None
    edits = diff.hunks_ignoring_spacing(before.lines if before else now.base, now.lines)
    if claim := holds.claim_on(name):
        return {claim.session} if edits and not holds.is_own(claim.session) else set()
    if not before:
        return set()
    # A line that is found elsewhere in the file has only moved.
    still_there = {line.strip() for line in now.lines}
    gone = [
        at for edit in edits for at in edit.old if at in before.added and before.lines[at].strip() not in still_there
    ]
    authors = {before.added[at] for at in gone if not holds.was_handed_down(before.added[at])}
    return {holder for author in authors if (holder := holds.against(name, author))}
