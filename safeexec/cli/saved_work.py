"""Define the verbs that save work and put it back: undo, discard and snapshots."""

import json
import os
import time
from dataclasses import asdict
from typing import Annotated, Any

import typer

from safeexec import wording
from safeexec.cli.options import DryRun, Json
from safeexec.policy.compiled import load_policy
from safeexec.proxy.discard import judge_and_discard
from safeexec.proxy.loss_messages import shown
from safeexec.proxy.undo import undo
from safeexec.snapshots import listing, losses
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.git_state import SYMBOLIC
from safeexec.snapshots.prune import prune
from safeexec.snapshots.repack import run_repack
from safeexec.snapshots.restore import INDEX, Restored
from safeexec.snapshots.stash_export import put_on_stash_list
from safeexec.snapshots.undo import require_line, require_snapshots
from safeexec.store.ids import looks_like_id
from safeexec.system import caller
from safeexec.worktree.refs import short_name
from safeexec.worktree.repository import find_repository


def undo_command(
    words: Annotated[list[str] | None, typer.Argument(metavar="[ID] [PATH...]", show_default=False)] = None,
    dry_run: DryRun = False,
) -> None:
    """Put back what a line lost. With paths, put those files back as they were before it.

    With no ID, it takes the latest line here that lost or replaced uncommitted work.
    """
    words, cwd = words or [], caller.working_folder()
    has_id = bool(words) and _is_meant_as_id(words[0])
    line, own_line, results = undo(words[0] if has_id else None, words[has_id:], dry_run)
    text = wording.printable(wording.shorten(line.command, 100))
    print(f"{'Would undo' if dry_run else 'Undoing'} line {line.id}: {text}")
    for result in results:
        print(f"  {wording.printable(describe_restored(result, cwd, dry_run))}")
    if own_line:
        print(f"To take this back: safeexec undo {own_line}")
    raise typer.Exit(int(any(result.failed for result in results)))


def _is_meant_as_id(word: str) -> bool:
    return not os.path.lexists(word) and (looks_like_id(word) or (word.isalnum() and word[0].isdigit()))


def describe_restored(result: Restored, cwd: str, dry_run: bool) -> str:
    loss, show = result.loss, short_name if result.loss.kind == losses.REF else lambda path: shown(path, cwd)
    own_place = loss.name if loss.kind == losses.REF else loss.path
    what = show(own_place) + (" (staged)" if loss.kind == losses.STAGED else "")
    is_alone = loss.detail == losses.REF_ALONE
    what = "HEAD" if is_alone and loss.name == "HEAD" else what
    if result.failed:
        return f"could not restore {what}: {result.note}"
    if not result.to:
        return f"{what}: {result.note or 'nothing to change'}"
    if is_alone and result.to == own_place and loss.before and loss.after:
        target = short_name(loss.before.removeprefix(SYMBOLIC)) if loss.name == "HEAD" else loss.before
        return f"{'would move' if dry_run else 'moved'} {what} to {target if ' ' in target else target[:12]}"
    if result.to in (own_place, INDEX):
        done, planned = ("restored", "would restore") if loss.before else ("removed", "would remove")
        return f"{planned if dry_run else done} {what}"
    if loss.kind == losses.REF and loss.name == "HEAD":
        return f"{what}: its commits {'would be' if dry_run else 'are'} on {show(result.to)}. {result.note}".rstrip()
    why = f"{result.note}, so both {'would be' if dry_run else 'are'} kept. " if result.note else ""
    return f"{what}: {why}The saved version {'would be' if dry_run else 'is'} {show(result.to)}"


def discard_command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, never folders.")],
) -> None:
    """Save, then drop, the uncommitted changes in files named one by one. A file that HEAD lacks is removed."""
    cwd = caller.working_folder()
    line, changed = judge_and_discard(files)
    for path in changed:
        print(f"discarded  {wording.printable(shown(path, cwd))}")
    print(f"It was saved first. To put it back: safeexec undo {line}" if line else "Nothing to discard: no changes.")


