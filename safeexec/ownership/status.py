"""Gather what `safeexec status` reports. The fields are those of its JSON, and times are seconds since 1970."""

import os
import time
from dataclasses import dataclass, field

from safeexec.leases import turns
from safeexec.ownership import claims, sessions
from safeexec.ownership.authors import SESSION
from safeexec.ownership.blame import Region
from safeexec.ownership.holds import Holds
from safeexec.store.handoffs import names_in, open_handoffs
from safeexec.store.log import find_session
from safeexec.store.ownership import Claim
from safeexec.system import caller
from safeexec.worktree.repository import find_repository
from safeexec.worktree.scan import IGNORED, Scan


@dataclass
class LiveSession:
    id: str
    harness: str | None
    worktree: str
    since: float
    active: float


@dataclass
class OwnedRegion:
    """A run of changed lines with one author.

    `owner` is "session", "person" or "unknown". It added `added` lines from `line` on, and removed `removed`.
    """

    owner: str
    session: str | None
    held_by: str | None
    line: int
    added: int
    removed: int
    since: float | None


@dataclass
class OwnedFile:
    """A changed file. `owners` lists each region's session, or else its `owner`, once."""

    path: str
    owners: list[str]
    claimed_by: str | None
    regions: list[OwnedRegion]


@dataclass
class ClaimedPath:
    path: str
    session: str
    since: float


@dataclass
class WaitingChange:
    """A hand-off that is `sent`, or a refused edit that is still a `draft`."""

    id: str
    state: str
    session: str
    waits_for: str | None
    paths: list[str]
    since: float


@dataclass
class WorktreeStatus:
    worktree: str | None
    session: str | None
    leases: list[turns.Lease]
    sessions: list[LiveSession] = field(default_factory=list)
    files: list[OwnedFile] = field(default_factory=list)
    claims: list[ClaimedPath] = field(default_factory=list)
    handoffs: list[WaitingChange] = field(default_factory=list)


def current_status() -> WorktreeStatus:
    """Return the status of the current worktree. Outside a worktree there are only leases."""
    repository = find_repository(caller.working_folder())
    found = WorktreeStatus(repository.top if repository else None, caller.named_session(), turns.current_leases())
    if repository:
        holds = claims.holds_in(repository)
        found.sessions, found.files, found.handoffs = _sessions(holds), _files(holds), waiting_changes(holds)
        found.claims = [ClaimedPath(one.name or ".", one.session, one.at) for one in holds.claims.values()]
    return found


def _sessions(holds: Holds) -> list[LiveSession]:
    rows = sorted(sessions.live(holds.repository, holds.policy), key=lambda row: (row.session, row.worktree))
    rows = [row for row in rows if os.path.isdir(row.worktree)]
    harnesses = {row.session: known.harness for row in rows if (known := find_session(row.session))}
    return [LiveSession(row.session, harnesses.get(row.session), row.worktree, row.arrived, row.active) for row in rows]


def _files(holds: Holds) -> list[OwnedFile]:
    changes = Scan(holds.repository, holds.policy.files["disposable"]).changes
    names = sorted(name for name, change in changes.items() if change.origin != IGNORED)
    holds.blames.prepare(names)
    found = []
    for name in names:
        change, blame, claim = changes[name], holds.blames.of(name), holds.claim_on(name)
        if not blame.hunks and change.hidden:
            continue
        blame = holds.blames.of_blob(name, change.index) if not blame.hunks and change.staged else blame
        regions = [_region(holds, name, region, claim) for region in blame.regions()]
        owners = list(dict.fromkeys(region.session or region.owner for region in regions))
        found.append(OwnedFile(name, owners, claim.session if claim else None, regions))
    return found


def _region(holds: Holds, name: str, region: Region, claim: Claim | None) -> OwnedRegion:
    author = region.author
    return OwnedRegion(
        author.kind,
        author.session if author.kind == SESSION else None,
        claim.session if claim else holds.holder(name, author),
        region.new.start + 1,
        len(region.new),
        len(region.old),
        author.at or None,
    )


def waiting_changes(holds: Holds) -> list[WaitingChange]:
    """Return a worktree's open hand-offs, oldest first. A draft is listed for as long as the idle limit."""
    waiting = open_handoffs(holds.repository.top, drafts_since=time.time() - sessions.idle_seconds(holds.policy))
    return [
        WaitingChange(one.id, one.state, one.sender, one.recipient, names_in(one), one.at) for one in reversed(waiting)
    ]
