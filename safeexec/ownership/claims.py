"""Claim files for one session in advance, and release claims and holds."""

import os
import time

from safeexec import events, wording
from safeexec.errors import REFUSED, SafeexecError, UsageError
from safeexec.ownership import describe, sessions
from safeexec.ownership.holds import Holds, enclosing
from safeexec.snapshots.own_operations import logged_operation
from safeexec.store.database import transaction
from safeexec.store.log import find_session
from safeexec.store.ownership import Claim, add_claim, add_release, delete_claims, set_last_active
from safeexec.system import caller
from safeexec.worktree.files import is_folder
from safeexec.worktree.repository import Repository, find_repository, policy_for
from safeexec.worktree.scan import IGNORED, Scan

CLAIM, RELEASE = "claim", "release"
_LONGEST_SESSION = 500


class HeldByAnother(SafeexecError):
    """A verb was refused because another session holds what it would change."""

    status = REFUSED


def locate(words: list[str]) -> tuple[Repository, list[str]]:
    """Return the worktree that holds these paths, and their names in it. With no path, return the current worktree."""
    if "" in words:
        raise UsageError("a path is empty")
    paths = [os.path.realpath(word) for word in words]
    found = [find_repository(path) for path in paths or [caller.working_folder()]]
    for word, path, one in zip(words or ["."], paths or [""], found, strict=True):
        if not one or ".git" in one.name(path).split("/"):
            raise UsageError(f"{wording.quote(word)} is not in a git worktree")
    repository, *others = filter(None, found)
    if any(one.top != repository.top for one in others):
        raise UsageError("these paths are in several worktrees. Name those of one at a time")
    return repository, list(dict.fromkeys(repository.name(path) for path in paths))


def holds_in(repository: Repository) -> Holds:
    """Return a worktree's holds as the calling session sees them."""
    return Holds(repository, policy_for(repository), caller.session())


def resolve_session(word: str) -> str:
    """Return the full name of the session that a user typed, which need not have started yet.

    A parent may name its subagent by the part after the slash.
    """
    if not word.strip() or len(word) > _LONGEST_SESSION or not word.isprintable():
        raise UsageError(f"{wording.quote(wording.shorten(word, 40))} is not a session's name")
    subagent = f"{caller.session()}/{word}"
    return subagent if not find_session(word) and find_session(subagent) else word


def may_act_for(holds: Holds, session: str) -> bool:
    """Say whether the caller may act for a session. A session may for itself and its subagents, a person for anyone."""
    return holds.is_own(session) or holds.session in sessions.ancestors(session) or caller.named_session() is None


def may_override(holds: Holds, name: str, holder: str) -> bool:
    """Say whether the caller may overrule a file's holder: it may act for the holder, or gave it the claim."""
    given = holds.claim_on(name)
    return may_act_for(holds, holder) or bool(given and given.session == holder and holds.is_own(given.giver))


def claim(words: list[str], for_session: str | None) -> tuple[str, list[str]]:
    """Claim all of the paths, or none of them. Return the owner and the absolute paths."""
    repository, names = locate(words)
    holds = holds_in(repository)
    owner = holds.session if for_session is None else resolve_session(for_session)
    if owner != holds.session and (known := find_session(owner)) and known.ended:
        raise SafeexecError(f"{describe.session(owner)} has ended, so it can hold nothing")
    working = _held_files(holds, names)
    for name, holder in working:
        if holder != owner and not may_act_for(holds, holder) and holder not in sessions.ancestors(holds.session):
            raise _claim_refusal(holds, name, f"has uncommitted work of {describe.holder(holds, holder)}")
    folders = {repository.name(os.path.realpath(word)) for word in words if word.endswith("/")}
    committed = repository.git.resolve_many([f"HEAD:{name}" for name in names])
    command = wording.command(["safeexec", CLAIM, *words, *(["--for", owner] if for_session else [])])
    with logged_operation(CLAIM, command, repository.top) as line:
        # The new owner must count as live before its claim can be seen.
        sessions.register_session(owner, repository, holds.policy)
        with transaction():
            _require_unclaimed(holds_in(repository), names, owner)
            for name, holder in working:
                if holder != owner:
                    add_release(repository.top, holder, name)
            for name, oid in zip(names, committed, strict=True):
                delete_claims(repository.top, name)
                blob = None if name in folders or is_folder(repository.path(name)) else oid
                idle = sessions.idle_seconds(holds.policy)
                add_claim(Claim(repository.top, name, owner, time.time(), blob, idle, giver=holds.session))
            set_last_active(owner, time.time())
            if owner != holds.session:
                listed = wording.printable(wording.shorten(", ".join(name or "." for name in names), 500))
                events.post(owner, "claim.given", line, f"{describe.session(holds.session)} claimed for you: {listed}")
    return owner, [repository.path(name) for name in names]