snapshots_command = typer.Typer(help="Look at saved work, and prune it.", no_args_is_help=True)
LineId = Annotated[str, typer.Argument(metavar="ID", help="The line that took the snapshot.")]


@snapshots_command.command("list")
def list_saved(
    everywhere: Annotated[bool, typer.Option("--all", help="Of every worktree, not only this one.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    as_json: Json = False,
) -> None:
    """List snapshots, newest first."""
    repository = None if everywhere else find_repository(caller.working_folder())
    found = listing.list_snapshots(repository, limit)
    for one in found:
        state = f"{one.unrestored} lost" if one.unrestored else "restored" * bool(one.lost)
        text = wording.shorten(wording.printable(one.command), 60)
        age, files = wording.ago(time.time() - one.time), wording.count(one.files, "file")
        row = f"{one.id}  {age:10}  {files:9} {state:8}  {text}"
        print(json.dumps(asdict(one)) if as_json else row)
    if not found and not as_json:
        print("No snapshots.")


@snapshots_command.command()
def show(line_id: LineId, as_json: Json = False) -> None:
    """Show what a line's snapshots hold, and what they had to leave out."""
    line = require_line(line_id)
    snapshots = [_as_data(snapshot) for snapshot in require_snapshots(line)]
    if as_json:
        print(json.dumps({"id": line_id, "command": line.command, "snapshots": snapshots}))
        return
    rows = [f"line {line_id}: {wording.shorten(line.command, 200)}"]
    for one in snapshots:
        rows.append(f"{one['kind']} of {one['worktree']}")
        rows += [
            f"  {kind:11}  {entry['path']}"
            for kind, key in (("file", "files"), ("staged", "staged"))
            for entry in one[key]
        ]
        rows += [f"  {'commits':11}  {short_name(name)} at {oid[:12]}" for name, oid in one["refs"].items()]
        rows += [f"  {'stash':11}  {one['stash']}"] if one["stash"] else []
        rows += [f"  unprotected  {entry['path']}: {entry['reason']}" for entry in one["unprotected"]]
    print("\n".join(map(wording.printable, rows)))


def _as_data(snapshot: Snapshot) -> dict[str, Any]:
    manifest = snapshot.manifest
    return {
        "kind": snapshot.kind,
        "time": snapshot.at,
        "worktree": snapshot.worktree,
        "files": [{"path": name, "mode": entry.mode, "blob": entry.oid} for name, entry in manifest.files.items()],
        "staged": [{"path": name, "mode": entry.mode, "blob": entry.oid} for name, entry in manifest.staged.items()],
        "refs": manifest.dropped,
        "stash": manifest.stash or None,
        "unprotected": [{"path": name, "reason": entry.note} for name, entry in manifest.skipped.items()],
    }


@snapshots_command.command()
def stash(line_id: LineId) -> None:
    """Put what a line saved on the stash list. The worktree is not touched."""
    for worktree, commit in put_on_stash_list(line_id):
        print(f"It is on the stash list of {wording.printable(worktree)}. To apply it: git stash apply {commit[:12]}")


@snapshots_command.command("pack")
def pack_saved() -> None:
    """Store the saved versions of each file as differences. This also happens by itself."""
    run_repack()


@snapshots_command.command("prune")
def prune_saved(dry_run: DryRun = False) -> None:
    """Remove the snapshots that are past the limits on age and size. This also happens by itself."""
    pruned = prune(load_policy().limits, dry_run)
    lost = f", {pruned.unrestored} of them with losses that nobody restored" if pruned.unrestored else ""
    print(
        f"{'Would remove' if dry_run else 'Removed'} {wording.count(pruned.snapshots, 'snapshot')}{lost}"
        f" ({wording.size(pruned.bytes_freed)}), leaving {wording.size(pruned.bytes_kept)}."
    )
