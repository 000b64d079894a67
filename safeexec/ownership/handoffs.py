"""Send a change to the session that holds its files, and apply or decline one."""

import os

from safeexec import events, wording
from safeexec.errors import SafeexecError, UsageError
from safeexec.ownership import claims, describe, patches, sessions
from safeexec.ownership.claims import HeldByAnother
from safeexec.ownership.edit_conflicts import held_regions
from safeexec.ownership.holds import Holds
from safeexec.snapshots import losses
from safeexec.snapshots.discard import rewrite
from safeexec.store.database import transaction
from safeexec.store.handoffs import (
    APPLIED,
    DECLINED,
    DRAFT,
    SENT,
    Handoff,
    HandoffFile,
    drafts_of,
    files_in,
    find_handoff,
    mark_closed,
    mark_sent,
    names_in,
    save_draft,
)
from safeexec.store.log import find_session
from safeexec.system import caller
from safeexec.system.locks import Lock
from safeexec.worktree import diff
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import Repository, repository_at

HANDOFF = "handoff"
_MOST_NAMES = 5


def by_id(word: str) -> Handoff:
    if handoff := find_handoff(word):
        return handoff
    raise SafeexecError(f"there is no hand-off {wording.quote(word)}. `safeexec handoff list` shows them")


def summary(handoff: Handoff) -> str:
    """List the first few files that a hand-off changes."""
    names = names_in(handoff)
    more = f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
    return wording.printable(", ".join(names[:_MOST_NAMES])) + more


def from_patch(patch: bytes) -> Handoff:
    """Store a patch as a draft hand-off of the caller's."""
    repository, _ = claims.locate([])
    changes = patches.read_patch(repository, patch)
    return by_id(save_draft(repository.top, caller.session(), changes))


def refused_edit_of(path: str) -> Handoff | None:
    """Return the caller's latest refused edit of a file."""
    drafts = drafts_of(caller.session())
    wanted = os.path.realpath(path)
    return next((one for one in drafts if wanted in (f"{one.worktree}/{name}" for name in names_in(one))), None)


def latest_refused_edit() -> Handoff:
    for draft in drafts_of(caller.session()):
        return draft
    raise UsageError(
        "there is nothing to hand off: no edit of this session was refused. Give a patch file, or - for stdin"
    )


def send(handoff: Handoff, to: str | None, note: str) -> Handoff:
    """Send a hand-off, and return it as sent.

    Without `to`, it goes to the session that holds what it changes. If several do, or none, it goes to the sender's
    parent.
    """
    holds = claims.holds_in(_repository(handoff))
    if not claims.may_act_for(holds, handoff.sender):
        raise HeldByAnother(f"refused: hand-off {handoff.id} is {describe.session(handoff.sender)}'s to send")
    if handoff.state == APPLIED:
        raise SafeexecError(f"hand-off {handoff.id} has been applied already")
    recipient = claims.resolve_session(to) if to is not None else _recipient(holds, handoff)
    known = find_session(recipient)
    expected = recipient in holds.active or recipient in sessions.ancestors(holds.session)
    if (known and known.ended) or not (known or expected):
        how = "has ended" if known else "is not known"
        raise SafeexecError(f"{describe.session(recipient)} {how}. `safeexec status` shows the live sessions")
    with transaction():
        sent = mark_sent(handoff, recipient, note)
        text = (
            f"{describe.session(sent.sender)} asks you to apply its change to {summary(sent)}{_with_note(sent.note)}\n"
            f"To read it:     safeexec handoff show {sent.id}\n"
            f"To apply it:    safeexec handoff apply {sent.id}\n"
            f"To decline it:  safeexec handoff decline {sent.id}"
        )
        events.post(recipient, "handoff.sent", sent.id, text, needs_reply=True)
    return sent


def _with_note(note: str) -> str:
    """Return the end of a sentence: the note, if there is one, or a full stop."""
    return f": {wording.printable(wording.shorten(note, 500))}" if note else "."


def _recipient(holds: Holds, handoff: Handoff) -> str:
    changes = files_in(handoff)
    holders = {holder for one in changes for holder in held_regions(holds, one.name, _result(holds.repository, one))}
    if not holders:
        regions = ((one.name, region) for one in changes for region in holds.blames.of(one.name).regions())
        holders = {holder for name, region in regions if (holder := holds.against(name, region.author))}
    if len(holders) == 1:
        return holders.pop()
    if parents := sessions.ancestors(holds.session):
        return parents[0]
    if holders:
        listed = ", ".join(map(wording.quote, sorted(holders)))
        raise UsageError(
            f"several sessions hold what this changes: {listed}. To choose: safeexec handoff {handoff.id} --to SESSION"
        )
    raise SafeexecError(
        f"no other session holds what this changes. To apply it yourself: safeexec handoff apply {handoff.id}"
    )


