import json
import time
from dataclasses import asdict

from safeexec import wording
from safeexec.cli._options import Json
from safeexec.ownership import describe
from safeexec.ownership.handoff_queue import SENT
from safeexec.ownership.status import OwnedFile, OwnedRegion, Status, WaitingChange, status
from safeexec.system import caller

_MOST_ROWS = 200
Rows = list[tuple[str, str]]


def command(as_json: Json = False) -> None:
    """Show the live sessions here, who owns which changes, and who waits for what."""
    found = status()
    if as_json:
        print(json.dumps(asdict(found)))
        return
    cwd = caller.working_folder()

    def shown(name: str) -> str:
        return describe.path(f"{found.worktree}/{name}", cwd)

    sections = {
        "Live sessions": _sessions(found),
        "Uncommitted changes": [(shown(file.path), row) for file in found.files for row in _owners(file)],
        "Claims": [(shown(claim.path), f"{claim.session}, claimed {_ago(claim.since)}") for claim in found.claims],
        "Waiting changes": [(one.id, _waiting(one, ", ".join(map(shown, one.paths)))) for one in found.handoffs],
        "Leases": _leases(found),
    }
    blocks = ["\n".join([f"{title}:", *_table(rows)]) for title, rows in sections.items() if rows]
    if not found.worktree:
        blocks.append("This folder is in no git worktree. Run it in one to see its sessions and their changes.")
    print("\n\n".join(blocks) or "No live session, no uncommitted change, and nobody waits.")


def _ago(moment: float) -> str:
    return wording.ago(time.time() - moment)


def _table(rows: Rows) -> list[str]:
    first = [(wording.printable(name), wording.printable(detail)) for name, detail in rows[:_MOST_ROWS]]
    width, more = min(50, max(len(name) for name, _ in first)), len(rows) - len(first)
    return [f"  {name:{width}}  {detail}" for name, detail in first] + [f"  and {more:,} more: see --json"] * bool(more)


def _sessions(found: Status) -> Rows:
    rows = []
    for one in found.sessions:
        facts = [one.harness, f"came {_ago(one.since)}", f"last active {_ago(one.active)}"]
        facts.append(f"in {one.worktree}" if one.worktree != found.worktree else None)
        rows.append((one.id + " (you)" * (one.id == found.session), ", ".join(filter(None, facts))))
    return rows


def _owners(file: OwnedFile) -> list[str]:
    groups: dict[str, list[OwnedRegion]] = {}
    for region in file.regions:
        groups.setdefault(_whose(region), []).append(region)
    rows = []
    for whose, regions in groups.items():
        where = describe.spans([(one.line, one.added) for one in regions if one.added or one.removed])
        rows.append(f"{whose}: {where}, +{sum(one.added for one in regions)} -{sum(one.removed for one in regions)}")
    return rows


def _whose(region: OwnedRegion) -> str:
    author = region.session or {"person": "the person"}.get(region.owner, region.owner)
    if region.held_by == region.session:
        return author
    return f"{author} (held by {region.held_by})" if region.held_by else f"{author} (not held)"


def _waiting(change: WaitingChange, paths: str) -> str:
    if change.state == SENT:
        return (
            f"{change.session} waits for {change.waits_for} to apply its change to {paths}, sent {_ago(change.since)}"
        )
    return f"{change.session} could not change {paths}, {_ago(change.since)}"


def _leases(found: Status) -> Rows:
    return [
        (
            lease.name,
            f"{place.session} {how} for {time.time() - place.since:.0f} s: {wording.shorten(place.command, 80)}",
        )
        for lease in found.leases
        for how, places in (("has held it", lease.holders), ("has waited", lease.waiters))
        for place in places
    ]
