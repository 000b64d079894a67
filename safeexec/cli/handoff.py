import json
import os
import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from safeexec import wording
from safeexec.cli._options import Json
from safeexec.errors import UsageError
from safeexec.ownership import claims, describe, handoff_queue, handoffs, patches
from safeexec.ownership.status import waiting_changes
from safeexec.store.ids import looks_like_id
from safeexec.system import caller


class _SendsByDefault(TyperGroup):
    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        is_chosen = bool(args) and args[0] in (*self.commands, "-h", "--help")
        return super().parse_args(context, args if is_chosen else ["send", *args])


app = typer.Typer(cls=_SendsByDefault, help="Send a change to the session that holds its files. `send` is the default.")

Id = Annotated[str, typer.Argument(metavar="ID")]
Note = Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="A word to the other session.")]


@app.command()
def send(
    source: Annotated[str | None, typer.Argument(metavar="[ID|FILE|PATCH|-]", show_default=False)] = None,
    to: Annotated[str | None, typer.Option(metavar="SESSION", help="Instead of the owner or the parent.")] = None,
    note: Note = "",
) -> None:
    """Send a refused edit by its ID or file, or a patch from a file or stdin. With neither, the latest refused edit."""
    if source and looks_like_id(source) and not os.path.lexists(source):
        handoff = handoff_queue.by_id(source)
    elif source and (refused := handoffs.refused_edit_of(source)):
        handoff = refused
    elif (patch := _read(source)) or source:
        handoff = handoffs.from_patch(patch)
    else:
        handoff = handoffs.latest_refused_edit()
    handoffs.send(handoff, to, note)
    print(f"Sent hand-off {handoff.id} to {describe.session(handoff.recipient or '')}: {handoff.summary}")
    print("You will be told when it is applied or declined. To wait for that: safeexec inbox --wait")


def _read(source: str | None) -> bytes:
    if source is None and not patches.is_piped(0):
        return b""
    try:
        with open(0 if source in (None, "-") else str(source), "rb", closefd=source not in (None, "-")) as file:
            return file.read(patches.MOST_PATCH_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the patch {wording.quote(source or '-')}: {error.strerror}") from error


@app.command()
def apply(handoff_id: Id) -> None:
    """Apply a hand-off by a three-way merge. A conflict changes nothing."""
    line, changed = handoffs.apply(handoff_id)
    for path in changed:
        print(f"changed  {wording.printable(describe.path(path, caller.working_folder()))}")
    print(f"To take this back: safeexec undo {line}" if line else "The files have this change already.")


@app.command()
def decline(handoff_id: Id, note: Note = "") -> None:
    """Turn a hand-off down, or withdraw your own."""
    print(f"Declined hand-off {handoffs.decline(handoff_id, note).id}.")


@app.command()
def show(handoff_id: Id) -> None:
    """Print a hand-off as a patch."""
    patch = patches.as_patch(handoff_queue.by_id(handoff_id).changes)
    if sys.stdout.isatty():
        rows = os.fsdecode(patch).expandtabs().split("\n")
        patch = os.fsencode("\n".join(map(wording.printable, rows)))
    sys.stdout.buffer.write(patch)


@app.command("list")
def list_handoffs(as_json: Json = False) -> None:
    """Show the hand-offs and refused edits that wait in this worktree."""
    waiting = waiting_changes(claims.holds_in(claims.locate([])[0]))
    for one in waiting:
        row = f"{one.id}  {one.state:5}  {one.session} -> {one.waits_for or '(not sent)'}  {', '.join(one.paths)}"
        print(json.dumps(asdict(one)) if as_json else wording.printable(row))
    if not waiting and not as_json:
        wording.say("No hand-off waits.")
