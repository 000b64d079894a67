"""The verbs for sessions that share a checkout: status, claim, release, mine and handoff."""

import json
import os
import sys
import time
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from safeexec import wording
from safeexec.cli.options import Json
from safeexec.errors import UsageError
from safeexec.ownership import claims, describe, handoffs, own_lines, patches
from safeexec.ownership.status import (
    OwnedFile,
    OwnedRegion,
    WaitingChange,
    WorktreeStatus,
    current_status,
    waiting_changes,
)
from safeexec.store.handoffs import SENT, files_in
from safeexec.store.ids import looks_like_id
from safeexec.system import caller

_MOST_ROWS = 200
Rows = list[tuple[str, str]]


def status_command(as_json: Json = False) -> None:
    """Show the live sessions here, who owns which changes, and who waits for what."""
    found = current_status()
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


def _sessions(found: WorktreeStatus) -> Rows:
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


def _leases(found: WorktreeStatus) -> Rows:
    return [
        (
            lease.name,
            f"{place.session} {how} for {time.time() - place.since:.0f} s: {wording.shorten(place.command, 80)}",
        )
        for lease in found.leases
        for how, places in (("has held it", lease.holders), ("has waited", lease.waiters))
        for place in places
    ]


def claim_command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders. They need not exist yet.")],
    session: Annotated[str | None, typer.Option("--for", metavar="SESSION", help="For another session.")] = None,
) -> None:
    """Give files one owner up front. No other session may then edit, stage, commit or discard them."""
    owner, claimed = claims.claim(paths, session)
    for path in claimed:
        shown = wording.printable(describe.path(path, caller.working_folder()))
        print(f"claimed  {shown}  for {describe.session(owner)}")


def release_command(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH...]", show_default=False)] = None,
    session: Annotated[str | None, typer.Option("--for", metavar="SESSION", help="For another session.")] = None,
) -> None:
    """End this session's claims and holds on files, or in the whole worktree. No file is changed."""
    owner, released = claims.release(paths or [], session)
    for path in released:
        print(f"released  {wording.printable(describe.path(path, caller.working_folder()))}")
    if not released:
        print(f"No file was held there by {describe.session(owner)}.")


mine_command = typer.Typer(
    help="Stage, commit or discard only this session's lines, in shared files too.", no_args_is_help=True
)

Paths = Annotated[list[str], typer.Argument(metavar="PATH...")]


class _KeepsDashes(TyperCommand):
    """A command that passes its arguments on unparsed. They are git's, and `--` among them has a meaning."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        return super().parse_args(context, args if args in (["-h"], ["--help"]) else ["--", *args])


@mine_command.command()
def add(paths: Paths) -> None:
    """Stage this session's lines."""
    _report("staged your lines of", own_lines.add(paths))


@mine_command.command(cls=_KeepsDashes)
def commit(
    words: Annotated[list[str] | None, typer.Argument(metavar="[GIT-COMMIT-OPTION...] [-- PATH...]")] = None,
) -> None:
    """Commit this session's lines, staged or not, and nothing else. With no PATH, all of them."""
    raise typer.Exit(own_lines.commit(words or []))


@mine_command.command()
def discard(paths: Paths) -> None:
    """Save, then take back, this session's lines in files named one by one."""
    line, changed = own_lines.discard(paths)
    _report("discarded your lines of", changed)
    print(f"It was saved first. To put it back: safeexec undo {line}")


def _report(done: str, paths: list[str]) -> None:
    for path in paths:
        print(f"{done}  {wording.printable(describe.path(path, caller.working_folder()))}")


class _SendsByDefault(TyperGroup):
    """A group that runs `send` when no other command is named."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        is_chosen = bool(args) and args[0] in (*self.commands, "-h", "--help")
        return super().parse_args(context, args if is_chosen else ["send", *args])


handoff_command = typer.Typer(
    cls=_SendsByDefault, help="Send a change to the session that holds its files. `send` is the default."
)

Id = Annotated[str, typer.Argument(metavar="ID")]
Note = Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="A word to the other session.")]


@handoff_command.command()
def send(
    source: Annotated[str | None, typer.Argument(metavar="[ID|FILE|PATCH|-]", show_default=False)] = None,
    to: Annotated[str | None, typer.Option(metavar="SESSION", help="Instead of the owner or the parent.")] = None,
    note: Note = "",
) -> None:
    """Send a refused edit by its ID or file, or a patch from a file or stdin. With neither, the latest refused edit."""
    if source and looks_like_id(source) and not os.path.lexists(source):
        handoff = handoffs.by_id(source)
    elif source and (refused := handoffs.refused_edit_of(source)):
        handoff = refused
    elif (patch := _read(source)) or source:
        handoff = handoffs.from_patch(patch)
    else:
        handoff = handoffs.latest_refused_edit()
    handoff = handoffs.send(handoff, to, note)
    print(f"Sent hand-off {handoff.id} to {describe.session(handoff.recipient or '')}: {handoffs.summary(handoff)}")
    print("You will be told when it is applied or declined. To wait for that: safeexec inbox --wait")


def _read(source: str | None) -> bytes:
    if source is None and not patches.is_piped(0):
        return b""
    try:
        with open(0 if source in (None, "-") else str(source), "rb", closefd=source not in (None, "-")) as file:
            return file.read(patches.MOST_PATCH_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the patch {wording.quote(source or '-')}: {error.strerror}") from error


@handoff_command.command()
def apply(handoff_id: Id) -> None:
    """Apply a hand-off by a three-way merge. A conflict changes nothing."""
    line, changed = handoffs.apply(handoff_id)
    for path in changed:
        print(f"changed  {wording.printable(describe.path(path, caller.working_folder()))}")
    print(f"To take this back: safeexec undo {line}" if line else "The files have this change already.")


@handoff_command.command()
def decline(handoff_id: Id, note: Note = "") -> None:
    """Turn a hand-off down, or withdraw your own."""
    print(f"Declined hand-off {handoffs.decline(handoff_id, note).id}.")


@handoff_command.command()
def show(handoff_id: Id) -> None:
    """Print a hand-off as a patch."""
    patch = patches.as_patch(files_in(handoffs.by_id(handoff_id)))
    if sys.stdout.isatty():
        rows = os.fsdecode(patch).expandtabs().split("\n")
        patch = os.fsencode("\n".join(map(wording.printable, rows)))
    sys.stdout.buffer.write(patch)


@handoff_command.command("list")
def list_handoffs(as_json: Json = False) -> None:
    """Show the hand-offs and refused edits that wait in this worktree."""
    waiting = waiting_changes(claims.holds_in(claims.locate([])[0]))
    for one in waiting:
        row = f"{one.id}  {one.state:5}  {one.session} -> {one.waits_for or '(not sent)'}  {', '.join(one.paths)}"
        print(json.dumps(asdict(one)) if as_json else wording.printable(row))
    if not waiting and not as_json:
        wording.say("No hand-off waits.")