def _result(repository: Repository, change: HandoffFile) -> bytes | None:
    """Return what a file would hold after a change. If the merge conflicts, return the change's own version."""
    data, is_clean = patches.merge_change(change, read_content(repository.path(change.name), diff.MOST_TEXT_BYTES))
    return data if is_clean else change.after


def _repository(handoff: Handoff) -> Repository:
    if repository := repository_at(handoff.worktree):
        return repository
    raise SafeexecError(f"hand-off {handoff.id} is for {wording.quote(handoff.worktree)}, which is gone")


def apply(word: str) -> tuple[str, list[str]]:
    """Merge a hand-off into all of its files or none. Return the id of the line that did it, and the changed files."""
    with Lock(HANDOFF):
        handoff = _find_open(word)
        repository = _repository(handoff)
        holds, results, conflicts = claims.holds_in(repository), {}, []
        for change in files_in(handoff):
            current = read_content(patches.plain_path(repository, change.name), diff.MOST_TEXT_BYTES)
            data, is_clean = patches.merge_change(change, current)
            conflicts += [change.name] * (not is_clean)
            if data != current or change.executable is not None:
                results[change.name] = (data, change.executable)
        if conflicts:
            names = wording.printable(", ".join(conflicts))
            if holds.session != handoff.sender:
                _report_conflict(handoff, names)
            raise SafeexecError(
                f"hand-off {handoff.id} conflicts with later changes in {names}. Nothing was changed.\n"
                f"To read it:  safeexec handoff show {handoff.id}"
            )
        for name, (data, _) in results.items():
            _require_permission(holds, handoff, name, data)
        command = f"safeexec handoff apply {handoff.id}"
        line = rewrite(HANDOFF, command, repository, results, losses.REPLACED) if results else ""
        _close(handoff, APPLIED, holds.session)
    return line, [repository.path(name) for name in results]


def _require_permission(holds: Holds, handoff: Handoff, name: str, data: bytes | None) -> None:
    """Raise if a session that did not send this hand-off, and cannot be overruled, holds what it changes."""
    for holder in held_regions(holds, name, data):
        sent_by_holder = holder == handoff.sender and handoff.recipient == holds.session
        if not sent_by_holder and not claims.may_override(holds, name, holder):
            raise HeldByAnother(
                f"refused hand-off {handoff.id} (foreign): what it changes in {wording.quote(name)} is held by "
                f"{describe.holder(holds, holder)}. Nothing was changed.\n{describe.when_holds_end(holds)}"
            )


def decline(word: str, note: str) -> Handoff:
    """Decline a hand-off. Its sender may withdraw it in the same way."""
    with Lock(HANDOFF):
        handoff = _find_open(word)
        gone = not os.path.isdir(handoff.worktree)
        holds = None if gone else claims.holds_in(_repository(handoff))
        if holds and not any(claims.may_act_for(holds, one) for one in (handoff.sender, handoff.recipient) if one):
            raise HeldByAnother(f"refused: hand-off {handoff.id} is neither from this session nor for it")
        _close(handoff, DECLINED, caller.session(), note)
    return handoff


def _close(handoff: Handoff, state: str, by: str, note: str = "") -> None:
    """Close a hand-off as applied or declined, and tell its sender."""
    text = f"{describe.session(by)} {state} your hand-off {handoff.id} ({summary(handoff)}){_with_note(note)}"
    with transaction():
        mark_closed(handoff, state)
        if by != handoff.sender:
            events.post(handoff.sender, f"handoff.{state}", handoff.id, text, needs_reply=state == DECLINED)


def _report_conflict(handoff: Handoff, names: str) -> None:
    text = f"your hand-off {handoff.id} conflicts with later changes in {names}, and was not applied. Send a new one."
    events.post(handoff.sender, "handoff.conflict", handoff.id, text, needs_reply=True)


def _find_open(word: str) -> Handoff:
    handoff = by_id(word)
    if handoff.state not in (DRAFT, SENT):
        raise SafeexecError(f"hand-off {handoff.id} has been {handoff.state} already")
    return handoff