def _held_files(holds: Holds, names: list[str]) -> list[tuple[str, str]]:
    """Return each changed, unclaimed file at or under these paths, paired with each session that holds a part."""
    changes = Scan(holds.repository, holds.policy.files["disposable"]).changes
    wanted = set(names)
    files = [n for n, change in changes.items() if change.origin != IGNORED and not wanted.isdisjoint(enclosing(n))]
    holds.blames.prepare(files)
    pairs = ((name, holds.holder(name, region.author)) for name in files for region in holds.blames.of(name).regions())
    return list(dict.fromkeys((name, holder) for name, holder in pairs if holder and not holds.claim_on(name)))


def _require_unclaimed(holds: Holds, names: list[str], owner: str) -> None:
    for name in names:
        for other in (holds.claim_on(name), *(one for one in holds.claims.values() if name in enclosing(one.name))):
            if other and other.session != owner and not may_override(holds, other.name, other.session):
                raise _claim_refusal(holds, other.name, f"is claimed by {describe.holder(holds, other.session)}")


def _claim_refusal(holds: Holds, name: str, why: str) -> HeldByAnother:
    shown = wording.quote(describe.path(holds.repository.path(name), caller.working_folder()))
    return HeldByAnother(
        f"refused the claim (foreign): {shown} {why}. Nothing was claimed.\n{describe.when_holds_end(holds)}"
    )


def release(words: list[str], for_session: str | None) -> tuple[str, list[str]]:
    """End a session's claims and holds at or under the paths, or in the whole worktree.

    Return the session, and the paths that it held. A caller that only gave a claim may take back that claim alone.
    """
    repository, names = locate(words)
    holds = holds_in(repository)
    owner = _claimant(holds, names) if for_session is None else resolve_session(for_session)
    in_full = may_act_for(holds, owner)
    if not in_full:
        given = [one.name for one in holds.claims.values() if one.session == owner and holds.is_own(one.giver)]
        names = names or given
        if not names or not set(names) <= set(given):
            raise HeldByAnother(
                f"refused: only {describe.session(owner)}, its parent or a person at a terminal can release its holds"
            )
    names = names or [""]
    for name in names:
        above = holds.claim_on(name)
        if above and above.session == owner and above.name not in names:
            raise UsageError(f"{wording.quote(name)} is claimed with {wording.quote(above.name or '.')}. Release that")
    claimed = [
        one.name for one in holds.claims.values() if one.session == owner and set(names) & {*enclosing(one.name)}
    ]
    held = [name for name, holder in _held_files(holds, names) if holder == owner]
    command = wording.command(["safeexec", RELEASE, *words, *(["--for", owner] if for_session else [])])
    with logged_operation(RELEASE, command, repository.top), transaction():
        for name in names:
            delete_claims(repository.top, name, owner)
            if in_full:
                add_release(repository.top, owner, name)
    return owner, [repository.path(name) for name in sorted({*claimed, *held})]


def _claimant(holds: Holds, names: list[str]) -> str:
    """Return the session that a plain `release` is for: the one that has claimed every path, or else the caller."""
    claimants = {one.session if one else holds.session for one in map(holds.claim_on, names)}
    return claimants.pop() if len(claimants) == 1 else holds.session
