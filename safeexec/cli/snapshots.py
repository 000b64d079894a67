import json
import time
from dataclasses import asdict
from typing import Annotated, Any

import typer

from safeexec import wording
from safeexec.cli._options import DryRun, Json
from safeexec.policy.compiled import load_policy
from safeexec.snapshots import listing
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.prune import prune
from safeexec.snapshots.stash_export import put_on_stash_list
from safeexec.snapshots.undo import line_by_id, snapshots_of
from safeexec.system import caller
from safeexec.worktree.refs import short_name
from safeexec.worktree.repository import find_repository

app = typer.Typer(help="Look at saved work, and prune it.", no_args_is_help=True)
LineId = Annotated[str, typer.Argument(metavar="ID", help="The line that took the snapshot.")]


@app.command("list")
def list_(
    everywhere: Annotated[bool, typer.Option("--all", help="Of every worktree, not only this one.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    as_json: Json = False,
) -> None:
    """List snapshots, newest first."""
    repository = None if everywhere else find_repository(caller.working_folder())
    found = listing.list_snapshots(repository.top if repository else None, limit)
    for one in found:
        state = f"{one.unrestored} lost" if one.unrestored else "restored" * bool(one.lost)
        text = wording.shorten(wording.printable(one.command), 60)
        age, files = wording.ago(time.time() - one.time), wording.count(one.files, "file")
        row = f"{one.id}  {age:10}  {files:9} {state:8}  {text}"
        print(json.dumps(asdict(one)) if as_json else row)
    if not found and not as_json:
        print("No snapshots.")


@app.command()
def show(line_id: LineId, as_json: Json = False) -> None:
    """Show what a line's snapshots hold, and what they had to leave out."""
    line = line_by_id(line_id)
    snapshots = [_as_data(snapshot) for snapshot in snapshots_of(line)]
    if as_json:
        print(json.dumps({"id": line_id, "command": line["command"], "snapshots": snapshots}))
        return
    rows = [f"line {line_id}: {wording.shorten(line['command'], 200)}"]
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


@app.command()
def stash(line_id: LineId) -> None:
    """Put what a line saved on the stash list. The worktree is not touched."""
    for worktree, commit in put_on_stash_list(line_id):
        print(f"It is on the stash list of {wording.printable(worktree)}. To apply it: git stash apply {commit[:12]}")


@app.command("prune")
def prune_(dry_run: DryRun = False) -> None:
    """Remove the snapshots that are past the limits on age and size. This also happens by itself."""
    pruned = prune(load_policy().limits, dry_run)
    lost = f", {pruned.unrestored} of them with losses that nobody restored" if pruned.unrestored else ""
    print(
        f"{'Would remove' if dry_run else 'Removed'} {wording.count(pruned.snapshots, 'snapshot')}{lost}"
        f" ({wording.size(pruned.bytes_freed)}), leaving {wording.size(pruned.bytes_kept)}."
    )
